package schema

import (
	"context"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/column"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// Look is Open for a session that changes no table. It finds a source's table whichever pipeline writes that.
func (c *Catalog) Look(ctx context.Context) error {
	c.looking = true
	return c.readAll(ctx)
}

// Find returns a Write's table as it is now, and the indexes of the columns that the table should have but lacks. If there
// is no table, the Target has only its Name and Skip. A fault.BadRecord says why it need not hold the source's rows.
func (c *Catalog) Find(ctx context.Context, write *row.Write) (target *Target, lacking []int, err error) {
	p, err := c.planner(write)
	if err != nil {
		return nil, nil, fault.BadRecord.Errorf("%w", err)
	}
	if p.appendOnly {
		return nil, nil, fault.BadRecord.Errorf("%s keeps every change as a row", appendOnlyProperty+p.optionName())
	}
	if known := p.recall(); known != nil {
		err = c.reread(ctx, known.name)
	} else {
		err = c.readAll(ctx)
	}
	if p.table = p.recall(); err != nil || p.table == nil {
		return &Target{Name: c.qualify(tableName(p.origin)), Skip: true}, nil, err
	}
	if err := c.readColumns(ctx, p.table); err != nil {
		return nil, nil, err
	}
	p.match()
	for index, stored := range p.matches {
		if stored == nil && p.stores(index) {
			lacking = append(lacking, index)
		}
	}
	if err := p.checkComparable(); err != nil {
		return nil, nil, err
	}
	return p.target(), lacking, nil
}

func (p *planner) checkComparable() error {
	for index, stored := range p.matches {
		if stored == nil {
			continue
		}
		if err := p.checkTakes(stored, index); err != nil {
			return fault.BadRecord.Errorf("%w", err)
		}
	}
	sorted, lost := p.table.sortColumns(), func(index int) bool { return p.matches[index] == nil }
	switch {
	case !replacingEngine.MatchString(p.table.engineFull):
		return fault.BadRecord.Errorf("no row of table %s replaces another", p.name())
	case strings.Contains(p.table.engineFull, " TTL "):
		return fault.BadRecord.Errorf("table %s has a TTL, by which it drops rows that the source keeps", p.name())
	case slices.ContainsFunc(p.keyAt, lost) || len(sorted) != len(p.keyAt) || len(missing(sorted, p.storedKey())) > 0:
		return fault.BadRecord.Errorf("table %s is sorted by (%s), which is not the key of %s", p.name(), strings.Join(sorted, ", "), p.Source)
	default:
		return nil
	}
}

var nearestKinds = map[column.Base]change.Kind{
	column.String: change.Text, column.Bool: change.Boolean, column.Int: change.Int64, column.UInt: change.Int64,
	column.Float: change.Float64, column.Decimal: change.Decimal, column.UUID: change.UUID,
	column.DateTime: change.ZonedTimestamp, column.DateTime64: change.ZonedTimestamp,
}

// Existing finds the table that a Write leads to, and changes nothing.
func (c *Catalog) Existing(ctx context.Context, write *row.Write) (target document.Target, err error) {
	named := *write
	named.Op = change.Truncate
	p, err := c.planner(&named)
	if err != nil {
		return target, err
	}
	name := vacant(tableName(p.origin), p.family(), func(name string) bool { return p.taken(name) && p.tables[name].label.Role != "" })
	if own := p.recall(); own != nil {
		name = own.name
	}
	target = document.Target{Name: c.qualify(name), Exists: c.taken(name), Excluded: p.excluded}
	if !target.Exists {
		return target, nil
	}
	if err := c.readColumns(ctx, c.tables[name]); err != nil {
		return target, err
	}
	for _, stored := range c.tables[name].columns {
		if kind, known := nearestKinds[stored.of.Base]; known && stored.unwritable == nil && stored.of.Nullable && stored.defaultKind == "" {
			target.Columns = append(target.Columns, change.Column{Name: stored.name, Type: change.Type{Kind: kind}})
		}
	}
	return target, nil
}
