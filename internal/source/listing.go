package source

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// Lister is a database that can be looked at before its tables are chosen. Neither method changes anything.
type Lister interface {
	// CheckServer is the part of Source.Check that holds whichever tables are captured.
	CheckServer(ctx context.Context) (fault.Problems, error)
	// List returns the selected tables, also those that could not be captured.
	List(ctx context.Context) ([]Listing, error)
}

// Listing is a table, and what stands in the way of capturing it.
type Listing struct {
	// Table has only a name if its structure is among the Problems.
	Table *change.Table
	// Rows is the server's estimate, or negative if it gives none.
	Rows     int64
	Problems fault.Problems
}
