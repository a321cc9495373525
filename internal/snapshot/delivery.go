package snapshot

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
)

// mostJoined is how many batches may wait for the checkpoint that accounts for them. Those of a longer stretch go
// ahead of it.
const mostJoined = 4 * bufferLength

// delivery holds batches back until it has seen the next, since only that tells whether they end a table or the snapshot.
type delivery struct {
	out  source.Output
	held []*change.Batch
	// room is how many may be held.
	room int
	// resumable is set if the end of a range may bring a checkpoint.
	resumable bool
	// sent is the last checkpoint that went out, and reached a later one that accounts for all that is held, or nil.
	sent, reached change.Checkpoint
}

// deliver empties the buffers in order.
func (s Snapshot[Range]) deliver(ctx context.Context, started <-chan job[Range], out source.Output) error {
	d := &delivery{out: out, sent: s.During, resumable: s.Reached != nil}
	if d.resumable {
		d.room = mostJoined
	}
	if s.Preface != nil {
		d.held = append(d.held, s.Preface)
	}
	err := receive(ctx, started, func(next job[Range]) error {
		err := receive(ctx, next.buffer.Ready(), func(batch *change.Batch) error {
			next.buffer.Done(batch)
			return d.add(ctx, batch, s.Budget)
		})
		if err != nil || s.Reached == nil {
			return err
		}
		if reached := s.Reached(next.part); reached != nil {
			d.reached = reached
		}
		return nil
	})
	if err != nil {
		return err
	}
	if last := d.last(); last != nil {
		mark(last, change.Last)
	}
	return d.account(ctx, s.After, true)
}

func (d *delivery) add(ctx context.Context, batch *change.Batch, budget *Budget) error {
	if last, first := d.last(), &batch.Changes[0]; last == nil || last.Table == nil {
		mark(first, change.First)
	} else if last.Table.String() != first.Table.String() {
		mark(last, change.LastInTable)
		mark(first, change.FirstInTable)
	}
	if len(d.held) == 0 {
		d.reached = nil // It is past empty tables only, and a batch with no rows would tell a sink that the snapshot is over.
	}
	if d.reached != nil {
		if err := d.account(ctx, d.reached, false); err != nil {
			return err
		}
		if err := budget.check(ctx); err != nil {
			return err
		}
		d.room = mostJoined
	} else if len(d.held) >= d.room {
		if err := d.release(ctx, d.held, false); err != nil {
			return err
		}
		d.held, d.room = d.held[:0], 0
	}
	d.held = append(d.held, batch)
	return nil
}

// account sends all that is held, so that a sink commits it together with a checkpoint.
func (d *delivery) account(ctx context.Context, checkpoint change.Checkpoint, urgent bool) error {
	if len(d.held) == 0 {
		d.held = append(d.held, change.NewBatch())
	}
	last := d.held[len(d.held)-1]
	if err := d.release(ctx, d.held[:len(d.held)-1], true); err != nil {
		return err
	}
	last.Checkpoint, last.Urgent = checkpoint, urgent
	d.held, d.sent, d.reached = d.held[:0], checkpoint, nil
	return d.out.Send(ctx, last)
}

func (d *delivery) release(ctx context.Context, batches []*change.Batch, joined bool) error {
	for _, batch := range batches {
		batch.Checkpoint, batch.Unfinished, batch.Joined, batch.Ahead = d.sent, true, joined, !joined && d.resumable
		if err := d.out.Send(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// last returns the last change that is held, or nil.
func (d *delivery) last() *change.Change {
	if len(d.held) == 0 {
		return nil
	}
	changes := d.held[len(d.held)-1].Changes
	return &changes[len(changes)-1]
}

func mark(c *change.Change, marker change.Marker) { c.Marker = max(c.Marker, marker) }
