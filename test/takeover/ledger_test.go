//go:build integration

package takeover

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// A ledger is the table of package history, and its topic. It tells progress from
// the topic alone, as that means the same whichever product writes it.
type ledger struct {
	t        *testing.T
	rig      *rig.Rig
	topic    string
	consumer *kgo.Client
	seen     map[int64]bool
	nextKey  int64
	// stops are how far the topic reached each time that the worker stopped.
	stops []rig.Offsets
}

func newLedger(t *testing.T, r *rig.Rig) *ledger {
	t.Helper()
	history.Prepare(t, r.Database)
	topic := r.Topic(history.Table)
	consumer, err := r.Kafka.Client(
		kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.MetadataMinAge(100*time.Millisecond))
	servers.Must(t, err)
	t.Cleanup(consumer.Close)
	const firstKey = 1_000_000 // Far from those that history.Churn writes.
	return &ledger{t: t, rig: r, topic: topic, consumer: consumer, seen: map[int64]bool{}, nextKey: firstKey}
}

// copyRows adds rows with one COPY, which logs many at each position, and returns their keys.
func (l *ledger) copyRows(count int) []int64 {
	l.t.Helper()
	keys := make([]int64, count)
	var rows strings.Builder
	for i := range keys {
		keys[i] = l.nextKey
		l.nextKey++
		fmt.Fprintln(&rows, keys[i])
	}
	l.rig.Exec("COPY %s (id) FROM STDIN;\n%s\\.\n", history.Table, rows.String())
	return keys
}

// awaitRows reads the topic until it has seen some rows.
func (l *ledger) awaitRows(keys []int64) {
	l.t.Helper()
	for _, key := range keys {
		for !l.seen[key] {
			l.poll(fmt.Sprint("the row ", key))
		}
	}
}

// awaitTraffic waits until the connector has caught up, and has then streamed a
// good number of the workload's changes as they happen.
func (l *ledger) awaitTraffic() {
	l.t.Helper()
	l.awaitRows(l.copyRows(1))
	for records := 0; records < 1000; {
		records += l.poll("the workload's changes")
	}
}

func (l *ledger) poll(awaited string) (records int) {
	l.t.Helper()
	l.rig.Await(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		fetches := l.consumer.PollFetches(ctx)
		for _, change := range history.Delivered(l.t, fetches.Records()) {
			l.seen[change.Key] = true
		}
		if records = fetches.NumRecords(); records == 0 {
			return fmt.Errorf("the topic lacks %s (%w)", awaited, fetches.Err())
		}
		return nil
	})
	return records
}

// stopWorker stops the worker cleanly, which ends its turn at the topic.
func (l *ledger) stopWorker() {
	l.t.Helper()
	servers.Must(l.t, l.rig.Worker.Stop())
	l.rig.AwaitSlotReleased()
	l.stops = append(l.stops, l.rig.Extent(l.topic).Written)
}

// stopWorkerDuringCopy stops the worker as soon as it has begun to deliver a large
// transaction. One that finishes it in time must pass the same checks.
func (l *ledger) stopWorkerDuringCopy() {
	l.t.Helper()
	keys := l.copyRows(40_000)
	l.awaitRows(keys[:1])
	l.stopWorker()
}
