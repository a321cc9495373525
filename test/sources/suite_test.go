//go:build integration

package sources

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const (
	// manyRows are more than a source holds in memory.
	manyRows = 9000
	// A hold after this many bytes comes in the middle of them.
	someOfThem = manyRows * rowSize / 2
)

// disturb updates and deletes rows all over a table, so both behind and ahead of any reader.
func (r *trial) disturb(rows []history.Change) {
	r.t.Helper()
	var changes []history.Change
	for i := 1; i < len(rows); i += 500 {
		changes = append(changes, history.Change{Op: history.Delete, Key: rows[i-1].Key}, r.Update(rows[i].Key))
	}
	r.Write(r.t, changes...)
}

func TestSnapshotHandsOverToTheStreamWhosePositionAdvancesWhenIdle(t *testing.T) {
	eachSource(t, kinds, func(t *testing.T, r *trial) {
		seed := r.Insert(t, manyRows)
		stopWriting := r.Churn(t)
		r.each(holdAfter(someOfThem), pipeline.start, awaitHold)
		r.disturb(seed)
		r.each(release)
		r.catchUp()
		stopWriting()
		r.catchUp() // The rows so far may have been a part of the snapshot.

		r.topic.awaitSignOfLife()
		r.source.writeElsewhere(t)
		r.topic.Sync()
		r.each(pipeline.kill, pipeline.start) // What was passed while idle must not look like a gap.
		r.finish(r.kind.judge)
	})
}

func TestInterruptedSnapshotResumesAndResyncMendsLostHistory(t *testing.T) {
	eachSource(t, kinds, func(t *testing.T, r *trial) {
		r.resumeSnapshot()

		delivered, rows := r.topic.delivered(), r.read()
		r.each(pipeline.kill, sever)
		r.disturb(slices.DeleteFunc(r.Committed()[:manyRows], func(row history.Change) bool { return rows[row.Key] == 0 }))
		r.source.loseHistory(t)
		r.Insert(t, 1)
		r.each(pipeline.start, func(p pipeline) { rig.WantMentions(t, p.awaitLostHistory(), "resync") })
		if later := r.topic.delivered(); len(later) != len(delivered) {
			t.Fatalf("across the gap, the topic got %v", later[len(delivered):])
		}
		r.wantMirrored(rows)

		r.eachMirror((*mirror).resync)
		r.awaitMirrored()
		r.Insert(t, 1)
		r.awaitMirrored()
	})
}

// resumeSnapshot kills the pipelines in the middle of the first snapshot, and requires that they finish it without
// reading again what they had stored, and without keeping a row that was deleted meanwhile.
func (r *trial) resumeSnapshot() {
	r.t.Helper()
	r.Insert(r.t, manyRows)
	stored := map[*mirror]map[int64]int64{}
	if planned, ok := r.source.(estimated); ok {
		planned.analyze(r.t)
	}
	if r.kind.ranged {
		r.each(pipeline.readInOrder)
	}
	r.each(holdAfter(someOfThem), pipeline.start, awaitHold)
	r.topic.awaitPart(1)
	r.eachMirror(func(m *mirror) { stored[m] = m.awaitVersions(0) })
	// ClickHouse shows rows before it has their checkpoint, but has that before it shows more.
	r.clickHouse.proxy().HoldAfter(someOfThem * 3 / 4)
	r.clickHouse.awaitVersions(len(stored[r.clickHouse]))
	copied := r.topic.awaitPart(1)
	r.each(pipeline.kill, sever)

	r.disturb(copied)
	disturbed := map[int64]bool{}
	for _, change := range r.Committed()[manyRows:] {
		disturbed[change.Key] = true
	}
	r.each(pipeline.start)
	r.awaitMirrored()
	r.topic.await(func(context.Context) error { return history.CheckState(r.Committed(), r.topic.delivered()) })

	seen := map[int64]bool{}
	for _, change := range r.topic.delivered() {
		if seen[change.Key] && !disturbed[change.Key] {
			r.t.Fatalf("the topic got %v again", change)
		}
		seen[change.Key] = true
	}
	r.eachMirror(func(m *mirror) {
		versions := m.awaitVersions(0)
		for key, version := range stored[m] {
			if len(stored[m]) == manyRows || versions[key] != version && !disturbed[key] {
				r.t.Fatalf("%s had stored %d rows, and the row %d was written again", m.Kind, len(stored[m]), key)
			}
		}
	})
}

func TestKillsAndServerCrashesUnderWritesLoseAndRepeatNothing(t *testing.T) {
	eachSource(t, kinds, func(t *testing.T, r *trial) {
		r.begin()
		stopWriting := r.Churn(t)
		for range 2 {
			r.catchUp() // So each kill hits a pipeline that is delivering.
			time.Sleep(rand.N(100 * time.Millisecond))
			r.each(pipeline.kill, pipeline.start)
		}
		server := r.source.server()
		for _, end := range []func() error{server.Kill, server.Stop} {
			r.catchUp()
			servers.Must(t, end())
			servers.Must(t, server.Start(t.Context()))
		}
		r.catchUp()
		stopWriting()
		r.finish(r.kind.judge)
	})
}

func TestKillAndCutInsideALargeTransactionLoseAndRepeatNothing(t *testing.T) {
	transactional := slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return k.readings == 0 })
	eachSource(t, transactional, func(t *testing.T, r *trial) {
		r.begin()
		before := r.read()
		earlierReadings := (r.kind.readings - 1) * manyRows * rowSize
		r.each(holdAfter(earlierReadings + someOfThem/2))
		r.Insert(t, manyRows)
		r.each(awaitHold)
		delivered := r.topic.awaitPart(len(before))
		r.each(pipeline.kill, sever)
		r.sql.wantRows(before)

		// The server sends the transaction again from its start, so this hold comes later in it.
		r.each(holdAfter(earlierReadings+someOfThem), pipeline.start, awaitHold)
		r.topic.awaitPart(len(delivered))
		r.sql.wantRows(before)
		r.each(sever)
		r.finish(r.kind.judge)
	})
}
