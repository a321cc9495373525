// Package document turns the documents of MongoDB and Couchbase into rows, for the sinks that hold tables.
//
// A Stage stands between a sink's records and its writes. It holds back a collection's first documents, chooses a
// column for each of their fields, and then hands the sink ordinary writes, so that the sink's own rules make and alter
// the table. A field that has no column starts another round of the same. Nothing is held across a commit.
//
// The choice only ever grows, and is stored before the table is made or altered. So after a crash it covers every
// column that the table has, and the sink adds any that the table lacks.
//
// No value is altered to fit. If it is not of its column's type, or the sink refuses it, it goes to the overflow column.
package document

import (
	"log/slog"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
)

// LayoutTable is where a sink stores the layouts, one row for each table.
const LayoutTable = "_rowtide_documents"

// PeekSize is the most values that Destination.Peek returns.
const PeekSize = 100

// Destination is one session with a sink.
type Destination interface {
	Store
	// Tolerate hands a step's bad records to the dead letters, if there are any.
	Tolerate(plan.Step, error) (plan.Step, error)
}

// Store is the part of a Destination that differs from sink to sink.
type Store interface {
	// Compile returns a write's step. If a value does not fit its column, the step writes nothing and returns an
	// UnfitError.
	Compile(row.Write) (plan.Step, error)
	// Inspect finds the table that a write leads to, and changes nothing.
	Inspect(*row.Write) (Target, error)
	// Peek returns some of the values that a column holds, as text.
	Peek(table, column string) ([]string, error)
	// Save replaces a table's layout. It lasts at least as long as any change to the table that follows.
	Save(table, layout string) error
}

// Target is a table as a sink has it, or would make it.
type Target struct {
	// Name is quoted and qualified.
	Name   string
	Exists bool
	// Layout is what was last saved, if anything.
	Layout string
	// Columns lists those that allow NULL and have no default.
	Columns []change.Column
	// Excluded names the columns that the sink's own settings leave out.
	Excluded []string
	// Fixed is set if the sink may not add columns, and Restarts if adding one has it start its transaction again.
	Fixed, Restarts bool
	// Types replaces those that do not suit the sink.
	Types map[change.Kind]change.Type
}

// UnfitError is the error of a value that its column cannot hold.
type UnfitError struct {
	// Column is the name that the write gave it.
	Column string
	Err    error
}

func (u UnfitError) Error() string { return u.Err.Error() }
func (u UnfitError) Unwrap() error { return u.Err }

// Stage serves one session, on one goroutine.
type Stage struct {
	settings *Settings
	rows     *row.Settings
	to       Destination
	log      *slog.Logger

	collections map[tableName]*collection
	// holding lists the collections that hold changes back, which take heldSize bytes between them.
	holding  []*collection
	heldSize int
	// copying is set from the start of a copy to the end of its transaction, and copied counts its rows.
	copying bool
	copied  int
	lookups
}

type tableName struct{ database, schema, name string }

// NewStage returns a stage that holds nothing. The patience outlasts it.
func NewStage(settings *Settings, rows *row.Settings, to Destination, log *slog.Logger, patience *Patience) *Stage {
	return &Stage{
		settings: settings, rows: rows, to: to, log: log,
		collections: map[tableName]*collection{}, lookups: lookups{patience: patience},
	}
}

// Compile returns the step of a shape's records, whether they are documents or not.
func (s *Stage) Compile(shape plan.Shape) (plan.Step, error) {
	ordinary, err := s.to.Tolerate(s.rows.Compile(shape, func(write row.Write) (plan.Step, error) {
		if write.Document == nil {
			return s.to.Compile(write)
		}
		return s.newRoute(write).take, nil
	}))
	if err != nil {
		ordinary = func(*plan.Env) error { return err }
	}
	tombstone, _ := s.rows.CompileTombstone(shape, func(write row.Write) (plan.Step, error) {
		return s.newRoute(write).takeTombstone(ordinary), nil
	}) // The ordinary step reports any error.
	if tombstone != nil {
		return tombstone, nil
	}
	return ordinary, err
}

// Holds reports whether some change has been taken but not written, so that no checkpoint may pass it.
func (s *Stage) Holds() bool { return len(s.holding)+len(s.awaited) > 0 }

// EndTransaction completes any copies, before the sink removes the rows that they lack.
func (s *Stage) EndTransaction() error {
	if !s.copying {
		return nil
	}
	err := s.releaseAll()
	s.copying, s.copied = false, 0
	return err
}

// Release writes all that is held. It precedes each commit.
func (s *Stage) Release() error {
	if err := s.checkLookups(); err != nil {
		return err
	}
	return s.releaseAll()
}
