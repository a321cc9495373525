package schema

import (
	"context"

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
