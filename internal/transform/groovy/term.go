package groovy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// kind is the type of a term. A value of any kind may be null.
type kind uint8

const (
	noKind kind = iota // It is always null, or always fails.
	booleanKind
	textKind
	integerKind
	decimalKind // Number is the scale, and Bytes the unscaled value.
	floatKind
	structKind
	otherKind // All that is known of it is whether it is null.
)

func (k kind) isNumber() bool { return k >= integerKind && k <= floatKind }

func (k kind) String() string {
	return [...]string{
		"null", "a boolean", "a string", "a whole number", "a decimal", "a floating-point number", "a struct",
		"bytes, a date or a collection",
	}[k]
}

// term is an expression that is bound to a shape.
type term struct {
	kind kind
	eval plan.Eval
	// fixed is set if eval gives one value, never fails and needs no env.
	fixed bool
	// node is what a struct's fields are found in.
	node plan.Node
}

var nullTerm = constant(noKind, change.Value{})

func constant(of kind, value change.Value) term {
	return term{kind: of, fixed: true, eval: func(*plan.Env) change.Value { return value }}
}

func truthOf(truth bool) term { return constant(booleanKind, change.Bool(truth)) }

func failure(format string, arguments ...any) term {
	err := fmt.Errorf(format, arguments...)
	return term{eval: func(env *plan.Env) change.Value {
		env.Fail(err)
		return change.Value{}
	}}
}

// derive returns a term that is computed from others, and at once if they are all fixed.
func derive(of kind, eval plan.Eval, from ...term) term {
	if !slices.ContainsFunc(from, func(operand term) bool { return !operand.fixed }) {
		var env plan.Env
		if value := eval(&env); env.Err() == nil {
			return constant(of, value)
		}
	}
	return term{kind: of, eval: eval}
}

func (t term) expr() plan.Expr {
	if t.fixed {
		return plan.Const(t.eval(nil))
	}
	return plan.Computed(t.eval)
}

// as returns a term of a kind, which fails at any value of another.
func (t term) as(wanted kind) term {
	if t.kind != wanted {
		t = choose(isNull(t), nullTerm, failure("found %s where %s belongs", t.kind, wanted))
		t.kind = wanted
	}
	return t
}

var plainKinds = map[plan.Type]kind{
	plan.Boolean: booleanKind, plan.String: textKind, plan.Float32: floatKind, plan.Float64: floatKind,
	plan.Int8: integerKind, plan.Int16: integerKind, plan.Int32: integerKind, plan.Int64: integerKind,
	plan.Bytes: otherKind,
}

func termOf(node plan.Node) term {
	switch schema := node.Schema; {
	case schema == nil || schema.Name == plan.UnknownName:
		return nullTerm
	case schema.Name == plan.VariableDecimalName:
		return decimal(scalar(otherKind, node.At("value").Expr), scalar(integerKind, node.At("scale").Expr))
	case schema.Name == plan.DecimalName:
		return decimal(scalar(otherKind, node.Expr), constant(integerKind, change.Int(int64(schema.Scale()))))
	case schema.Type == plan.Struct:
		present := scalar(structKind, presence(node))
		present.node = node
		return present
	case schema.Type >= plan.Array:
		return scalar(otherKind, presence(node))
	default:
		return scalar(plainKinds[schema.Type], node.Expr)
	}
}

func presence(node plan.Node) plan.Expr {
	return node.IfPresent(plan.Const(change.Bool(true)), plan.Null)
}

func scalar(of kind, expr plan.Expr) term {
	if value, fixed := plan.Constant(expr); fixed {
		return constant(of, value)
	}
	return term{kind: of, eval: plan.Compile(expr)}
}

func decimal(unscaled, scale term) term {
	return derive(decimalKind, func(env *plan.Env) change.Value {
		value := unscaled.eval(env)
		if value.State != change.Present {
			return value
		}
		return change.NewValue(scale.eval(env).Number, value.Bytes())
	}, unscaled, scale)
}

// field reads a struct's field, or its default in place of null, as Connect's Struct.get does. A struct with no name
// came without a schema, and is a map to Groovy: a field that it lacks is null.
func (t term) field(name string, safe bool) term {
	if t.kind != structKind {
		return guard(t, name, safe, failure("%s has no field %s", t.kind, name))
	}
	found, exists := t.node.Field(name)
	if !exists && t.node.Schema.Name != "" {
		return guard(t, name, safe, failure("%s has no field %s; limit the transform to the right topics with topic.regex",
			t.node.Schema.Name, name))
	}
	return guard(t, name, safe, termOf(found.OrDefault()))
}

func (t term) has(name string) term {
	if t.kind != structKind {
		return guard(t, "containsKey", false, failure("%s has no keys", t.kind))
	}
	_, exists := t.node.Field(name)
	return guard(t, "containsKey", false, truthOf(exists))
}

// guard gives a member of an owner. If the owner is null, it gives null where that is safe and otherwise fails.
func guard(owner term, name string, safe bool, member term) term {
	if safe {
		return choose(isNull(owner), nullTerm, member)
	}
	return choose(isNull(owner), failure("cannot read %s of null; test for null first, or write ?.%[1]s", name), member)
}

// choose evaluates one of two terms, by the truth of a third.
func choose(condition, chosen, otherwise term) term {
	condition = truth(condition)
	if condition.fixed {
		if condition.eval(nil).Number != 0 {
			return chosen
		}
		return otherwise
	}
	if chosen.kind == structKind && otherwise.kind == structKind {
		return chooseStruct(condition, chosen, otherwise)
	}
	result := term{kind: cmp.Or(chosen.kind, otherwise.kind), node: chosen.node}
	if chosen.kind == noKind {
		result.node = otherwise.node
	}
	if otherwise.kind != noKind && otherwise.kind != result.kind {
		if chosen.kind.isNumber() && otherwise.kind.isNumber() {
			result.kind = max(chosen.kind, otherwise.kind)
			chosen, otherwise = chosen.widened(result.kind), otherwise.widened(result.kind)
		}
		otherwise = otherwise.as(result.kind)
	}
	result.eval = func(env *plan.Env) change.Value {
		if condition.eval(env).Number != 0 {
			return chosen.eval(env)
		}
		return otherwise.eval(env)
	}
	return result
}

func chooseStruct(condition, chosen, otherwise term) term {
	if !slices.EqualFunc(chosen.node.Schema.Fields, otherwise.node.Schema.Fields, func(left, right plan.Field) bool {
		return left.Name == right.Name && left.Schema.Type == right.Schema.Type
	}) {
		return failure("cannot choose between two structs that have different fields")
	}
	on := choose(condition, truthOf(true), nullTerm).expr()
	return termOf(plan.Node{Schema: chosen.node.Schema, Expr: plan.Case{On: on, Present: chosen.node.Expr, Null: otherwise.node.Expr}})
}
