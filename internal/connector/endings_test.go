package connector

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/plan/envelope"
)

func TestEndingsShowAChangeThatWasCutShort(t *testing.T) {
	const one, two, deleted, created = `{"id":1}`, `{"id":2}`, `{"op":"d"}`, `{"op":"c"}`
	record := func(partition int32, at int64, key, value string, header ...string) *kgo.Record {
		made := &kgo.Record{Partition: partition, Timestamp: time.UnixMilli(at), Key: []byte(key), Value: []byte(value)}
		if header != nil {
			made.Headers = []kgo.RecordHeader{{Key: header[0], Value: []byte(header[1])}}
		}
		return made
	}
	wrapped := func(key string) string { return `{"schema":{},"payload":` + key + "}" }
	leaving, left := record(0, 5, one, deleted, envelope.NewKeyHeader, two), record(0, 5, one, "", envelope.NewKeyHeader, two)
	arrived := record(1, 5, two, created, envelope.OldKeyHeader, one)
	for name, c := range map[string]struct {
		recent []*kgo.Record
		want   Endings
	}{
		"a delete":                 {[]*kgo.Record{record(0, 5, one, deleted), record(1, 4, two, created)}, Endings{Delete: true}},
		"a delete in Avro":         {[]*kgo.Record{record(0, 5, one, "\x00\x00\x00\x00\x01\x00\x02d\x02\x80")}, Endings{Delete: true}},
		"a delete and a tombstone": {[]*kgo.Record{record(0, 5, one, deleted), record(0, 5, one, "")}, Endings{}},
		"a third of a key change":  {[]*kgo.Record{leaving}, Endings{Delete: true, KeyChange: true}},
		"two thirds":               {[]*kgo.Record{leaving, left}, Endings{KeyChange: true}},
		"all of it":                {[]*kgo.Record{leaving, left, arrived}, Endings{}},
		"all of it, with schemas": {
			[]*kgo.Record{record(0, 5, wrapped(one), "", envelope.NewKeyHeader, two), record(1, 5, wrapped(two), created, envelope.OldKeyHeader, one)}, Endings{},
		},
		"there, back and half there again": {
			[]*kgo.Record{left, arrived, record(1, 5, two, "", envelope.NewKeyHeader, one)}, Endings{KeyChange: true},
		},
		"opaque keys and a later record": {[]*kgo.Record{left, record(1, 6, "\x00", created, envelope.OldKeyHeader, one)}, Endings{}},
		"opaque keys at one time":        {[]*kgo.Record{left, record(1, 5, "\x00", created, envelope.OldKeyHeader, one)}, Endings{KeyChange: true}},
	} {
		var got Endings
		if got.add(c.recent); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
