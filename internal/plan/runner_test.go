package plan_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

var (
	word    = plan.Column{Image: plan.After}
	errWord = fault.BadRecord.Errorf("that word is bad")
)

func record(value plan.Expr) plan.Shape {
	return plan.Shape{Value: plan.Node{Schema: plan.Required(plan.String), Expr: value}}
}

func always(shapes ...plan.Shape) plan.Planner {
	return func(plan.Variant) ([]plan.Shape, error) { return slices.Clone(shapes), nil }
}

// sink notes the values that it is given, and how many shapes it has compiled.
type sink struct {
	values   []string
	compiled int
	outage   error
}

func (s *sink) run(planner plan.Planner, words ...string) error {
	table := &change.Table{Name: "words", Columns: []change.Column{{Name: "word", Type: change.Type{Kind: change.Text}}}}
	batch := change.NewBatch()
	for _, word := range words {
		batch.Changes = append(batch.Changes, change.Change{Table: table, Op: change.Create, After: batch.StartRow()})
		batch.Append(change.String(word))
	}
	return plan.NewRunner(planner, func(shape plan.Shape) (plan.Step, error) {
		s.compiled++
		encode, err := json.Format{}.Compile(shape.Value)
		return func(env *plan.Env) error {
			value := encode(nil, env)
			if env.Err() != nil {
				return env.Err()
			}
			s.values = append(s.values, strings.Trim(string(value), `"`))
			return s.outage
		}, err
	}).Run(batch)
}

func TestForkPlansTheRestOnceForEachValue(t *testing.T) {
	// The initial lies in Scratch, which the next change overwrites.
	initial := plan.Call{Of: word, Func: func(env *plan.Env, word change.Value) change.Value {
		return env.Keep(append(env.Scratch, word.Bytes()[0]))
	}}
	fork := func(plan.Shape) ([]plan.Shape, error) {
		return plan.Given(initial, func(letter change.Value) ([]plan.Shape, error) {
			return []plan.Shape{record(plan.Concat{plan.Const(letter), plan.Text(":"), word})}, nil
		})
	}
	exclaim := func(shape plan.Shape) ([]plan.Shape, error) {
		return []plan.Shape{record(plan.Concat{shape.Value.Expr, plan.Text("!")})}, nil
	}
	var s sink
	err := s.run(always(record(word)).Then(fork).Then(exclaim), "ant", "bee", "cat", "ape", "bat")
	if want := []string{"a:ant!", "b:bee!", "c:cat!", "a:ape!", "b:bat!"}; err != nil || !slices.Equal(s.values, want) || s.compiled != 3 {
		t.Errorf("got %q and %v from %d shapes, want %q from 3", s.values, err, s.compiled, want)
	}
}

func TestGivenDoesNotForkOnAConstant(t *testing.T) {
	constant := plan.Case{On: plan.Null, Null: plan.Concat{plan.Text("a"), plan.Text("b")}, Present: word}
	shapes, _ := plan.Given(constant, func(value change.Value) ([]plan.Shape, error) {
		return []plan.Shape{{Topic: plan.Const(value)}}, nil
	})
	if shapes[0].Topic != plan.Text("ab") {
		t.Errorf("got %+v", shapes[0])
	}
}

func failOn(of plan.Expr, bad string) plan.Expr {
	return plan.Call{Of: of, Func: func(env *plan.Env, value change.Value) change.Value {
		if string(value.Bytes()) == bad {
			env.Fail(errWord)
		}
		return value
	}}
}

func TestSkippingLeavesOutOnlyTheRecordThatFailed(t *testing.T) {
	// The output of a constant's function is otherwise reused from one change to the next.
	shapes := always(record(failOn(word, "bee")), plan.Failing(errWord), record(failOn(plan.Text(""), "")), record(plan.Text("end")))
	var s sink
	skipped := 0
	err := s.run(shapes.Skipping(func(*plan.Env, error) error { skipped++; return nil }), "ant", "bee", "cat")
	if want := []string{"ant", "end", "end", "cat", "end"}; err != nil || !slices.Equal(s.values, want) || skipped != 7 {
		t.Errorf("got %q and %v with %d skipped, want %q with 7", s.values, err, skipped, want)
	}
}

func TestSkippingNeverHidesASinksOwnError(t *testing.T) {
	ignore := func(*plan.Env, error) error { return nil }
	for _, class := range []fault.Class{fault.Transient, fault.BadRecord} {
		s := sink{outage: class.Errorf("the broker said no")}
		if err := s.run(always(record(word)).Skipping(ignore), "ant"); !errors.Is(err, s.outage) {
			t.Errorf("got %v, want %v", err, s.outage)
		}
	}
	outage := fault.Transient.Errorf("the registry is down")
	if err := new(sink).run(always(plan.Failing(outage)).Skipping(ignore), "ant"); !errors.Is(err, outage) {
		t.Errorf("got %v, want %v", err, outage)
	}
}
