package schema

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// planSink plans for the JDBC sink, which only ever adds.
func (p *planner) planSink(ctx context.Context) error {
	found, err := p.inspect(ctx, p.sinkName())
	if err != nil {
		return err
	}
	p.plan.table, p.plan.name = found, found.name
	if err := p.nameColumns(); err != nil {
		return err
	}
	if p.removes() {
		return p.refuseMissingKey()
	}
	if err := p.enter(ctx); err != nil {
		return err
	}
	if !found.exists {
		return p.createAsDebezium(ctx)
	}
	if !p.UpdateOnly && (!p.Table.Partial || p.Op != change.Update) {
		if err := p.refuseUnfed(found); err != nil {
			return err
		}
	}
	return p.addAsDebezium(ctx)
}

func (p *planner) sinkName() tableName {
	name := tableName{p.spellTable(p.Table.Schema), p.spellTable(p.Table.Name)}
	if p.Dialect == SQLite {
		return name.flatten()
	}
	return name
}

// spellTable folds a name as PostgreSQL folds one that is not quoted. The other dialects never do.
func (p *planner) spellTable(name string) string {
	if p.Dialect != PostgreSQL {
		return name
	}
	if !p.Quote {
		name = lowerASCII(name)
	}
	return p.Dialect.clip(name, 0)
}

// nameColumns prefers a column that exists to the name that a new one would get.
func (p *planner) nameColumns() error {
	for i, source := range p.Table.Columns {
		name := source.Name
		if !p.Quote {
			name = strings.ToLower(name)
		}
		if p.Dialect == PostgreSQL {
			name = p.Dialect.clip(name, 0)
		}
		candidates := []string{source.Name, name}
		if !p.Quote {
			candidates = append(candidates, lowerASCII(source.Name))
		}
		var found *column
		for _, candidate := range candidates {
			found = cmp.Or(found, p.Dialect.find(p.plan.table, candidate))
		}
		switch {
		case found != nil:
			name = found.name
		case source.Type.Kind == change.Unknown:
			continue
		}
		same := func(other string) bool { return p.Dialect.fold(other) == p.Dialect.fold(name) }
		if other := slices.IndexFunc(p.plan.columns[:i], same); other >= 0 {
			return fault.Operator.Errorf("fields %s and %s of %s would share column %s of table %s; rename one, or add it to "+
				"field.exclude.list", p.Table.Columns[other].Name, source.Name, p.Source, p.Dialect.Quote(name), p.name())
		}
		p.plan.columns[i] = name
	}
	return nil
}

// refuseMissingKey stops a delete that could not find its row.
func (p *planner) refuseMissingKey() error {
	for _, index := range p.Table.Key {
		if p.plan.table.exists && p.Op == change.Delete && p.Dialect.find(p.plan.table, p.plan.columns[index]) == nil {
			return fault.Operator.Errorf("table %s has no column for %s, which is part of the key of %s; add it, or rename the "+
				"column that holds its values", p.name(), p.Table.Columns[index].Name, p.Source)
		}
	}
	return nil
}

// enter notes that the source writes to the table, so that a truncate by another source knows.
func (p *planner) enter(ctx context.Context) error {
	id := digest(p.Pipeline, p.Source, p.name())
	entries, err := p.entries(ctx, "id = ?", id)
	p.plan.entry = &entry{id: id, pipeline: p.Pipeline, state: state{Source: p.Source}}
	if len(entries) > 0 {
		p.plan.entry = entries[0]
	}
	return err
}

func (p *planner) createAsDebezium(ctx context.Context) error {
	order := slices.Clone(p.Table.Key)
	for index := range p.Table.Columns {
		if !p.isKey(index) {
			order = append(order, index)
		}
	}
	columns, err := p.debeziumColumns(ctx, order)
	if err != nil {
		return err
	}
	p.DeferKey = p.DeferKey && p.Create
	if err := p.create(ctx, columns); err != nil || p.Create {
		return err
	}
	return stop(fmt.Sprintf("table %s does not exist, and schema.evolution is none", p.name()), p.plan.DDL...)
}

func (p *planner) addAsDebezium(ctx context.Context) error {
	var absent []int
	for index, name := range p.plan.columns {
		if p.Dialect.find(p.plan.table, name) == nil {
			absent = append(absent, index)
		}
	}
	columns, err := p.debeziumColumns(ctx, absent)
	if err != nil || len(columns) == 0 {
		return err
	}
	var cause string
	var edits []edit
	for _, added := range columns {
		if added.required() {
			added.Nullable = true
			cause = fmt.Sprintf("table %s lacks column %s, which %s requires but gives no default for the existing rows",
				p.name(), added.Name, p.Source)
		}
		edits = append(edits, edit{to: added})
	}
	if !p.Evolve {
		cause = fmt.Sprintf("table %s lacks column %s of %s, and schema.evolution is none", p.name(), columns[0].Name, p.Source)
	}
	p.plan.DDL = append(p.plan.DDL, p.Dialect.alter(p.plan.table, p.plan.name, edits...)...)
	if cause != "" {
		return stop(cause, p.plan.DDL...)
	}
	return nil
}

// debeziumColumns defines the targets of some of the request's columns, except those that are skipped.
func (p *planner) debeziumColumns(ctx context.Context, indexes []int) ([]*column, error) {
	var columns []*column
	for _, index := range indexes {
		if p.plan.columns[index] == "" {
			continue
		}
		defined, err := p.newColumn(ctx, index, p.plan.columns[index])
		if err != nil {
			return nil, err
		}
		columns = append(columns, defined)

		source := &p.Table.Columns[index]
		switch {
		case source.Default.State != change.Present:
		case p.Dialect.IsMySQL() && defined.large(), p.serial(index):
			defined.HasDefault = true // The database's own: empty, or the next number.
		default:
			// A default that the column cannot hold, such as the year 1970 in MySQL's timestamp, stands for an
			// expression at the source. Every row brings its own value.
			_ = p.setDefault(defined, source.Default, source.Type)
		}
	}
	return columns, nil
}
