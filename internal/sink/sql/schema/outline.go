package schema

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
)

// sketch returns a planner whose plan is never applied, and the name that a write's table gets unless another has it.
func (c *Catalog) sketch(write *row.Write) (*planner, tableName) {
	p := c.planner(Request{Table: write.Table, Source: write.Source})
	if c.Mirror {
		return p, c.Dialect.mirrorName(write.Table)
	}
	return p, p.sinkName()
}

// Outline describes the table that a write would get in an empty database. It needs no Open, and changes nothing.
func (c *Catalog) Outline(ctx context.Context, write *row.Write) (sink.Outline, error) {
	p, name := c.sketch(write)
	outline := sink.Outline{Name: c.Dialect.qualify(name)}
	for index, source := range p.Table.Columns {
		own, err := p.ownType(ctx, index)
		if err != nil {
			return outline, err
		}
		outlined := sink.OutlinedColumn{Name: source.Name, Type: own.SQL, Default: own.SQL, Key: p.isKey(index)}
		if p.isChosen(index) {
			chosen, err := p.chosenType(ctx, index)
			if fault.ClassOf(err) == fault.Transient {
				return outline, err
			}
			if outlined.Type = chosen.SQL; err != nil {
				outlined.Type, outline.Problems = p.types[p.typeName(index)].String(), append(outline.Problems, p.typeProblem(index, err))
			}
		}
		outline.Columns = append(outline.Columns, outlined)
	}
	return outline, nil
}

func (p *planner) typeProblem(index int, cause error) fault.Problem {
	return fault.Problem{Property: sink.TypePrefix + p.typeName(index), Message: cause.Error()}
}

// CheckTypes finds the chosen types that cannot be had, or that a column which exists lacks. It needs no Open, and changes nothing.
func (c *Catalog) CheckTypes(ctx context.Context, writes []*row.Write) (problems fault.Problems, err error) {
	for _, write := range writes {
		p, name := c.sketch(write)
		for index := range p.Table.Columns {
			if !p.isChosen(index) {
				continue
			}
			if err := p.checkType(ctx, name, index); fault.ClassOf(err) == fault.Transient {
				return nil, err
			} else if err != nil {
				problems = append(problems, p.typeProblem(index, err))
			}
		}
	}
	return problems, nil
}

func (p *planner) checkType(ctx context.Context, name tableName, index int) error {
	source := p.Table.Columns[index].Name
	wanted, err := p.newColumn(ctx, index, source)
	if err != nil {
		return err
	}
	found, err := p.inspect(ctx, name)
	if err != nil {
		return err
	}
	existing := p.Dialect.find(found, source)
	if existing == nil && !p.Mirror && !p.Quote {
		existing = p.Dialect.find(found, strings.ToLower(source))
	}
	if existing == nil || p.Dialect.sameStorage(existing, wanted) {
		return nil
	}
	e := retyping(existing, wanted)
	return fmt.Errorf("%s is %s, but table %s has that column already, as %s; remove the property, or run: %s",
		sink.TypePrefix+p.typeName(index), wanted.SQL, p.Dialect.qualify(found.name), existing.SQL, script(p.Dialect.alter(found, found.name, e)...))
}

// UnusedTypes finds the chosen types that concern none of a pipeline's writes. A collection may come to have any column.
func (s *Settings) UnusedTypes(writes []*row.Write) (problems fault.Problems) {
	for _, name := range slices.Sorted(maps.Keys(s.types)) {
		if !slices.ContainsFunc(writes, func(write *row.Write) bool { return hasColumn(write, name) }) {
			problems = append(problems, fault.Problem{Property: sink.TypePrefix + name, Message: sink.TypePrefix + name +
				" names no column that the source captures; name it with its table and schema, as in public.users.country"})
		}
	}
	return problems
}

func hasColumn(write *row.Write, qualified string) bool {
	name, within := strings.CutPrefix(qualified, write.Source+".")
	return within && (write.Document != nil || slices.ContainsFunc(write.Table.Columns, func(c change.Column) bool { return c.Name == name }))
}
