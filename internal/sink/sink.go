// Package sink is the contract between the pipeline and whatever stores changes. It also holds what the sinks of
// tables share. Each folder below it is a sink, except document and sinktest, which serve several.
package sink

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// Sink stores changes together with the source's position. Its errors carry a fault.Class.
type Sink interface {
	// Check finds what would keep the sink from working, and changes nothing. The error says that it could not
	// look.
	Check(ctx context.Context) (fault.Problems, error)
	// Open fences every earlier writer, then returns a new one and the checkpoint that was last committed, with
	// the last change.Attachment that any brought.
	Open(ctx context.Context) (Writer, change.Checkpoint, error)
}

// Reclaimer is a Sink that refuses to open once another has fenced it, so that two do not take turns for ever.
type Reclaimer interface {
	// Reclaim lets the next Open fence whoever holds the sink. No writer may be open.
	Reclaim()
}

// Writer is one session with a sink, used by one goroutine. After any error it is closed, and the outcome of a
// commit in doubt is learned by opening another.
type Writer interface {
	// Write adds a batch to the current transaction. It keeps no reference to the batch.
	Write(ctx context.Context, batch *change.Batch) error
	// Commit makes everything written so far durable, together with the checkpoint.
	Commit(ctx context.Context, checkpoint change.Checkpoint) error
	// Close discards whatever was not committed.
	Close()
}

// DeadLetters takes a record from Kafka that a sink cannot store, so that the sink may go on without it. It returns
// once the record is safe elsewhere. A nil DeadLetters takes none, and the sink fails instead.
type DeadLetters func(ctx context.Context, record change.Record, cause error) error

// Store is a Sink whose checkpoint can also be reached while no pipeline runs. It may be Auditable, a Reclaimer, an Outliner,
// a TableChecker, a WholeCopier and a Warner.
type Store interface {
	Sink
	Checkpoints
}

// Checkpoints reaches a pipeline's stored position.
type Checkpoints interface {
	// Checkpoint returns what was last committed, or nil, and disturbs no writer.
	Checkpoint(context.Context) (change.Checkpoint, error)
	// SetCheckpoint replaces it. Nil removes it.
	SetCheckpoint(context.Context, change.Checkpoint) error
}

// WholeCopier may, when it opens, find that part of a copy would do it harm.
type WholeCopier interface{ NeedsWholeCopies() bool }

// Warner has something to tell an operator while it runs.
type Warner interface{ Warnings() []string }
