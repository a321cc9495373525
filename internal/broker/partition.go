package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/fault"
)

// The protocol's timestamps for the two ends of a partition, and its isolation level that hides open transactions.
const (
	earliest, latest = -2, -1
	readCommitted    = 1
)

// partition reads with plain fetch requests. A consumer would not do: it hides how far it has got through aborted
// records and the gaps that compaction leaves, so it cannot tell the end from a pause.
type partition struct {
	client *kgo.Client
	topic  string
	index  int32
	layout Layout // Dropped on any failure, since the leader may have moved.
}

// partitionsOf returns none for a topic that does not exist.
func partitionsOf(ctx context.Context, client *kgo.Client, topic string) (logs []*partition, err error) {
	layout, err := Describe(ctx, client, topic)
	if err != nil {
		return nil, err
	}
	for index := range int32(len(layout.Partitions)) {
		logs = append(logs, &partition{client: client, topic: topic, index: index, layout: layout})
	}
	return logs, nil
}

// withLeader retries an attempt that needs the layout.
func (p *partition) withLeader(ctx context.Context, attempt func(context.Context) error) error {
	err := Retry(ctx, func(ctx context.Context) (err error) {
		if len(p.layout.Partitions) == 0 {
			p.layout, err = describe(ctx, p.client, p.topic)
		}
		if err == nil {
			err = attempt(ctx)
		}
		if err != nil {
			p.layout = Layout{}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("read topic %s: %w", p.topic, err)
	}
	return nil
}

func (p *partition) leader() *kgo.Broker {
	leader := -1 // Requests to nobody fail, and are retried with a new layout.
	for _, each := range p.layout.Partitions {
		if each.Partition == p.index {
			leader = int(each.Leader)
		}
	}
	return p.client.Broker(leader)
}

// bounds returns the first offset and the high watermark. The last stable offset would stop short: a committed
// record may lie behind another producer's open transaction.
func (p *partition) bounds(ctx context.Context) (start, end int64, err error) {
	err = p.withLeader(ctx, func(ctx context.Context) (err error) {
		if start, err = p.offsetAt(ctx, earliest, 0); err != nil {
			return err
		}
		end, err = p.offsetAt(ctx, latest, 0)
		return err
	})
	return start, end, err
}

func (p *partition) offsetAt(ctx context.Context, timestamp int64, isolation int8) (int64, error) {
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp = p.index, timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{
		{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}},
	}
	response, err := request.RequestWith(ctx, p.leader())
	if err != nil {
		return 0, err
	}
	topic, _ := only(response.Topics)
	found, err := only(topic.Partitions)
	if err != nil {
		return 0, err
	}
	return found.Offset, kerr.ErrorForCode(found.ErrorCode)
}

// read visits the committed records from one offset up to, but not including, another.
func (p *partition) read(ctx context.Context, from, to int64, visit func(*kgo.Record)) error {
	for advanced := time.Now(); from < to; {
		records, next, err := p.next(ctx, from)
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Offset < to {
				visit(record)
			}
		}
		if next > from {
			from, advanced = next, time.Now()
		} else if time.Since(advanced) > Patience {
			return fault.Transient.Errorf("an open transaction holds up topic %s, partition %d, at offset %d. Kafka ends it after its "+
				"timeout; if it does not, look for it with: kafka-transactions.sh --bootstrap-server HOST:PORT find-hanging --topic %[1]s",
				p.topic, p.index, from)
		}
	}
	return nil
}

// next returns the committed records of one fetch, and the offset to go on from.
func (p *partition) next(ctx context.Context, from int64) ([]*kgo.Record, int64, error) {
	var fetched kmsg.FetchResponseTopicPartition
	err := p.withLeader(ctx, func(ctx context.Context) (err error) {
		fetched, err = p.fetch(ctx, from)
		return err
	})
	if err != nil {
		return nil, from, err
	}
	if len(fetched.RecordBatches) == 0 {
		return nil, max(from, fetched.LastStableOffset), nil // Compaction took whatever lay between.
	}
	options := kgo.ProcessFetchPartitionOpts{
		Topic: p.topic, Partition: p.index, Offset: from, IsolationLevel: kgo.ReadCommitted(),
	}
	parsed, next := kgo.ProcessFetchPartition(options, &fetched, kgo.DefaultDecompressor(), nil)
	if parsed.Err != nil {
		return nil, from, operatorError("read topic %s, partition %d, offset %d: %w", p.topic, p.index, from, parsed.Err)
	}
	return parsed.Records, next, nil
}

func (p *partition) fetch(ctx context.Context, offset int64) (kmsg.FetchResponseTopicPartition, error) {
	const mostBytes = 1 << 20
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.index, offset, mostBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MinBytes, request.MaxWaitMillis = readCommitted, 1, 200
	request.Topics = []kmsg.FetchRequestTopic{
		{Topic: p.topic, TopicID: p.layout.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}},
	}
	response, err := request.RequestWith(ctx, p.leader())
	if err != nil {
		return kmsg.FetchResponseTopicPartition{}, err
	}
	topic, _ := only(response.Topics)
	fetched, err := only(topic.Partitions)
	if err != nil {
		return fetched, err
	}
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}

func (p *partition) readLast(ctx context.Context, count int64, visit func(*kgo.Record)) error {
	start, end, err := p.bounds(ctx)
	if err != nil {
		return err
	}
	return p.read(ctx, max(start, end-count), end, visit)
}
