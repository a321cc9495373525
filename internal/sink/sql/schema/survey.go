package schema

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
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
