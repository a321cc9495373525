package kafka

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
	events "github.com/rowtide/rowtide/internal/plan/envelope"
)

var opCodes = [...]string{change.Read: "r", change.Create: "c", change.Update: "u", change.Delete: "d", change.Truncate: "t"}

// Envelope locates the fields of a Debezium event that decide its variant.
type Envelope struct {
	op, before, after field
	// snapshot is that of the source block.
	snapshot field
	// ofDocument is set for MongoDB's, in which an update may lack its document.
	ofDocument bool
}

// field is one of an envelope's. The zero field is one that it lacks.
type field struct {
	schema      *plan.Schema
	index, cell int
}

// fieldsOf returns those of a struct that starts at a cell.
func fieldsOf(schema *plan.Schema, start int) map[string]field {
	fields, cell := map[string]field{}, start+1
	for index, each := range schema.Fields {
		fields[each.Name] = field{each.Schema, index, cell}
		cell += format.Width(each.Schema)
	}
	return fields
}

// EnvelopeOf returns nil for any other value, such as a flattened row whose columns happen to have these names.
func EnvelopeOf(schema *plan.Schema) *Envelope {
	if events.LikenessOf(schema) != events.ChangeEvent {
		return nil
	}
	fields := fieldsOf(schema, 0)
	e := &Envelope{op: fields["op"], before: fields["before"], after: fields["after"]}
	if source := fields["source"]; events.HasParts(source.schema) {
		block := fieldsOf(source.schema, source.cell)
		e.snapshot, e.ofDocument = block["snapshot"], !events.HasParts(e.after.schema) && block["collection"].schema != nil
	}
	return e
}

// Operation reports false for an event that makes no sense.
func (e *Envelope) Operation(cells []change.Value) (change.Op, bool) {
	op, _, err := e.operation(cells)
	return op, err == nil
}

// OfDocument reports whether the events are MongoDB's, whose before and after are JSON text.
func (e *Envelope) OfDocument() bool { return e.ofDocument }

func (f field) present(cells []change.Value) bool {
	return f.schema != nil && cells[f.cell].State == change.Present
}

func (e *Envelope) operation(cells []change.Value) (op change.Op, hasBefore bool, err error) {
	code := cells[e.op.cell].Bytes()
	index := slices.IndexFunc(opCodes[:], func(known string) bool { return known == string(code) })
	if index < 0 {
		return 0, false, fault.BadRecord.Errorf("its op is %.20q, and none of c, r, u, d and t", code)
	}
	if op = change.Op(index); hasAfter(op) && !e.after.present(cells) && (op != change.Update || !e.ofDocument) {
		return 0, false, fault.BadRecord.Errorf("its op is %q, but it has no row in after", code)
	}
	return op, e.before.present(cells), nil
}

func (e *Envelope) backfilled(cells []change.Value) bool {
	return e.snapshot.present(cells) && string(cells[e.snapshot.cell].Bytes()) == "incremental"
}

func hasAfter(op change.Op) bool { return op != change.Delete && op != change.Truncate }

// specialize turns what the variant says about an envelope into constants.
func (e *Envelope) specialize(value plan.Node, variant plan.Variant) plan.Node {
	record, _ := value.Expr.(plan.Record)
	record = slices.Clone(record)
	record[e.op.index] = plan.Text(opCodes[variant.Op])
	e.before.settle(record, variant.HasBefore)
	e.after.settle(record, hasAfter(variant.Op))
	return plan.Node{Schema: value.Schema, Expr: record}
}

func (f field) settle(record plan.Record, present bool) {
	if f.schema == nil {
		return
	}
	if choice, optional := record[f.index].(plan.Case); optional {
		record[f.index] = choice.Present
	}
	if !present {
		record[f.index] = plan.Null
	}
}
