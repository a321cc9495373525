package column

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Pack compiles an expression of any type into one value. A struct becomes the list of its fields, an array that
// of its items, and a map one in which keys and values alternate.
func Pack(expr plan.Expr) plan.Eval {
	switch expr := expr.(type) {
	case plan.Record:
		return packRecord(expr)
	case plan.Each:
		return packEach(expr)
	case plan.Native:
		return Pack(expr.Shown)
	case plan.Case:
		on := plan.Compile(expr.On)
		var branches [4]plan.Eval
		for state, branch := range expr.Branches() {
			branches[state] = Pack(branch)
		}
		return func(env *plan.Env) change.Value { return branches[on(env).State](env) }
	default:
		return plan.Compile(expr)
	}
}

func packAll(exprs ...plan.Expr) []plan.Eval {
	packed := make([]plan.Eval, len(exprs))
	for i, expr := range exprs {
		packed[i] = Pack(expr)
	}
	return packed
}

// A list's items use Scratch too, so each list is gathered in a buffer of its own.

func packRecord(record plan.Record) plan.Eval {
	fields := packAll(record...)
	var list []byte
	return func(env *plan.Env) change.Value {
		list = list[:0]
		for _, field := range fields {
			list = change.AppendItem(list, field(env))
		}
		return env.Keep(append(env.Scratch, list...))
	}
}

func packEach(each plan.Each) plan.Eval {
	of, inTurn := plan.Compile(each.Of), packAll(each.Value)
	if each.Key != nil {
		inTurn = packAll(each.Key, each.Value)
	}
	var list []byte
	return func(env *plan.Env) change.Value {
		whole := of(env)
		if whole.State != change.Present {
			return change.Value{}
		}
		outer := env.Item
		list = list[:0]
		for turn, rest := 0, whole.Bytes(); len(rest) > 0; turn++ {
			env.Item, rest = change.CutItem(rest)
			list = change.AppendItem(list, inTurn[turn%len(inTurn)](env))
		}
		env.Item = outer
		return env.Keep(append(env.Scratch, list...))
	}
}

// unpacked gives the fields of a packed struct by name.
type unpacked struct {
	schema *plan.Schema
	values []change.Value
	// incomplete is set once a field that was needed has turned out to be missing.
	incomplete bool
}

// unpacking adapts a conversion of fields to packed structs of a schema.
func unpacking(schema *plan.Schema, convert func(*plan.Env, *unpacked) (change.Value, error)) conversion {
	fields := &unpacked{schema: schema, values: make([]change.Value, len(schema.Fields))}
	return func(env *plan.Env, packed change.Value) (change.Value, error) {
		fields.incomplete = false
		rest := packed.Bytes()
		for i := range fields.values {
			fields.values[i], rest = change.CutItem(rest)
		}
		value, err := convert(env, fields)
		if fields.incomplete {
			return change.Value{}, errMalformed
		}
		return value, err
	}
}

// get returns a field, or null if there is none. Any type of integer does for another.
func (u *unpacked) get(name string, shown plan.Type) change.Value {
	for i, field := range u.schema.Fields {
		if field.Name == name {
			u.incomplete = u.incomplete || !alike(field.Schema.Type, shown)
			if !u.incomplete {
				return u.values[i]
			}
		}
	}
	return change.Value{}
}

func (u *unpacked) need(name string, shown plan.Type) change.Value {
	value := u.get(name, shown)
	u.incomplete = u.incomplete || value.State != change.Present
	return value
}

func alike(one, other plan.Type) bool { return one == other || one.IsInteger() && other.IsInteger() }
