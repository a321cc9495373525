package kafka_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/test/servers"
)

// truncate writes copies of a truncate, which have no header if the mark is zero.
func (f *fixture) truncate(mark broker.TruncateMark, partitions ...int32) {
	f.t.Helper()
	for _, partition := range partitions {
		record := &kgo.Record{Topic: f.topic, Partition: partition, Value: []byte(`{"before":null,"after":null,"op":"t"}`)}
		if mark.ID != "" {
			record.Headers = []kgo.RecordHeader{{Key: broker.TruncateHeader, Value: []byte(mark.String())}}
		}
		f.produce(record)
	}
}

// table returns the rows that some events leave.
func table(names []string) []string {
	var rows []string
	for _, name := range names {
		if rows = append(rows, name); name == "truncate" {
			rows = nil
		}
	}
	return slices.Compact(sorted(rows))
}

func (f *fixture) expectTable(after change.Checkpoint, rows ...string) {
	f.t.Helper()
	out, _, err := f.drain(after)
	servers.Must(f.t, err)
	expectEqual(f.t, table(out.names()), rows...)
}

func TestTruncateIsABarrierFromEveryCheckpoint(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 3)
	f.Tasks = 2
	for era := range 3 {
		if era > 0 {
			f.truncate(broker.NewTruncateMark(3), 0, 1, 2)
		}
		for partition := range int32(3) {
			f.insert(partition, fmt.Sprint(era))
		}
	}
	want := []string{"0", "0", "0", "truncate", "1", "1", "1", "truncate", "2", "2", "2"}
	events := f.expect(nil, want...).events
	for i, event := range events[:len(events)-1] {
		if !slices.Equal(event.checkpoint, events[i+1].checkpoint) {
			f.expect(event.checkpoint, want[i+1:]...)
		}
	}
}

func TestTruncateWaitsForItsLastCopyAcrossARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 2)
	mark := broker.NewTruncateMark(2)
	f.truncate(mark, 0)
	f.insert(0, "after")
	f.insert(1, "before1")
	run := f.follow(nil)
	run.await("before1")
	run.stop()

	run = f.follow(run.checkpoint)
	f.insert(1, "before2")
	run.await("before2")
	f.truncate(mark, 1)
	run.await("before2", "truncate", "after")
	expectEqual(t, run.names(), "before2", "truncate", "after")
}

func TestTruncateSparesThePartitionsThatWereAddedAfterIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 2)
	f.insert(0, "dead")
	f.truncate(broker.NewTruncateMark(2), 0, 1)
	f.growTopic(3)
	f.insert(2, "alive")
	checkpoint, err := f.source().Alter(t.Context(), nil, f.offset(2, `{"kafka_offset":1}`))
	servers.Must(t, err)
	f.expectTable(checkpoint, "alive")
}

func TestTruncateWhoseCopyWasCompactedAway(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 2)
	f.insert(0, "dead0")
	f.insert(1, "dead1")
	f.truncate(broker.NewTruncateMark(2), 0)
	f.insert(0, "dead2")
	f.insert(1, "dead3")
	f.truncate(broker.NewTruncateMark(2), 0, 1)
	f.insert(0, "alive0")
	f.insert(1, "alive1")
	f.expectTable(nil, "alive0", "alive1")
}

func TestTruncateWhoseCopiesWereDeletedOrPassed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 3)
	for partition := range int32(3) {
		f.insert(partition, "dead")
	}
	f.truncate(broker.NewTruncateMark(3), 0, 1, 2)
	for partition := range int32(3) {
		f.insert(partition, fmt.Sprint("alive", partition))
	}
	f.retain(1, 2)
	f.commit(2, 3)
	f.expectTable(nil, "alive0", "alive1", "alive2")
}

func TestUnmarkedTruncateNeedsASinglePartition(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.insert(0, "a")
	f.truncate(broker.TruncateMark{}, 0)
	f.insert(0, "b")
	f.expect(nil, "a", "truncate", "b")

	f.growTopic(2)
	f.Errors.Tolerate = true
	out, _, err := f.drain(nil)
	expectFault(t, err, fault.Operator, "offset 1", "only one of the topic's 2 partitions", "truncate.enabled=false")
	expectEqual(t, out.names(), "a")

	f.SkipTruncates = true
	f.expect(nil, "a", "b")
}
