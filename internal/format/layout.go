package format

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Layout says how the values of a schema lie in cells, which is the same whatever the format:
//
//   - A scalar takes one cell, in the form that plan.Type gives.
//   - A struct takes one that is present or null, followed by those of each field. All of a null struct's are null.
//   - An array or a map takes one, which holds a list (see change.AppendItem). A struct is one item there, whose
//     bytes are a list of its fields' cells.
type Layout struct {
	Schema *plan.Schema
	// Doubt, if set, says how the data departs from what the settings promise. It can be read all the same, which is
	// wise only if it is plain what it means.
	Doubt error
}

// Width returns the number of cells that a schema's values take.
func Width(schema *plan.Schema) int {
	width := 1
	for _, field := range schema.Fields {
		width += Width(field.Schema)
	}
	return width
}

// Node describes a value of the layout that is not null, and whose cells start at first.
func (l *Layout) Node(first plan.Column) plan.Node {
	cell := func(index int) plan.Expr { return plan.Column{Image: first.Image, Index: first.Index + index} }
	return plan.Node{Schema: l.Schema, Expr: present(l.Schema, cell, 0)}
}

// Constant returns the expression for a value that is not null, from its cells.
func Constant(schema *plan.Schema, cells []change.Value) plan.Expr {
	return present(schema, func(index int) plan.Expr { return plan.Const(cells[index]) }, 0)
}

func expression(schema *plan.Schema, cell func(int) plan.Expr, index int) plan.Expr {
	if schema.Type == plan.Struct && schema.Optional {
		return plan.Case{On: cell(index), Present: present(schema, cell, index)}
	}
	return present(schema, cell, index)
}

func present(schema *plan.Schema, cell func(int) plan.Expr, index int) plan.Expr {
	switch {
	case schema.Name == plan.UnknownName:
		return plan.Null
	case schema.Type == plan.Array:
		return plan.Each{Of: cell(index), Value: item(schema.Items)}
	case schema.Type == plan.Map:
		return plan.Each{Of: cell(index), Key: item(schema.Keys), Value: item(schema.Items)}
	case schema.Type != plan.Struct:
		return cell(index)
	}
	record := make(plan.Record, len(schema.Fields))
	index++
	for i, field := range schema.Fields {
		record[i] = expression(field.Schema, cell, index)
		index += Width(field.Schema)
	}
	return record
}

func item(schema *plan.Schema) plan.Expr { return expression(schema, itemCell, 0) }

func itemCell(index int) plan.Expr {
	if index == 0 {
		return plan.Item{}
	}
	return plan.Call{Of: plan.Item{}, Func: func(_ *plan.Env, item change.Value) change.Value {
		rest := item.Bytes()
		for range index {
			item, rest = change.CutItem(rest)
		}
		return item
	}}
}

// AppendItem adds the cells of one value to the list of an array or a map.
func (c *Cells) AppendItem(list []byte, cells []change.Value) []byte {
	if len(cells) == 1 || cells[0].State != change.Present {
		return change.AppendItem(list, cells[0])
	}
	fields := c.Scratch
	for _, cell := range cells[1:] {
		fields = change.AppendItem(fields, cell)
	}
	return change.AppendItem(list, c.Keep(fields))
}
