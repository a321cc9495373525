// Package plan describes records without building them.
//
// A Shape gives a record's topic, key, value and headers as typed expressions over a change. The Debezium envelope
// is the first shape, a transform maps one shape to another, and a sink compiles the last into whatever it runs
// for each change. All of that happens once for each Variant, so its cost does not grow with the number of rows.
package plan

import "github.com/rowtide/rowtide/internal/change"

// Shape describes one record.
type Shape struct {
	// Topic is a string, and a Const unless the route depends on the data.
	Topic      Expr
	Key, Value Node
	Headers    []Member
	// Broadcast marks a record that concerns every key, and so goes to every partition.
	Broadcast bool
	// Notice marks a shape that is no record: it tells a replica of a change.Describe or a change.Copy. It has the
	// form of a snapshot's record, but its expressions must not be evaluated. Other sinks ignore it.
	Notice bool
	// Variant is what the shape was planned for.
	Variant Variant

	// Fork, if set, replaces all of the above.
	Fork *Fork
}

// Fork postpones planning until a value is known, for records whose schema or fate depends on their data.
type Fork struct {
	// On is a scalar with few distinct values, such as the outline of a JSON document.
	On Expr
	// Shapes continues planning for one value of On.
	Shapes func(change.Value) ([]Shape, error)
}

// Variant is all that is known about a change at planning time.
type Variant struct {
	Table *change.Table
	Op    change.Op
	// HasBefore is set if the old row is known, at least in part.
	HasBefore bool
	// KeyChanged is set for an update that gave the row another key.
	KeyChanged bool
	// Counted is set if the change knows its order within a transaction.
	Counted bool
}

// Planner returns the records that each change of a variant becomes, in order.
type Planner func(Variant) ([]Shape, error)

// Transform maps a record to the records that replace it. It never sees a Fork, but may return one.
type Transform func(Shape) ([]Shape, error)

// Then returns a planner that also applies transform.
func (p Planner) Then(transform Transform) Planner {
	return func(variant Variant) ([]Shape, error) { return transform.each(p(variant)) }
}

func (t Transform) each(shapes []Shape, err error) ([]Shape, error) {
	if err != nil {
		return nil, err
	}
	var results []Shape
	for _, shape := range shapes {
		if fork := shape.Fork; fork != nil {
			later := func(on change.Value) ([]Shape, error) { return t.each(fork.Shapes(on)) }
			results = append(results, Shape{Fork: &Fork{On: fork.On, Shapes: later}})
			continue
		}
		replacements, err := t(shape)
		if err != nil {
			return nil, err
		}
		results = append(results, replacements...)
	}
	return results, nil
}
