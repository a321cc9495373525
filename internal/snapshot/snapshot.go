// Package snapshot reads tables on several connections at once, yet delivers their rows in one fixed order.
//
// A source cuts its tables into small ranges. Readers take ranges in order and buffer what they read, and the
// buffers are emptied in that same order. So the output is what one reader would have produced, and memory is
// bounded by the number of readers.
//
// That order also lets a checkpoint say how far a snapshot has got. A source that finds such a checkpoint, after a crash
// or because the budget was spent, leaves the rest to a backfill and streams from the snapshot's cut.
package snapshot

import (
	"context"
	"iter"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	// RangeBytes is about how much of a table a range should cover. Longer ones would save a distant server round trips, but
	// a range should stay well within mostJoined.
	RangeBytes = 1 << 20
	// bufferLength is the room for one range, which takes more memory as batches than it does on disk.
	bufferLength = 3 * RangeBytes / change.FullSize
)

// Reader sends the rows of a range as change.Read changes, in batches that are not empty and have no checkpoint.
type Reader[Range any] func(ctx context.Context, part Range, out source.Output) error

// Snapshot is a plan for copying tables.
type Snapshot[Range any] struct {
	// Ranges yields each table's ranges together.
	Ranges  iter.Seq[Range]
	Readers []Reader[Range]
	// During is the checkpoint at the start, and After the one from the last row on.
	During, After change.Checkpoint
	// Reached, if set, makes the snapshot resumable. It is called in order as each range ends, and returns a checkpoint that
	// accounts for that range and all before it, or nil where there is none, as inside a table with no key. Any sink may
	// commit there.
	Reached func(Range) change.Checkpoint
	// Budget, if set, is consulted at each such checkpoint that more rows follow.
	Budget *Budget
	// Preface, if set, comes before the rows. If there are none, its last change is marked as the snapshot's.
	Preface *change.Batch
}

type job[Range any] struct {
	part   Range
	buffer *change.Queue
}

// Run copies every range and ends with a batch that carries After. If it returns ErrBudgetSpent instead, its last batch
// carried the last checkpoint that Reached returned.
func (s Snapshot[Range]) Run(ctx context.Context, out source.Output) error {
	group, ctx := fault.NewGroup(ctx)
	jobs := make(chan job[Range])
	started := make(chan job[Range], len(s.Readers))

	group.Go(func() error {
		for part := range s.Ranges {
			next := job[Range]{part, change.NewQueue(bufferLength)}
			if !put(ctx, started, next) || !put(ctx, jobs, next) {
				return ctx.Err()
			}
		}
		close(jobs)
		close(started)
		return nil
	})
	for _, read := range s.Readers {
		group.Go(func() error {
			return receive(ctx, jobs, func(next job[Range]) error {
				if err := read(ctx, next.part, next.buffer); err != nil {
					return err // The buffer stays open, so that half a range never passes for a whole one.
				}
				next.buffer.Close()
				return nil
			})
		})
	}
	group.Go(func() error { return s.deliver(ctx, started, out) })
	return group.Wait()
}

func put[T any](ctx context.Context, channel chan<- T, item T) bool {
	select {
	case channel <- item:
		return true
	case <-ctx.Done():
		return false
	}
}

// receive handles a channel's items until it closes.
func receive[T any](ctx context.Context, channel <-chan T, handle func(T) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case item, open := <-channel:
			if !open {
				return nil
			}
			if err := handle(item); err != nil {
				return err
			}
		}
	}
}
