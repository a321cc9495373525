package kafka

import (
	"fmt"
	"runtime"
	"sync"
	"weak"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// form is what the records of one topic with the same layouts have in common.
type form struct {
	layouts
	table *change.Table
	// envelope is nil if the value is not one.
	envelope *Envelope
	// truncates is set if a header says so.
	truncates bool
	// refusal, if set, makes each such record a bad one.
	refusal error
}

func (s *Source) newForm(topic string, found layouts) *form {
	f := &form{layouts: found, table: &change.Table{Name: topic, Topic: topic, Tombstones: found.value == nil}}
	shape := plan.Shape{Topic: plan.Text(topic)}
	cell := plan.Column{Image: plan.After}
	shape.Key, shape.Value = place(found.key, &cell), place(found.value, &cell)
	cell = plan.Column{Image: plan.Origin}
	for _, header := range *found.headers {
		shape.Headers = append(shape.Headers, plan.Member{Name: string(header.name), Node: place(header.layout, &cell)})
		f.truncates = f.truncates || string(header.name) == plan.EventHeader
	}
	if found.value != nil {
		switch f.envelope = EnvelopeOf(found.value.Schema); {
		case f.envelope != nil:
		case s.settings.EnvelopesOnly:
			f.refusal = fault.BadRecord.Errorf("it is not a Debezium envelope, which has the fields op, before and after")
		case found.value.Doubt != nil:
			f.refusal = fault.BadRecord.Errorf("%w", found.value.Doubt)
		}
	}
	s.shapes.add(f.table, template{shape, f.envelope})
	return f
}

// place returns the node for a part whose cells start at next, and moves that past them.
func place(layout *format.Layout, next *plan.Column) plan.Node {
	if layout == nil {
		return plan.Node{}
	}
	node := layout.Node(*next)
	next.Index += format.Width(layout.Schema)
	return node
}

// operation says what a record does, given the cells of its value.
func (f *form) operation(value []change.Value) (op change.Op, hasBefore bool, err error) {
	switch {
	case f.truncates:
		return change.Truncate, false, nil
	case f.value == nil:
		return change.Delete, false, nil
	case f.envelope != nil:
		return f.envelope.operation(value)
	default:
		return change.Create, false, f.refusal
	}
}

// template is the shape of all of a table's variants.
type template struct {
	shape    plan.Shape
	envelope *Envelope
}

// shapes hands templates from the decoders to the planner. It keeps each for as long as anything refers to its table.
type shapes struct {
	templates sync.Map // From weak.Pointer[change.Table] to template.
}

func (s *shapes) add(table *change.Table, t template) {
	key := weak.Make(table)
	s.templates.Store(key, t)
	runtime.AddCleanup(table, func(key weak.Pointer[change.Table]) { s.templates.Delete(key) }, key)
}

// Planner describes the records that Read sends.
func (s *Source) Planner() plan.Planner {
	return func(variant plan.Variant) ([]plan.Shape, error) {
		stored, _ := s.shapes.templates.Load(weak.Make(variant.Table))
		t, found := stored.(template)
		if !found {
			return nil, fmt.Errorf("table %s does not come from this source", variant.Table)
		}
		shape := t.shape
		shape.Variant = variant
		if t.envelope != nil {
			shape.Value = t.envelope.specialize(shape.Value, variant)
		}
		if variant.Op == change.Truncate {
			shape.Key, shape.Broadcast = plan.Node{}, true
		}
		return []plan.Shape{shape}, nil
	}
}
