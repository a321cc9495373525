package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

const (
	// partitionBytes is the most that one fetch takes from one partition, so that the others keep up with it.
	partitionBytes = 1 << 20
	// fetchWait is how long a broker holds a fetch for which it has nothing.
	fetchWait = 500 * time.Millisecond
	// failurePause is the time between fetches that bring only errors.
	failurePause = 100 * time.Millisecond
)

// cursor is a fetcher's place in one partition.
type cursor struct {
	topic topicLayout
	next  change.Record
	// failing is when the present run of failures began, or zero.
	failing time.Time
	// held is when an open transaction began to keep later records back, or zero.
	held time.Time
}

// fetcher reads some partitions from the broker that leads them. It belongs to one goroutine.
type fetcher struct {
	*Source
	leader  *kgo.Broker
	cursors []*cursor
	// size bounds a response in compressed bytes. The first batch comes whatever its size.
	size int32
}

// fetch waits a moment for records, and returns what came. It fails once a partition has done so for broker.Patience.
func (f *fetcher) fetch(ctx context.Context) ([]chunk, error) {
	began := time.Now()
	patient, cancel := context.WithTimeout(ctx, broker.Patience)
	defer cancel()
	response, failure := f.request().RequestWith(patient, f.leader)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failure == nil {
		failure = kerr.ErrorForCode(response.ErrorCode)
	}
	var chunks []chunk
	troubled := false
	answers := indexAnswers(response)
	for _, cursor := range f.cursors {
		answer, err := answers.find(cursor), failure
		if err == nil && answer != nil {
			err = kerr.ErrorForCode(answer.ErrorCode)
		}
		if err != nil {
			troubled = true
			if err := f.endure(ctx, cursor, began, err); err != nil {
				return chunks, err
			}
			continue
		}
		cursor.failing = time.Time{}
		if answer == nil {
			continue // A broker that is throttling leaves answers out.
		}
		found, err := split(cursor.next, answer, f.settings.committedOnly())
		if found.next > cursor.next.Offset {
			chunks, cursor.next.Offset = append(chunks, found), found.next
		}
		if err != nil {
			return chunks, err
		}
		f.noteHold(cursor, len(found.batches) == 0 && found.last && found.next < answer.HighWatermark)
	}
	if troubled && len(chunks) == 0 {
		time.Sleep(failurePause)
	}
	// The broker fills a response in the order of the request, so the partitions take turns to be first.
	f.cursors = append(f.cursors[1:], f.cursors[0])
	return chunks, nil
}

// noteHold warns while a transaction that somebody else has left open keeps a partition from being read.
func (f *fetcher) noteHold(c *cursor, held bool) {
	overdue := !c.held.IsZero() && time.Since(c.held) > broker.Patience
	switch {
	case !held:
		if c.held = (time.Time{}); overdue {
			f.warnings.show(openTransaction, "")
		}
	case overdue:
		f.warnings.showFirst(openTransaction, fmt.Sprintf("%s: waiting for an open transaction to end; if that outlasts "+
			"its producer's transaction.timeout.ms, look for it with kafka-transactions.sh find-hanging", c.next))
	case c.held.IsZero():
		c.held = time.Now()
	}
}

func (f *fetcher) request() *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 1, f.size, int32(fetchWait.Milliseconds())
	if f.settings.committedOnly() {
		request.IsolationLevel = 1
	}
	for _, cursor := range f.cursors {
		if count := len(request.Topics); count == 0 || request.Topics[count-1].Topic != cursor.topic.name {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: cursor.topic.name, TopicID: cursor.topic.id})
		}
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.FetchOffset = cursor.next.Partition, cursor.next.Offset
		wanted.PartitionMaxBytes = min(f.size, partitionBytes)
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, wanted)
	}
	return request
}

// answerKey has a topic's name or its id, as the response's version has it.
type answerKey struct {
	name      string
	id        [16]byte
	partition int32
}

type answers map[answerKey]*kmsg.FetchResponseTopicPartition

func indexAnswers(response *kmsg.FetchResponse) answers {
	if response == nil {
		return nil
	}
	index := answers{}
	for _, topic := range response.Topics {
		for i, partition := range topic.Partitions {
			index[answerKey{topic.Topic, topic.TopicID, partition.Partition}] = &topic.Partitions[i]
		}
	}
	return index
}

func (a answers) find(c *cursor) *kmsg.FetchResponseTopicPartition {
	if answer, found := a[answerKey{id: c.topic.id, partition: c.next.Partition}]; found {
		return answer
	}
	return a[answerKey{name: c.topic.name, partition: c.next.Partition}]
}

// endure returns nil for a failure that may yet pass.
func (f *fetcher) endure(ctx context.Context, c *cursor, began time.Time, err error) error {
	if errors.Is(err, kerr.OffsetOutOfRange) {
		err = f.explainGap(ctx, c)
	} else {
		err = f.explainRead(c.topic.name, err)
	}
	if c.failing.IsZero() {
		c.failing = began
	}
	if fault.ClassOf(err) == fault.Transient && time.Since(c.failing) < broker.Patience {
		return nil
	}
	return err
}

func (f *fetcher) explainGap(ctx context.Context, c *cursor) error {
	const remedy = "copy the source's tables again, or accept the loss: " +
		"stop the connector and set the partition's offset to %d with PATCH /connectors/NAME/offsets"
	starts, err := f.bounds(ctx, logStart, c.topic)
	if err != nil {
		return err
	}
	ends, err := f.bounds(ctx, logEnd, c.topic)
	if err != nil {
		return err
	}
	name, partition, offset := c.topic.name, c.next.Partition, c.next.Offset
	switch start, end := starts[name][partition], ends[name][partition]; {
	case offset < start:
		return fault.HistoryLost.Errorf("Kafka deleted offsets %d to %d of topic %s, partition %d, before they were read; "+
			remedy, offset, start-1, name, partition, start)
	case offset > end:
		return fault.HistoryLost.Errorf("topic %s, partition %d, ends at offset %d, but was read up to %d, "+
			"so it has been cut short or replaced; "+remedy, name, partition, end, offset, start)
	default:
		return fault.Transient.Errorf("read %s: %w", c.next, kerr.OffsetOutOfRange)
	}
}

// scan visits the committed records of one partition, from one up to an offset.
func (s *Source) scan(ctx context.Context, from change.Record, until int64, visit func(*record)) error {
	client, err := s.control.get()
	if err != nil {
		return err
	}
	described, err := broker.Describe(ctx, client, from.Topic)
	if err != nil {
		return err
	}
	if int(from.Partition) >= len(described.Partitions) {
		return fault.Transient.Errorf("read %s: %w", from, kerr.UnknownTopicOrPartition)
	}
	place := &cursor{topic: layoutOf(described), next: from}
	f := fetcher{Source: s, leader: client.Broker(int(place.topic.leaders[from.Partition])), cursors: []*cursor{place}}
	f.size = int32(min(until-from.Offset, partitionBytes>>10)) << 10
	log := newLogReader()
	for moved := time.Now(); place.next.Offset < until; {
		chunks, err := f.fetch(ctx)
		if err != nil {
			return err
		}
		if len(chunks) == 0 {
			if time.Since(moved) > broker.Patience {
				return fault.Transient.Errorf("read %s: the broker sends nothing", place.next)
			}
			continue
		}
		moved = time.Now()
		err = log.read(&chunks[0], func(record *record) error {
			if record.Offset < until {
				visit(record)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("read again: %w", err)
		}
	}
	return nil
}

// delivery is the outcome of one fetch. The chunks are sound even if there is an error.
type delivery struct {
	chunks []chunk
	err    error
}

// startFetchers starts one for each leader. It fetches the next response while the last is being decoded.
func (s *Source) startFetchers(running context.Context, client *kgo.Client, cursors []*cursor, fetchBytes int, deliveries chan<- delivery) fault.Group {
	byLeader := map[int32][]*cursor{}
	for _, c := range cursors {
		leader := c.topic.leaders[c.next.Partition]
		byLeader[leader] = append(byLeader[leader], c)
	}
	group, _ := fault.NewGroup(running)
	size := int32(max(fetchBytes/len(byLeader), leastFetchBytes))
	for leader, led := range byLeader {
		f := &fetcher{Source: s, leader: client.Broker(int(leader)), cursors: led, size: size}
		group.Go(func() error {
			f.deliver(running, deliveries)
			return nil
		})
	}
	return group
}

func (f *fetcher) deliver(running context.Context, deliveries chan<- delivery) {
	for {
		var next delivery
		next.err = fault.Contain(func() (err error) {
			next.chunks, err = f.fetch(running)
			return err
		})
		if running.Err() != nil {
			return
		}
		select {
		case deliveries <- next:
		case <-running.Done():
		}
		if next.err != nil {
			return
		}
	}
}
