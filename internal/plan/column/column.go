// Package column plans how a table's column appears in a Debezium event, and how it is read back from one.
//
// A column's logical type and the Settings choose a form: a schema, and a conversion from the canonical value.
// Around that go the column's default, the user's rules, and the values that stand for a cell that is not known.
//
// Restore goes the other way, for the sinks that are databases. It also knows the forms that only Debezium's other
// connectors write.
package column

import (
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Value plans a column as a field of "before" or "after", for a cell in any state.
func (s *Settings) Value(table *change.Table, cell plan.Column) (plan.Node, error) {
	return planner{Settings: s, table: table, column: &table.Columns[cell.Index]}.value(cell)
}

// CopiedValue is Value for a row of a snapshot. A key has no such form, since a row must keep its partition.
func (s *Settings) CopiedValue(table *change.Table, cell plan.Column) (plan.Node, error) {
	return planner{Settings: s, table: table, column: &table.Columns[cell.Index], copied: true}.value(cell)
}

func (p planner) value(cell plan.Column) (plan.Node, error) {
	planned, err := p.field()
	if err == nil {
		planned.unchanged = p.placeholder(&planned.schema)
		err = p.applyRule(&planned)
	}
	if err != nil {
		return plan.Node{}, fmt.Errorf("column %s: %w", p.column.Name, err)
	}
	if p.isLargeObject() {
		planned.absent = planned.unchanged
	}
	return p.node(planned, cell), nil
}

// Key plans a column as a field of the record's key, to which no mask or other rule applies.
func (s *Settings) Key(table *change.Table, cell plan.Column) (plan.Node, error) {
	p := planner{Settings: s, table: table, column: &table.Columns[cell.Index]}
	planned, err := p.field()
	if err != nil {
		return plan.Node{}, fmt.Errorf("column %s: %w", p.column.Name, err)
	}
	planned.unchanged = p.refuseUnchanged("a key cannot hold a placeholder")
	return p.node(planned, cell), nil
}

// Content plans binary data that is not a column, such as a logical decoding message's content.
func (s *Settings) Content(cell plan.Column) plan.Node {
	content := s.binary()
	content.schema.Optional = true
	return plan.Node{Schema: &content.schema, Expr: content.of(cell)}
}

// planner plans one column.
type planner struct {
	*Settings
	table  *change.Table
	column *change.Column
	copied bool
}

// field is a form with what it shows for a cell in each state other than Present. Nil shows null.
type field struct {
	form
	null, unchanged, absent plan.Expr
	// altered is set if a rule or a converter changes the value, so that no sink may take the cell itself.
	altered bool
}

// ownField returns the column's form, which a converter may choose.
func (p planner) ownField() (field, error) {
	if shown, err := p.converted(); err != nil {
		return field{}, err
	} else if shown != nil {
		return field{form: *shown, altered: true}, nil
	}
	if p.table.FromMySQL() {
		if shown, found := p.mySQLForm(p.column.Type); found {
			return field{form: shown}, nil
		}
	}
	return field{form: p.form(p.column.Type)}, nil
}

func (p planner) field() (field, error) {
	planned, err := p.ownField()
	if err != nil {
		return field{}, err
	}
	planned.schema.Optional = planned.schema.Optional || p.column.Nullable
	planned.schema.Default = p.schemaDefault()
	switch {
	case p.column.Nullable:
	case planned.schema.Default != nil:
		planned.absent = planned.schema.Default
	case planned.zero != nil:
		planned.absent = planned.zero
	default:
		planned.absent = planned.of(plan.Const(zero(p.column.Type)))
	}
	return planned, nil
}

// schemaDefault returns the column's default in its form. There is none for a struct, nor if the form cannot carry it.
func (p planner) schemaDefault() plan.Expr {
	strict := *p.Settings
	strict.OnFailure = "fail"
	p.Settings, p.copied = &strict, false
	shown, err := p.ownField()
	if err != nil || p.column.Default.State != change.Present || shown.schema.Type >= plan.Array {
		return nil
	}
	value, carried := plan.Constant(shown.of(plan.Const(p.column.Default)))
	if !carried || value.State != change.Present {
		return nil
	}
	return plan.Const(value)
}

func (p planner) node(planned field, cell plan.Column) plan.Node {
	expr := p.shown(planned, cell)
	if !planned.altered {
		expr = plan.Native{Shown: expr, Table: p.table, Cell: cell}
	}
	return plan.Node{Schema: &planned.schema, Expr: expr}
}

// shown joins the branches, leaving out those for states that the cell cannot be in.
func (p planner) shown(planned field, cell plan.Column) plan.Expr {
	choice := planned.choice(cell)
	choice.Null = planned.null
	if cell.Image == plan.Before || p.table.Partial {
		choice.Absent = planned.absent
	}
	if mayBeUnchanged(p.column.Type) {
		choice.Unchanged = planned.unchanged
	}
	if choice.Null == nil && choice.Absent == nil && choice.Unchanged == nil {
		return planned.of(cell)
	}
	return choice
}
