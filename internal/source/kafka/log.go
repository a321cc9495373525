package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// The layout of a record batch.
const (
	lengthAt, lengthEnd = 8, 12
	versionAt           = 16
	checksumEnd         = 21
	batchVersion        = 2

	codecBits        = 0b111
	appendTimeBit    = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
)

// keptBufferSize is the most memory that a logReader keeps between batches.
const keptBufferSize = 4 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// chunk is a stretch of one partition's log, still compressed.
type chunk struct {
	// from is the first record that is wanted, which may be inside the first batch.
	from    change.Record
	batches []kmsg.RecordBatch
	// aborted lists the transactions to leave out, in the order of their first offsets.
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// next is the offset after the batches, and last is set if the log has no more to give for now.
	next int64
	last bool
}

// split cuts a fetched partition into its batches. The broker may have cut the last one short.
func split(from change.Record, fetched *kmsg.FetchResponseTopicPartition, committedOnly bool) (chunk, error) {
	c := chunk{from: from, next: from.Offset}
	for data := fetched.RecordBatches; len(data) > versionAt; {
		size := lengthEnd + int(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > len(data) {
			break
		}
		if data[versionAt] != batchVersion {
			return c, c.unreadable(c.next, errors.New("it is in a format from before Kafka 0.11"))
		}
		var batch kmsg.RecordBatch
		if batch.ReadFrom(data[:size]) != nil || crc32.Checksum(data[checksumEnd:size], castagnoli) != uint32(batch.CRC) {
			return c, c.unreadable(c.next, errors.New("its checksum is wrong"))
		}
		c.batches, c.next, data = append(c.batches, batch), max(c.next, end(&batch)), data[size:]
	}
	c.last = c.next >= fetched.HighWatermark
	if committedOnly {
		c.last, c.aborted = c.next >= fetched.LastStableOffset, fetched.AbortedTransactions
		slices.SortFunc(c.aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
			return cmp.Compare(a.FirstOffset, b.FirstOffset)
		})
	}
	return c, nil
}

// end returns the offset after a batch, whose own last records may have been compacted away.
func end(batch *kmsg.RecordBatch) int64 { return batch.FirstOffset + int64(batch.LastOffsetDelta) + 1 }

func (c *chunk) unreadable(offset int64, cause error) error {
	at := change.Record{Topic: c.from.Topic, Partition: c.from.Partition, Offset: offset}
	return fault.Operator.Errorf("%s: the batch of records cannot be read: %w", at, cause)
}

// logReader unpacks chunks, one batch at a time and into one buffer. A consumer would unpack all that it has fetched,
// which is dozens of times its size when each record repeats a schema. It would also hide how far it has got through
// markers and aborted records.
type logReader struct {
	decompressor kgo.Decompressor
	buffer       reusedBuffer
	record       record
}

func newLogReader() *logReader {
	r := &logReader{}
	r.decompressor = kgo.DefaultDecompressor(&r.buffer)
	return r
}

// reusedBuffer implements kgo.PoolDecompressBytes.
type reusedBuffer []byte

func (b *reusedBuffer) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return *b }
func (*reusedBuffer) PutDecompressBytes([]byte)                                    {}

// read visits a chunk's committed records, and stops at visit's first error.
func (r *logReader) read(c *chunk, visit func(*record) error) error {
	aborted, aborting := c.aborted, map[int64]bool{}
	for i := range c.batches {
		batch := &c.batches[i]
		for ; len(aborted) > 0 && aborted[0].FirstOffset < end(batch); aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		switch {
		case batch.Attributes&controlBit != 0:
			delete(aborting, batch.ProducerID)
		case batch.Attributes&transactionalBit != 0 && aborting[batch.ProducerID], batch.NumRecords == 0:
		default:
			if err := r.readBatch(c, batch, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *logReader) readBatch(c *chunk, batch *kmsg.RecordBatch, visit func(*record) error) error {
	codec := kgo.CompressionCodecType(batch.Attributes & codecBits)
	data, err := r.decompressor.Decompress(batch.Records, codec)
	if err != nil {
		return c.unreadable(batch.FirstOffset, err)
	}
	if codec != kgo.CodecNone && cap(data) <= keptBufferSize {
		r.buffer = data
	}
	records, record := kbin.Reader{Src: data}, &r.record
	record.Record = c.from
	for i := range batch.NumRecords {
		fields := kbin.Reader{Src: records.VarintBytes()}
		fields.Int8() // Attributes, of which there are none.
		record.millis = batch.FirstTimestamp + fields.Varlong()
		record.Offset = batch.FirstOffset + int64(fields.Varint())
		record.key, record.value = fields.VarintBytes(), fields.VarintBytes()
		record.packedHeaders = fields.Src
		if !fields.Ok() {
			return c.unreadable(batch.FirstOffset, fmt.Errorf("it ends after %d of its %d records", i, batch.NumRecords))
		}
		if batch.Attributes&appendTimeBit != 0 {
			record.millis = batch.MaxTimestamp
		}
		if record.Offset < c.from.Offset {
			continue
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}
