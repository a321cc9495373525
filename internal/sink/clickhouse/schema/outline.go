package schema

import (
	"slices"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
)

// Outline describes the table that a write would get in an empty database. It needs no connection, and lists the columns
// even beside an error.
func (c *Catalog) Outline(write *row.Write) (sink.Outline, error) {
	p, keyErr := c.planner(write)
	p.table = &table{name: tableName(p.origin)}
	outline := sink.Outline{Name: p.name()}
	for index, source := range p.Table.Columns {
		if !p.stores(index) {
			continue
		}
		if _, err := p.newColumn(index); err != nil {
			property := typeProperty + p.optionName() + "." + source.Name
			outline.Problems = append(outline.Problems, fault.Problem{Property: property, Message: err.Error()})
		}
		wanted, _ := p.wanted(index)
		outline.Columns = append(outline.Columns, sink.OutlinedColumn{
			Name: source.Name, Type: wanted.String(), Default: p.ownType(index).String(), Key: slices.Contains(p.keyAt, index),
		})
	}
	return outline, keyErr
}
