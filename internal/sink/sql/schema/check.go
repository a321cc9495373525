package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
)

// Check finds the tables that a mirror would have to overwrite. It reads only the names of the given tables, needs no
// Open, and changes nothing.
func (c *Catalog) Check(ctx context.Context, tables []*change.Table) (fault.Problems, error) {
	registry, err := c.locate(ctx, tableName{Table: registryTable})
	if err != nil || !c.Mirror {
		return nil, err
	}
	var own []*entry
	if registry.exists {
		if own, err = c.entries(ctx, "pipeline = ?", c.Pipeline); err != nil {
			return nil, err
		}
	}
	var problems fault.Problems
	for _, source := range tables {
		found, err := c.locate(ctx, c.Dialect.mirrorName(source))
		if err != nil {
			return nil, err
		}
		name := source.String()
		if slices.ContainsFunc(own, func(e *entry) bool {
			return e.Source == name || e.Target == found.name || e.Pending != nil && e.Pending.State.Target == found.name
		}) {
			continue
		}
		switch err := c.refuseFilled(ctx, found, name); {
		case errors.Is(err, errFilled):
			problems = append(problems, fault.Problem{Property: sink.URLProperty, Message: err.Error()})
		case err != nil:
			return nil, err
		}
	}
	return problems, nil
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
