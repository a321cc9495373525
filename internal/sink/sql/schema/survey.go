package schema

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// Surveyor returns a catalog that finds where a source table's rows are, whichever pipeline wrote them. It needs no Open.
func (c *Catalog) Surveyor(ctx context.Context, source string) (*Catalog, error) {
	surveyor := *c
	registry, err := c.locate(ctx, tableName{Table: registryTable})
	if err != nil {
		return nil, err
	}
	surveyor.unregistered = !registry.exists
	entries, err := surveyor.entries(ctx, "source = ? AND target <> ?", source, c.Dialect.place(tableName{}))
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e *entry) bool { return e.pipeline == c.Pipeline }) {
		surveyor.Pipeline = entries[0].pipeline
	}
	return &surveyor, err
}

// Survey returns the table that a request leads to as it is, and changes nothing. A column that it lacks has no Name.
func (c *Catalog) Survey(ctx context.Context, request Request) (*Target, error) {
	request.Op = change.Truncate // It is the one that asks nothing of the table.
	p := c.planner(request)
	find := p.planSink
	if c.Mirror {
		find = p.findMirror
	}
	if err := find(ctx); err != nil {
		return nil, err
	}
	writers, err := c.writersOf(ctx, p.plan.table.name)
	if slices.ContainsFunc(writers, func(e *entry) bool { return e.pipeline != writers[0].pipeline }) {
		return nil, fault.BadRecord.Errorf("several pipelines have written to table %s, so no one source accounts for its rows; "+
			"if some are gone, delete their rows from %s", p.name(), registryTable)
	}
	return c.target(p.plan, p.plan.table), err
}

func (p *planner) findMirror(ctx context.Context) error {
	known, err := p.recall(ctx)
	if err != nil {
		return err
	}
	if known == nil || known.Target == (tableName{}) {
		known = &entry{state: state{Target: p.Dialect.mirrorName(p.Table)}}
	}
	if p.plan.table, err = p.settle(ctx, known); err != nil {
		return err
	}
	return (&follower{planner: p, entry: known, table: p.plan.table}).mapOnly()
}

// Existing finds the table that a write leads to. It reads only the name of the write's table, and changes nothing.
func (c *Catalog) Existing(ctx context.Context, write *row.Write) (document.Target, error) {
	named := *write.Table
	named.Columns, named.Key = nil, nil
	plan, err := c.Plan(ctx, Request{Table: &named, Source: write.Source, Op: change.Truncate})
	if err != nil {
		return document.Target{}, err
	}
	target := document.Target{Name: c.Dialect.qualify(plan.name), Exists: plan.table.exists, Fixed: !c.Mirror && !c.Evolve}
	for _, each := range plan.table.columns {
		found := change.Column{Name: each.name, Type: each.Type}
		if each.SQL == c.Dialect.plainType(change.Boolean) {
			found.Type.Kind = change.Boolean
		}
		if each.Nullable && !each.HasDefault && !each.Skip {
			target.Columns = append(target.Columns, found)
		}
	}
	return target, nil
}

// HasForeignKeys reports whether any table of the database has one. Which tables a pipeline will write is not known in advance.
func (c *Catalog) HasForeignKeys(ctx context.Context) (bool, error) {
	return c.yields(ctx, c.Dialect.queries().anyLink)
}

// HasRows reports whether any table that the pipeline has written to is filled.
func (c *Catalog) HasRows(ctx context.Context) (bool, error) {
	entries, err := c.entries(ctx, "pipeline = ?", c.Pipeline)
	for _, e := range entries {
		found, err := c.settle(ctx, e)
		if err != nil {
			return false, err
		}
		if filled, err := c.filled(ctx, found); filled || err != nil {
			return filled, err
		}
	}
	return false, err
}
