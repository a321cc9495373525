package broker

import (
	"bytes"
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ReadToEnd visits every committed record that a topic held when it was called, in order within each partition. It
// waits for open transactions to end, and reports one that lasts as an outage. A topic that does not exist is empty.
func ReadToEnd(ctx context.Context, properties Properties, topic string, visit func(*kgo.Record)) error {
	client, err := properties.Connect()
	if err != nil {
		return err
	}
	defer client.Close()
	logs, err := partitionsOf(ctx, client, topic)
	if err != nil {
		return err
	}
	for _, log := range logs {
		start, end, err := log.bounds(ctx)
		if err != nil {
			return err
		}
		if err := log.read(ctx, start, end, visit); err != nil {
			return err
		}
	}
	return nil
}

// ReadRecent visits the last few committed records of the first partition of a topic that has any.
func ReadRecent(ctx context.Context, client *kgo.Client, topic string, visit func(*kgo.Record)) error {
	const few = 16
	logs, err := partitionsOf(ctx, client, topic)
	for _, log := range logs {
		found := false
		err := log.readLast(ctx, few, func(record *kgo.Record) {
			found = true
			visit(record)
		})
		if err != nil || found {
			return err
		}
	}
	return err
}

// ReadEnds visits the last few committed records of each partition of a topic in turn.
func ReadEnds(ctx context.Context, client *kgo.Client, topic string, visit func(*kgo.Record)) error {
	const few = 64
	logs, err := partitionsOf(ctx, client, topic)
	for _, log := range logs {
		if err := log.readLast(ctx, few, visit); err != nil {
			return err
		}
	}
	return err
}

// ReadLatest returns the last committed value of a key, or nil, from the partition where Java would put it. It waits
// for open transactions to end.
func ReadLatest(ctx context.Context, client *kgo.Client, topic string, key []byte) ([]byte, error) {
	log := partition{client: client, topic: topic}
	err := log.withLeader(ctx, func(context.Context) error { return nil })
	if err != nil {
		return nil, err
	}
	partitioner := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	log.index = int32(partitioner.Partition(&kgo.Record{Key: key}, len(log.layout.Partitions)))
	start, end, err := log.bounds(ctx)

	// Kafka never compacts the newest segment, which can hold millions of records, so search from the end.
	var newest *kgo.Record
	for window := int64(256); err == nil && newest == nil && end > start; window *= 8 {
		from := max(start, end-window)
		err = log.read(ctx, from, end, func(record *kgo.Record) {
			if bytes.Equal(record.Key, key) {
				newest = record
			}
		})
		end = from
	}
	if err != nil || newest == nil {
		return nil, err
	}
	return bytes.Clone(newest.Value), nil
}
