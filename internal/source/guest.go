package source

import (
	"bytes"
	"context"
	"sync/atomic"

	"github.com/rowtide/rowtide/internal/change"
)

// Guest is embedded by a source whose server keeps nothing for its readers. An acknowledgement then only has to be
// remembered, and there is nothing to release or to drop. It is safe for concurrent use.
type Guest struct {
	stored  atomic.Pointer[change.Checkpoint]
	changed chan struct{}
}

// NewGuest returns one that knows of no checkpoint.
func NewGuest() *Guest {
	g := &Guest{changed: make(chan struct{}, 1)}
	g.stored.Store(new(change.Checkpoint))
	return g
}

// Acknowledge implements that part of Source.
func (g *Guest) Acknowledge(checkpoint change.Checkpoint) {
	g.stored.Store(&checkpoint)
	Signal(g.changed)
}

// Stored returns the checkpoint that the sink last committed, or nil if that is not known.
func (g *Guest) Stored() change.Checkpoint { return *g.stored.Load() }

// AwaitStored returns once a checkpoint is the last that the sink committed. One goroutine may wait at a time.
func (g *Guest) AwaitStored(ctx context.Context, checkpoint change.Checkpoint) error {
	for !bytes.Equal(g.Stored(), checkpoint) {
		select {
		case <-g.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Close does nothing.
func (*Guest) Close(context.Context) error { return nil }

// Remove does nothing.
func (*Guest) Remove(context.Context) error { return nil }
