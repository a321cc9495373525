package schema

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/document"
)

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
