package kafka

import (
	"bytes"
	"iter"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
)

// record is a Kafka record. Its bytes last until the next one is read.
type record struct {
	change.Record
	// millis is the timestamp, or negative for none.
	millis     int64
	key, value []byte
	// packedHeaders is as in the log, so that headers which repeat are recognised in one comparison.
	packedHeaders []byte
}

func (r *record) clone() *record {
	return &record{r.Record, r.millis, bytes.Clone(r.key), bytes.Clone(r.value), bytes.Clone(r.packedHeaders)}
}

// headers yields each header's name and value.
func (r *record) headers() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		packed := kbin.Reader{Src: r.packedHeaders}
		for range packed.Varint() {
			name, value := packed.VarintBytes(), packed.VarintBytes()
			if !packed.Ok() || !yield(name, value) {
				return
			}
		}
	}
}

// mark returns the zero mark unless the record is one of several copies of a truncate.
func (r *record) mark() broker.TruncateMark {
	for name, value := range r.headers() {
		if string(name) == broker.TruncateHeader {
			return broker.ParseTruncateMark(value)
		}
	}
	return broker.TruncateMark{}
}
