// Package source is the contract between the pipeline and whatever produces changes. Each folder below it
// implements one.
package source

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// Source produces an ordered stream of changes. Its errors carry a fault.Class.
type Source interface {
	// Check finds what would keep Read from working, and changes nothing. The error says that it could not look.
	Check(ctx context.Context) (fault.Problems, error)
	// Read sends every change after a checkpoint, or from the beginning if that is nil. It sends a batch as soon
	// as it has connected, even an empty one. It returns nil only if there will never be more. After an error it
	// may be called again. While it has nothing to send, it calls Pulse.
	Read(ctx context.Context, after change.Checkpoint, out Output) error
	// Acknowledge says that a checkpoint is stored, so the log before it may be discarded. It gets the very
	// slice that a batch had, is called concurrently with Read and does not block.
	Acknowledge(change.Checkpoint)
	// Warnings returns what an operator should know, although changes flow. It is safe for concurrent use.
	Warnings() []string
}

// Output is where a source puts its changes.
type Output interface {
	// Send gives up a batch, whose Checkpoint must be set. It blocks while the sink is behind.
	Send(ctx context.Context, batch *change.Batch) error
}

// Progress says how far a snapshot has got.
type Progress struct {
	// Table is being copied. It is empty if no snapshot is running.
	Table string
	// Rows counts those read so far, and Fraction estimates their share of all, from 0 to 1.
	Rows     int64
	Fraction float64
}
