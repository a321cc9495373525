// Package schema makes ClickHouse tables for a source's, and follows their changes.
//
// It keeps no registry. What is known about a table or a column is a label in its own comment, so it changes in the
// same statement as the thing itself and cannot be lost apart from it.
//
// DDL is no part of any transaction. So each step is worked out from nothing but the server's state and the structure
// at hand, and steps are taken until none is left. A process that is killed between two leaves a state from which the
// next finds the same way on. No step discards a value.
//
// DDL outlives the rows before it, which the source then sends again in their old structure. So a change is stamped
// with the checkpoint that was the last. In a session that starts from there, a structure that would undo the change is
// only mapped onto the table, until the stream has reached the change. Should a replay go unrecognised, the change is
// undone and then made again, and the table still ends up right.
package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/column"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// Catalog makes and changes one database's tables, for one session of one pipeline.
type Catalog struct {
	*Settings
	Conn               *server.Conn
	Database, Pipeline string
	// Checkpoint is the one that was last committed. The writer keeps it current, from before the first Prepare.
	Checkpoint change.Checkpoint
	// Within, if set, is sink.Positions.Within.
	Within func(checkpoint change.Checkpoint, topic string) string
	// Rules are those by which the writer converts values. They apply to what older rows get in a new column.
	Rules column.Rules
	// Altered, if set, is told of each column in which the Rules changed that value.
	Altered func(column string)
	// Flush stores all pending rows. It is called before a change that outdates the Targets of an existing table.
	Flush func(context.Context) error
	// Confirm, if set, fails if a later writer has begun. It precedes each change to a table.
	Confirm func(context.Context) error

	tables map[string]*table
	index  map[address][]string
	// start is the session's first checkpoint. Reached has the tables and columns whose last change the
	// stream has come to.
	start   *change.Checkpoint
	reached map[string]bool
	looking bool
}

// Open creates the database if there is none, and reads which tables it has.
func (c *Catalog) Open(ctx context.Context) error {
	exists, err := c.databaseExists(ctx)
	if err != nil {
		return err
	}
	if !exists {
		if err := c.Conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+server.Quote(c.Database)+c.OnCluster()); err != nil {
			return fmt.Errorf("create database %s: %w", c.Database, err)
		}
	}
	return c.readAll(ctx)
}

func (c *Catalog) databaseExists(ctx context.Context) (bool, error) {
	rows, err := c.Conn.Strings(ctx, "SELECT name FROM system.databases WHERE name = "+server.Literal(c.Database))
	return len(rows) > 0, err
}

// errSkip says that a Write has nothing to do.
var errSkip = errors.New("nothing to write")

// Prepare makes a table ready for a Write. Writes must be prepared in the order of the stream.
func (c *Catalog) Prepare(ctx context.Context, write *row.Write) (*Target, error) {
	if c.start == nil {
		c.start = new(c.Checkpoint)
	}
	p, err := c.planner(write)
	if err != nil {
		return nil, err
	}
	for last := ""; ; {
		next, err := p.next(ctx)
		switch {
		case errors.Is(err, errSkip):
			return &Target{Skip: true}, nil
		case err != nil:
			return nil, err
		case next == nil:
			return p.target(), nil
		case next.statements[0] == last:
			return nil, fault.Transient.Errorf("the server does not show the effect of: %s", last)
		}
		if err := c.take(ctx, next); err != nil {
			return nil, fmt.Errorf("prepare a table for %s: %w", write.Source, err)
		}
		last = next.statements[0]
	}
}

func (c *Catalog) take(ctx context.Context, next *step) error {
	if next.outdates {
		if err := c.Flush(ctx); err != nil {
			return err
		}
	}
	for _, statement := range next.statements {
		if c.Confirm != nil {
			if err := c.Confirm(ctx); err != nil {
				return err
			}
		}
		if err := c.Conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	for _, name := range next.tables {
		if err := c.reread(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) stamp() string { return strings.Join(p.stamps(p.Checkpoint), " ") }

// stamps has one for the checkpoint, and one for its place in the topic, which stays when the topic passes to another share.
func (p *planner) stamps(checkpoint change.Checkpoint) []string {
	stamps := []string{longDigest(string(checkpoint))}
	if p.Within != nil && p.Topic != "" {
		stamps = append(stamps, longDigest(p.Within(checkpoint, p.Topic)))
	}
	return stamps
}

// replaying reports whether the stream may be short of the change that left a stamp on something.
func (p *planner) replaying(thing, stamp string) bool {
	return !p.reached[thing] && p.startedAt(stamp)
}

// startedAt reports whether a stamp is from where the session began.
func (p *planner) startedAt(stamp string) bool {
	return stamp != "" && p.start != nil &&
		slices.ContainsFunc(p.stamps(*p.start), func(own string) bool { return strings.Contains(stamp, own) })
}
