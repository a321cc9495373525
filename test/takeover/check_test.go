//go:build integration

package takeover

import (
	"slices"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
)

// check holds the topic against what PostgreSQL committed. Each partition must have
// Debezium's one snapshot, and then every change to its keys once and in order.
func (l *ledger) check() {
	l.t.Helper()
	log := history.Committed(l.t, l.rig.Database)
	if log.Overlaps == 0 || log.SharedPositions == 0 {
		l.t.Fatalf("the workload was too tame: %d overlaps, %d shared positions", log.Overlaps, log.SharedPositions)
	}
	records := l.rig.Records(l.topic)
	var (
		committed, delivered [partitions][]history.Change
		homes                = map[int64]int32{}
		turns                = make([][]history.Change, len(l.stops))
	)
	for i, change := range history.Delivered(l.t, records) {
		partition, offset := records[i].Partition, records[i].Offset
		if home, known := homes[change.Key]; known && home != partition {
			l.t.Fatalf("the key %d is on partitions %d and %d", change.Key, home, partition)
		}
		homes[change.Key] = partition
		delivered[partition] = append(delivered[partition], change)
		turn := slices.IndexFunc(l.stops, func(stop rig.Offsets) bool { return offset < stop[partition] })
		turns[turn] = append(turns[turn], change)
	}
	for turn := 1; turn < len(turns); turn++ {
		l.t.Logf("turn %d wrote %d records, and shares %d keys and %d transactions with the one before", turn+1, len(turns[turn]),
			shared(turns[turn-1], turns[turn], key), shared(turns[turn-1], turns[turn], transaction))
	}
	if shared(turns[0], turns[1], key) == 0 {
		l.t.Error("no key was written by both products, so their partitioning was not compared")
	}

	// A key that was never delivered counts as lost from partition 0.
	for _, change := range log.Changes {
		committed[homes[change.Key]] = append(committed[homes[change.Key]], change)
	}
	for partition := range partitions {
		if err := history.CheckHandover(committed[partition], delivered[partition]); err != nil {
			l.t.Errorf("partition %d: %v", partition, err)
		}
	}
}

func key(change history.Change) int64         { return change.Key }
func transaction(change history.Change) int64 { return change.Transaction }

// shared counts the values of a field, other than zero, that occur in two lists.
func shared(first, second []history.Change, field func(history.Change) int64) int {
	earlier := map[int64]bool{}
	for _, change := range first {
		earlier[field(change)] = true
	}
	both := map[int64]bool{}
	for _, change := range second {
		if value := field(change); value != 0 && earlier[value] {
			both[value] = true
		}
	}
	return len(both)
}
