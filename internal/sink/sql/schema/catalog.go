// Package schema makes a SQL database's tables ready for the rows that a sink is about to write.
package schema

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// Conn runs SQL on the sink's connection, inside its transaction if one is open. Arguments are marked $1, $2 in
// PostgreSQL and ? elsewhere. Its errors carry a fault.Class.
type Conn interface {
	// Exec runs one statement.
	Exec(ctx context.Context, statement string, arguments ...string) error
	// Query returns all rows as text. No value is NULL, and in PostgreSQL each is of type text.
	Query(ctx context.Context, query string, arguments ...string) ([][]string, error)
}

// Catalog plans and makes the changes to one database's tables, for one pipeline. It keeps nothing in memory that a
// rollback could make untrue.
type Catalog struct {
	Settings
	Dialect Dialect
	Conn    Conn
	// Pipeline is the name under which the registry remembers tables.
	Pipeline string
	// Literal spells a present value as a SQL constant that stores in a column just what the writer would.
	Literal func(value change.Value, from change.Type, to Column) (string, error)
}

// Request asks for a table that can take the rows of a row.Write.
type Request struct {
	Table  *change.Table
	Source string
	Op     change.Op
	// DeferKey asks that a new PostgreSQL table be left without its primary key. See Target.AddKey.
	DeferKey bool
	// UpdateOnly says that no row will be inserted, so that the rows may lack a required column.
	UpdateOnly bool
}

// Plan is what it takes to meet a Request.
type Plan struct {
	// DDL holds the statements that change tables or types. If there are any, the writer must flush before Apply,
	// and afterwards plan again for every Target that it had.
	DDL []string
	// CommitAfter is set if what DDL adds cannot be used until it is committed, as with a PostgreSQL enum's label.
	CommitAfter bool
}

// Open creates the registry if there is none. It must precede Plan, outside any transaction.
func (c *Catalog) Open(ctx context.Context) error { panic("unwritten") }

// Plan works out what a request takes, and changes nothing. If only a person can decide, the error has the SQL to run.
func (c *Catalog) Plan(ctx context.Context, request Request) (*Plan, error) { panic("unwritten") }

// Apply carries out the latest plan, and updates the registry. After a crash at any point, planning the same request
// again leads to the same table.
func (c *Catalog) Apply(ctx context.Context, plan *Plan) (*Target, error) { panic("unwritten") }

// Check finds the tables that a mirror would have to overwrite. It reads only the names of the given tables, needs no
// Open, and changes nothing.
func (c *Catalog) Check(ctx context.Context, tables []*change.Table) (fault.Problems, error) {
	panic("unwritten")
}
