package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/fault"
)

// limits are the sizes that a topic's records must keep to. As in Java, max.request.size applies to a record before
// compression, and the topic's max.message.bytes to a batch after it.
type limits struct {
	// batch is the size that the topic is expected to take, whether or not it compresses.
	batch int
	// record is the size past which a record cannot possibly be written.
	record int
}

// limitsFor takes a topic's max.message.bytes, or zero if the user may not see it.
func (w *writer) limitsFor(topic string, topicLimit int) limits {
	producer := w.producer.settings
	found := limits{batch: fullBatch, record: producer.MaxRequestSize}
	if topicLimit > 0 {
		found.batch = topicLimit
		if producer.Compressor == nil {
			found.record = min(found.record, topicLimit)
		}
	}
	if ceiling, lowered := w.sink.batchCeilings[topic]; lowered {
		found.batch = min(found.batch, ceiling)
	}
	return found
}

// capacity is the size up to which the client fills a batch. It is also the largest record that the client accepts,
// so it may exceed the topic's limit, and then the writer has to cut batches itself.
func (l limits) capacity() int {
	const smallestAccepted = 512
	return max(min(l.batch, fullBatch), l.record, smallestAccepted)
}

// sizeOf is Java's upper bound for a batch that holds one record.
func sizeOf(record *kgo.Record) int {
	const batchOverhead, recordOverhead = 61, 21
	prefixed := func(length int) int { return kbin.VarintLen(int32(length)) + length }
	size := batchOverhead + recordOverhead + prefixed(len(record.Key)) + prefixed(len(record.Value)) + 1
	for i := range record.Headers {
		size += prefixed(len(record.Headers[i].Key)) + prefixed(len(record.Headers[i].Value))
	}
	return size
}

// sendWithinLimits sends a record so that no batch outgrows its topic, and a record that does is known by name.
func (w *writer) sendWithinLimits(to *topic, from *slab, record *kgo.Record) error {
	size := sizeOf(record)
	if size > to.record {
		return w.tooLarge(to, size)
	}
	if to.capacity() > to.batch {
		if to.unflushed += size; to.unflushed > to.batch {
			if err := w.producer.flush(); err != nil {
				return err
			}
			to.unflushed = size
		}
	}
	if err := from.send(record); err != nil || size <= to.batch {
		return err
	}
	// It went alone. Only the broker can say whether it fits.
	err := w.producer.flush()
	if errors.Is(err, kerr.MessageTooLarge) {
		return w.tooLarge(to, size)
	}
	return err
}

func (w *writer) tooLarge(to *topic, size int) error {
	const raiseTopic = "kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic %[2]s " +
		"--add-config max.message.bytes=%[1]d"
	if limit := w.producer.settings.MaxRequestSize; size > limit {
		return fault.BadRecord.Errorf("its record takes %d bytes, but the limit for topic %s is "+
			"the producer's max.request.size of %d; set producer.override.max.request.size to %[1]d or more, "+
			"and if the topic allows less, run: "+raiseTopic, size, to.name, limit)
	}
	return fault.BadRecord.Errorf("its record takes %d bytes, which is over the max.message.bytes of topic %s; run: "+raiseTopic,
		size, to.name)
}

// shrinkBatches reacts to a batch that was refused as too large, which happens if the topic's limit is hidden or
// has been lowered. Halving ends either at batches that fit, or at a record that goes alone.
func (w *writer) shrinkBatches(refused refusal) error {
	to := w.topics[refused.topic]
	if to == nil || !errors.Is(refused, kerr.MessageTooLarge) {
		return refused
	}
	w.sink.batchCeilings[to.name] = min(to.batch, to.capacity()) / 2
	return fault.Transient.Errorf("%w; trying smaller batches", refused)
}
