package kafka

import (
	"context"
	"errors"
	"iter"
	"maps"
	"time"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// viewerLayoutAge is how often a Viewer looks for new partitions and leaders.
const viewerLayoutAge = 2 * time.Second

// ErrNoTopic says that a topic does not exist, or is one of Kafka's own.
var ErrNoTopic = errors.New("there is no topic")

// Viewer reads the committed records of one topic as they lie, with no group and no decoding. It belongs to one goroutine.
type Viewer struct {
	source *Source
	topic  topicLayout
	log    *logReader
}

// Raw is a record that has not been decoded. Its bytes last until the next one is read.
type Raw struct {
	Partition int32
	Offset    int64
	// Millis is the timestamp, or negative for none.
	Millis     int64
	Key, Value []byte
	whole      *record
}

func (r *record) raw() Raw { return Raw{r.Partition, r.Offset, r.millis, r.key, r.value, r} }

// Headers yields each header's name and value.
func (r Raw) Headers() iter.Seq2[[]byte, []byte] { return r.whole.headers() }

// Offsets holds one for each partition.
type Offsets []int64

// View finds a topic. Close must follow, unless it fails.
func View(ctx context.Context, client broker.Properties, topic string) (*Viewer, error) {
	client = maps.Clone(client)
	delete(client, isolationProperty)
	v := &Viewer{source: New(Settings{Client: client, Topics: []string{topic}}), topic: topicLayout{name: topic}, log: newLogReader()}
	if _, err := v.refresh(ctx); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Close disconnects.
func (v *Viewer) Close() { v.source.Close() }

func (v *Viewer) refresh(ctx context.Context) (changed bool, err error) {
	var layouts []topicLayout
	if !invalidTopicName(v.topic.name) {
		layouts, err = v.source.layouts(ctx)
	}
	switch {
	case err != nil:
		return false, err
	case len(layouts) == 0:
		return false, fault.Operator.Errorf("%w %.250q", ErrNoTopic, v.topic.name)
	case v.topic.leaders != nil && layouts[0].id != v.topic.id:
		return false, fault.Operator.Errorf("topic %s was deleted and made again while it was being read; start again", v.topic.name)
	}
	changed, v.topic = !v.topic.equal(layouts[0]), layouts[0]
	return changed, nil
}

// Starts returns the first offsets that Kafka still has.
func (v *Viewer) Starts(ctx context.Context) (Offsets, error) { return v.offsets(ctx, logStart) }

// StableEnds returns the offsets up to which reading waits for nothing.
func (v *Viewer) StableEnds(ctx context.Context) (Offsets, error) { return v.offsets(ctx, stableEnd) }

// Ends returns offsets that are past every committed record. Reading that far waits for open transactions.
func (v *Viewer) Ends(ctx context.Context) (Offsets, error) { return v.offsets(ctx, logEnd) }

func (v *Viewer) offsets(ctx context.Context, list bound) (Offsets, error) {
	found, err := v.source.bounds(ctx, list, v.topic)
	return found[v.topic.name], err
}

// Scan visits a short stretch of one partition, which must not pass its stable end.
func (v *Viewer) Scan(ctx context.Context, partition int32, from, until int64, visit func(Raw)) error {
	start := change.Record{Topic: v.topic.name, Partition: partition, Offset: from}
	return v.explain(v.source.scan(ctx, start, until, func(record *record) { visit(record.raw()) }))
}

// Visitor takes what a Viewer reads. An error from it ends the reading.
type Visitor interface {
	// Visit takes the records of each partition in order.
	Visit(Raw) error
	// Rest is called after each fetch, even one that brought nothing.
	Rest() error
}

// Read visits the records from next up to until, or without end if that is nil. It moves next past what has been
// taken, and lengthens it for new partitions.
func (v *Viewer) Read(ctx context.Context, next *Offsets, until Offsets, visitor Visitor) error {
	for {
		*next = append(*next, make(Offsets, max(len(v.topic.leaders)-len(*next), 0))...)
		cursors := v.unfinished(*next, until)
		if len(cursors) == 0 {
			return nil
		}
		if err := v.round(ctx, cursors, *next, until, visitor); err != nil {
			return v.explain(err)
		}
	}
}

func (v *Viewer) unfinished(next, until Offsets) []*cursor {
	var cursors []*cursor
	for partition, offset := range next[:len(v.topic.leaders)] {
		if until.admits(int32(partition), offset) {
			cursors = append(cursors, &cursor{topic: v.topic, next: change.Record{Topic: v.topic.name, Partition: int32(partition), Offset: offset}})
		}
	}
	return cursors
}

func (o Offsets) admits(partition int32, offset int64) bool {
	return o == nil || int(partition) < len(o) && offset < o[partition]
}

// round reads until a partition is finished or the topic's layout changes.
func (v *Viewer) round(ctx context.Context, cursors []*cursor, next, until Offsets, visitor Visitor) error {
	client, err := v.source.control.get()
	if err != nil {
		return err
	}
	first := cursors[0].next
	running, stop := context.WithCancel(ctx)
	deliveries := make(chan delivery)
	fetchers := v.source.startFetchers(running, client, cursors, partitionBytes, deliveries)
	defer fetchers.Wait() //nolint:errcheck // Their errors are delivered.
	defer stop()

	for moved, looked := time.Now(), time.Now(); ; {
		var delivered delivery
		select {
		case <-ctx.Done():
			return ctx.Err()
		case delivered = <-deliveries:
		}
		finished, err := v.take(delivered.chunks, next, until, visitor)
		switch {
		case err != nil || finished:
			return err
		case delivered.err != nil:
			return delivered.err
		case len(delivered.chunks) > 0:
			moved = time.Now()
		case until != nil && time.Since(moved) > broker.Patience:
			first.Offset = next[first.Partition]
			return fault.Transient.Errorf("%s: an open transaction keeps the rest from being read; Kafka ends it after its "+
				"timeout, or else look for it with kafka-transactions.sh find-hanging", first)
		}
		if time.Since(looked) > viewerLayoutAge {
			if changed, err := v.refresh(ctx); changed || err != nil {
				return err
			}
			looked = time.Now()
		}
	}
}

// take reports whether some partition has come to its end.
func (v *Viewer) take(chunks []chunk, next, until Offsets, visitor Visitor) (finished bool, err error) {
	for i := range chunks {
		partition := chunks[i].from.Partition
		err := v.log.read(&chunks[i], func(record *record) error {
			if !until.admits(partition, record.Offset) {
				return nil
			}
			next[partition] = record.Offset
			return visitor.Visit(record.raw())
		})
		if err != nil {
			return false, err
		}
		if next[partition] = chunks[i].next; !until.admits(partition, next[partition]) {
			next[partition], finished = until[partition], true
		}
	}
	return finished, visitor.Rest()
}

// explain replaces the remedy for a gap, which is meant for a connector.
func (v *Viewer) explain(err error) error {
	if fault.ClassOf(err) == fault.HistoryLost {
		return fault.HistoryLost.Errorf("Kafka deleted records of topic %s before they were read; start again", v.topic.name)
	}
	return err
}
