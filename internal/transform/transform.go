// Package transform holds Kafka Connect's transforms and predicates, and the chain that a config makes of them.
//
// A transform maps one plan.Shape to others. It runs once for each variant, never for each record, so whatever does
// not depend on the data costs nothing. Classes from other packages join in through a Registry.
package transform

import (
	"errors"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

// Transformer is one transform of a config. It does not change once its properties have been applied.
type Transformer interface {
	// Properties declares its options without their prefix, which the chain adds: to the names, and to the problems
	// that Finish reports.
	Properties() config.Group
	// Apply is a plan.Transform. It must not modify what the shape refers to, such as its headers or schemas.
	//
	// The chain names the transform in an error, and has it fail each record of the shape. It gives the results
	// the shape's Variant and Notice. A notice has no data, so it is dropped if the result is a fork.
	Apply(plan.Shape) ([]plan.Shape, error)
}

// Predicate is one predicate of a config.
type Predicate interface {
	// Properties is as a Transformer's.
	Properties() config.Group
	// Test continues planning with whether the predicate holds, in a fork if that depends on the data.
	Test(shape plan.Shape, then Verdict) ([]plan.Shape, error)
}

// Verdict continues planning once it is known whether something holds.
type Verdict func(holds bool) ([]plan.Shape, error)

// Use is what a transform or a predicate knows about its place in a config.
type Use struct {
	// Label names it in errors, as in "transform unwrap".
	Label string
	// Part is the one that the class's name ends with, if it does.
	Part Part
	// AfterKafka says that the records are read from topics, and so have offsets.
	AfterKafka bool
}

// Fail is for a plan.Func that cannot carry its argument. The message must not quote a record's value.
func (u Use) Fail(env *plan.Env, format string, arguments ...any) change.Value {
	env.Fail(u.blame(fmt.Errorf(format, arguments...)))
	return change.Value{}
}

// failing returns a scalar that fails wherever it is evaluated.
func (u Use) failing(cause error) plan.Expr {
	return plan.Call{Of: plan.Text(""), Func: func(env *plan.Env, _ change.Value) change.Value { return u.Fail(env, "%w", cause) }}
}

// blamed is an error that names its transform already.
type blamed struct{ error }

func (b blamed) Unwrap() error { return b.error }

// Failed reports whether an error is a transform's or a predicate's.
func Failed(err error) bool {
	_, found := errors.AsType[blamed](err)
	return found
}

func (u Use) blame(err error) error {
	if Failed(err) {
		return err
	}
	class := fault.BadRecord
	if errors.Is(err, pattern.ErrTooSlow) {
		class = fault.Operator // It says nothing about the record, and skipping would cost as long for each.
	}
	return blamed{class.Errorf("%s: %w", u.Label, err)}
}

// Part is a record's key or its value.
type Part uint8

// The parts.
const (
	Value Part = iota
	Key
)

func (p Part) String() string { return [...]string{Value: "value", Key: "key"}[p] }

// Of returns a shape's part.
func (p Part) Of(shape plan.Shape) plan.Node {
	if p == Key {
		return shape.Key
	}
	return shape.Value
}

// With returns the shape with another part, as a transform's result.
func (p Part) With(shape plan.Shape, node plan.Node) []plan.Shape {
	if p == Key {
		shape.Key = node
	} else {
		shape.Value = node
	}
	return []plan.Shape{shape}
}
