// Package schema makes a SQL database's tables ready for the rows that a sink is about to write.
//
// It works in one of two ways. For the JDBC sink, the record decides: a missing table or column is created as Debezium
// would create it, and nothing else is ever changed. A mirror keeps the source's names and types, and follows their
// changes by comparing each structure with the last, which it keeps in a registry in the target database.
//
// Plan only reads, so that the writer can flush before Apply runs any DDL. In PostgreSQL and SQLite, DDL and registry
// commit with the rows. In MySQL DDL commits by itself, so a plan there is one statement, and each kind is safe to
// interrupt: a new table that the registry missed is empty, and is adopted; and before an ALTER TABLE the registry
// stores both states with the table's fingerprint, which later tells which one holds.
//
// DDL may thus outlive the rows before it, and the source then sends those again in their old structure. A mirror
// remembers each former name and type, and maps such rows onto the table as it is now.
package schema

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// Conn runs SQL on the sink's connection, inside its transaction if one is open. Arguments are marked $1, $2 in
// PostgreSQL and ? elsewhere. Its errors carry a fault.Class.
type Conn interface {
	// Exec runs one statement.
	Exec(ctx context.Context, statement string, arguments ...string) error
	// Query returns all rows as text. No value is NULL, and in PostgreSQL each is of type text.
	Query(ctx context.Context, query string, arguments ...string) ([][]string, error)
}

// A Looker is a Conn with a quicker way to read the database's own catalog.
type Looker interface {
	// Look is Query for several constant queries that take the same arguments. It returns the rows of each.
	Look(ctx context.Context, queries []string, arguments ...string) ([][][]string, error)
}

// Catalog plans and makes the changes to one database's tables, for one session of one pipeline.
type Catalog struct {
	Settings
	Dialect Dialect
	Conn    Conn
	// Pipeline is the name under which the registry remembers tables.
	Pipeline string
	// Checkpoint is the one that was last committed. Until it moves, old structures are taken for a replay.
	Checkpoint change.Checkpoint
	// Literal spells a present value as a SQL constant that stores in a column just what the writer would.
	Literal func(value change.Value, from change.Type, to Column) (string, error)
	// Converts reports whether the writer can store the values of a type in a column.
	Converts func(from change.Type, to Column) bool

	// drops names the columns that went missing during this session, which no replay can bring back.
	drops []string
	// renames lists the entries whose tables this catalog has renamed, which is therefore not what a replay finds done.
	renames []string
	// unregistered is set for a surveyor of a database that has no registry.
	unregistered bool
}

// Request asks for a table that can take the rows of a row.Write.
type Request struct {
	Table  *change.Table
	Source string
	Op     change.Op
	// DeferKey asks that a new PostgreSQL table be left without its primary key. See Catalog.AddKeys.
	DeferKey bool
	// UpdateOnly says that no row will be inserted, so that the rows may lack a required column.
	UpdateOnly bool
	// Indexed asks a mirror for an index on some of the columns.
	Indexed []int
	// Settled is set if the rows before the request can be committed, so that DDL does not have them sent again.
	Settled bool
}

// removes reports whether the request only takes rows away, and so may describe a part of its table.
func (r Request) removes() bool { return r.Op == change.Delete || r.Op == change.Truncate }

// Plan is what it takes to meet a Request.
type Plan struct {
	// DDL holds the statements that change tables or types. If there are any, the writer must flush before Apply,
	// and afterwards plan again for every Target that it had.
	DDL []string
	// CommitAfter is set if what DDL adds cannot be used until it is committed, as with a PostgreSQL enum's label.
	CommitAfter bool

	request Request
	// table is the target before DDL, and name its name afterwards.
	table *table
	name  tableName
	// columns names the target of each of the request's columns. A name is empty for one that is skipped.
	columns     []string
	creates     bool
	deferredKey []string
	// entry is nil if the registry stays as it is. Its state was before, when the plan was begun.
	entry  *entry
	before state
}

// Plan works out what a request takes, and changes nothing. If only a person can decide, the error has the SQL to run.
func (c *Catalog) Plan(ctx context.Context, request Request) (*Plan, error) {
	p := c.planner(request)
	if !c.Mirror {
		return p.plan, p.planSink(ctx)
	}
	if err := p.planMirror(ctx); err != nil {
		return p.plan, err
	}
	return p.plan, p.planIndex(ctx)
}

// Apply carries out the latest plan, and updates the registry. After a crash at any point, planning the same request
// again leads to the same table.
func (c *Catalog) Apply(ctx context.Context, plan *Plan) (*Target, error) {
	result, err := c.run(ctx, plan)
	if err != nil {
		return nil, err
	}
	target := c.target(plan, result)
	if !result.exists {
		return target, nil
	}
	target.SharedWith, err = c.register(ctx, plan, result)
	return target, err
}

func (c *Catalog) run(ctx context.Context, plan *Plan) (*table, error) {
	if len(plan.DDL) == 0 {
		return plan.table, nil
	}
	if c.Mirror && c.Dialect.IsMySQL() && !plan.creates && plan.entry != nil && plan.entry.stored != "" {
		if err := c.announce(ctx, plan); err != nil {
			return nil, err
		}
	}
	for _, statement := range plan.DDL {
		if err := c.Conn.Exec(ctx, statement); err != nil {
			return nil, fmt.Errorf("%s: %w", statement, err)
		}
	}
	return c.inspect(ctx, plan.name)
}

// register records a plan's outcome, and returns the other sources that write to its table.
func (c *Catalog) register(ctx context.Context, plan *Plan, result *table) ([]string, error) {
	writers, err := c.writersOf(ctx, result.name)
	if err != nil {
		return nil, err
	}
	var others []string
	for _, writer := range writers {
		switch {
		case plan.entry != nil && writer.id == plan.entry.id:
		case plan.creates || plan.name != plan.table.name:
			// The table that it wrote to is gone.
			writer.Target, writer.Pending = tableName{}, nil
			if err := c.save(ctx, writer); err != nil {
				return nil, err
			}
		case !c.Mirror && writer.Source != plan.request.Source:
			others = append(others, writer.Source)
		}
	}
	if plan.entry == nil {
		return slices.Compact(others), nil
	}
	plan.entry.Target = result.name
	if c.Mirror {
		c.observe(plan, result)
	}
	return slices.Compact(others), c.save(ctx, plan.entry)
}

func (c *Catalog) target(plan *Plan, result *table) *Target {
	d := c.Dialect
	target := &Target{
		Name: d.qualify(result.name), Key: d.quoteAll(result.key), References: result.references, ReferencedBy: result.referencedBy,
		Missing: !result.exists, Created: plan.creates, stored: result,
	}
	for _, name := range plan.columns {
		column := Column{Skip: true}
		if found := d.find(result, name); found != nil {
			column = found.Column
		}
		target.Columns = append(target.Columns, column)
	}
	for _, index := range result.unique {
		target.Unique = append(target.Unique, d.quoteAll(index))
	}
	if len(plan.deferredKey) > 0 {
		target.Key = d.quoteAll(plan.deferredKey)
	}
	return target
}

// AddKeys adds the primary keys that Request.DeferKey left out.
func (c *Catalog) AddKeys(ctx context.Context) error {
	if c.Dialect != PostgreSQL {
		return nil
	}
	entries, err := c.entries(ctx, "pipeline = ? AND state LIKE ?", c.Pipeline, `%"deferredKey":%`)
	if err != nil {
		return err
	}
	for _, e := range entries {
		found, err := c.settle(ctx, e)
		if err != nil {
			return err
		}
		if found.exists && len(found.key) == 0 && len(e.DeferredKey) > 0 {
			if err := c.Conn.Exec(ctx, c.Dialect.addKey(found.name, e.DeferredKey)); err != nil {
				return fmt.Errorf("add the key of table %s: %w", c.Dialect.qualify(found.name), err)
			}
		}
		e.DeferredKey = nil
		if err := c.save(ctx, e); err != nil {
			return err
		}
	}
	return nil
}
