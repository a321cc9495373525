package source

import (
	"context"
	"time"

	"github.com/rowtide/rowtide/internal/change"
)

// Retainer is a database that keeps its log for a while, and can tell how near its readers are to losing their places.
type Retainer interface {
	// Retention takes one look at the server, and changes nothing. A server that has slots gives a hold for each of them,
	// whoever made it. Any other gives one for each checkpoint, in their order; a checkpoint may be nil.
	Retention(ctx context.Context, stored []change.Checkpoint) (Retention, error)
}

// SlotDropper is a Retainer whose holds are slots.
type SlotDropper interface {
	// DropSlot fails if the slot is being read.
	DropSlot(ctx context.Context, name string) error
}

// Retention is what one look at a server found.
type Retention struct {
	// Instance is the same under each address of a server that has slots, and differs for any other.
	Instance string
	Holds    []Hold
}

// Hold is the part of a log that one reader still needs. What is nil is not known, or has no limit.
type Hold struct {
	Name, Database string
	// Err is of the class fault.HistoryLost if that part is gone. Any other says why the rest cannot be relied on.
	Err error

	// Active says that a slot is being read, Physical that it is a standby's or a backup's, and Synced that the server keeps
	// it in step with its primary's.
	Active, Physical, Synced bool
	// Swollen says that a slot makes the log larger than the server would let it be.
	Swollen bool

	// Bytes is the part's size, which may grow by Room before it reaches Limit and is lost.
	Bytes, Room, Limit *int64
	// Left is how long the part lasts if its reader stays where it is, of the Window that one at the log's end has.
	Left, Window *time.Duration
	// Extension is the advice on how to raise the limits, or to set one.
	Extension string
}
