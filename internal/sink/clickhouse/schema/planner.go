package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/column"
)

// planner finds the steps that make a table ready for one Write.
type planner struct {
	*Catalog
	*row.Write
	options
	origin origin
	// keyAt has the indexes of the key's columns.
	keyAt []int

	// table is the source's as of the latest step, and matches has its column, or nil, for each of the Write's.
	table   *table
	matches []*storedColumn
}

func (c *Catalog) planner(write *row.Write) (*planner, error) {
	source := write.Table
	p := &planner{Catalog: c, Write: write, origin: origin{source.Database, source.Schema, source.Name, write.Topic}}
	p.options = c.Settings.tables[p.optionName()]
	if write.Op == change.Truncate {
		return p, nil
	}
	return p, p.chooseKey()
}

// optionName is the name by which options refer to the table. A tombstone's Source is only its topic.
func (p *planner) optionName() string {
	if p.origin.Schema == "" {
		return p.Source
	}
	return p.origin.Schema + "." + p.origin.Table
}

func (p *planner) indexOf(name string) int {
	return slices.IndexFunc(p.Table.Columns, func(c change.Column) bool { return c.Name == name })
}

// schemaless reports whether a type is only that of the latest value.
func (p *planner) schemaless() bool { return p.Table.Partial && p.Table.Engine == "" }

// keyOnly reports whether the Write shows no more of its table than the key.
func (p *planner) keyOnly() bool {
	return p.Op == change.Truncate || p.Op == change.Delete && len(p.Table.Key) > 0
}

func (p *planner) chooseKey() error {
	name := p.optionName()
	switch {
	case p.appendOnly && len(p.key) > 0:
		return fault.Operator.Errorf("table %s has both %s and %s; remove one", name, keyProperty+name, appendOnlyProperty+name)
	case p.appendOnly:
		return nil
	case len(p.key) == 0 && len(p.Table.Key) == 0:
		return fault.Operator.Errorf("table %s has no key, so ClickHouse cannot tell which row a change replaces; give it a primary key, "+
			"name unique NOT NULL columns in %s, or keep every change as a row with %s=true",
			name, keyProperty+name, appendOnlyProperty+name)
	case len(p.key) > 0 && len(p.Table.Key) > 0:
		return fault.Operator.Errorf("table %s has a key, and its deletes carry no other columns; remove %s", name, keyProperty+name)
	}
	p.keyAt = p.Table.Key
	for _, part := range p.key {
		index := p.indexOf(part)
		if index < 0 {
			return p.noSuchColumn(keyProperty+name, part)
		}
		if p.Table.Columns[index].Nullable && !p.schemaless() {
			return fault.Operator.Errorf("%s names column %s, which allows NULL, so that distinct rows would merge; "+
				"make it NOT NULL, name other columns, or set %s=true", keyProperty+name, part, appendOnlyProperty+name)
		}
		p.keyAt = with(p.keyAt, index)
	}
	for _, index := range p.keyAt {
		part := p.Table.Columns[index].Name
		if slices.Contains(p.excluded, part) {
			return fault.Operator.Errorf("column %s is part of the key of %s; remove it from %s", part, name, excludeProperty+name)
		}
		if chosen, _ := p.wanted(index); chosen.Nullable {
			return fault.Operator.Errorf("column %s is part of the key of %s, so %s must not allow NULL",
				part, name, typeProperty+name+"."+part)
		}
	}
	return nil
}

func (p *planner) noSuchColumn(property, name string) error {
	return fault.Operator.Errorf("%s names column %s, which table %s does not have; correct the property", property, name, p.Source)
}

// checkNamedColumns precedes each new column, which may be an excluded one under a new name.
func (p *planner) checkNamedColumns() error {
	if p.schemaless() {
		return nil
	}
	name := p.optionName()
	for _, excluded := range p.excluded {
		if p.indexOf(excluded) < 0 {
			return p.noSuchColumn(excludeProperty+name, excluded)
		}
	}
	for _, typed := range p.typedColumns(name) {
		if p.indexOf(typed) < 0 {
			return p.noSuchColumn(typeProperty+name+"."+typed, typed)
		}
	}
	return nil
}

// wanted returns the type for one of the Write's columns, and whether the user chose it.
func (p *planner) wanted(index int) (wanted column.Type, chosen bool) {
	if wanted, chosen = p.types[p.optionName()+"."+p.Table.Columns[index].Name]; chosen {
		return wanted, true
	}
	return p.ownType(index), false
}

func (p *planner) ownType(index int) column.Type {
	source := p.Table.Columns[index]
	source.Nullable = source.Nullable && !slices.Contains(p.keyAt, index) && !p.inStoredKey(index)
	return column.For(source)
}

// inStoredKey reports whether a column is in the table's key, where it cannot take NULL even if the source's key has changed.
func (p *planner) inStoredKey(index int) bool {
	return !p.appendOnly && p.matches != nil && p.matches[index] != nil && p.matches[index].sorts
}

// next returns nil once the table is ready.
func (p *planner) next(ctx context.Context) (*step, error) {
	if p.table = p.recall(); p.table == nil {
		return p.begin(ctx)
	}
	if err := p.readColumns(ctx, p.table); err != nil {
		return nil, err
	}
	for _, stage := range []func(context.Context) (*step, error){
		p.followSource, p.checkEngine, p.followColumns, p.followKey, p.followClauses, p.followExclusions,
		p.followNames, p.followHistory, p.followView,
	} {
		if next, err := stage(ctx); next != nil || err != nil {
			return next, err
		}
	}
	return nil, nil
}

// storedKey names the columns that hold the key.
func (p *planner) storedKey() (names []string) {
	for _, index := range p.keyAt {
		names = append(names, p.matches[index].name)
	}
	return names
}

func (p *planner) target() *Target {
	target := &Target{Name: p.qualify(p.table.name), AppendOnly: p.appendOnly, Columns: make([]Column, len(p.matches))}
	target.Renames = map[int]map[string]string{}
	if p.History && !p.looking {
		target.History = p.qualify(p.relative(p.table.label.Family, historyRole).name)
	}
	for index, stored := range p.matches {
		if stored != nil {
			target.Columns[index] = Column{stored.name, stored.of}
			if renames := p.renamedMembers(index); len(renames) > 0 {
				target.Renames[index] = renames
			}
		}
	}
	for _, stored := range p.table.columns {
		isKey := stored.sorts && !p.appendOnly
		if stored.label.Tag != "" || isKey {
			target.Stored = append(target.Stored, Column{stored.name, stored.of})
		}
		if isKey {
			target.StoredKey = append(target.StoredKey, Column{stored.name, stored.of})
		}
	}
	return target
}

// name is the quoted name of the table.
func (p *planner) name() string { return p.qualify(p.table.name) }

// followExclusions stops at a column that is excluded no longer, since the stored rows lack its values.
func (p *planner) followExclusions(context.Context) (*step, error) {
	l := p.table.label
	if p.keyOnly() || slices.Equal(l.Excluded, p.excluded) {
		return nil, nil
	}
	back := slices.DeleteFunc(missing(l.Excluded, p.excluded), func(name string) bool { return p.indexOf(name) < 0 })
	l.Excluded = p.excluded
	next := p.relabel(p.table, l)
	if len(back) > 0 && p.Op != change.Copy {
		return nil, stop(fmt.Sprintf("table %s lacks the values of %s, which %s no longer lists; list it again, or copy the table again. "+
			"To go on without them", p.name(), strings.Join(back, ", "), excludeProperty+p.optionName()), next.statements...)
	}
	return next, nil
}
