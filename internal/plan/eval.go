package plan

import (
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
)

// Env is what compiled expressions read and write while they run. It belongs to one goroutine.
type Env struct {
	Batch  *change.Batch
	Change *change.Change
	// Now is when the batch was processed, in nanoseconds since 1970.
	Now int64
	// Item is the value of the Item expression.
	Item change.Value
	// Scratch holds computed bytes until the next change. Functions only ever append to it.
	Scratch []byte

	err    error
	stamps [numberOfReaches]uint64
}

// Focus points the environment at a change of its batch.
func (e *Env) Focus(c *change.Change) {
	e.restamp(c)
	e.Change, e.Scratch, e.err = c, e.Scratch[:0], nil
}

// Keep takes back Scratch after a function has appended to it, and returns what was appended:
//
//	return env.Keep(hex.AppendEncode(env.Scratch, argument.Bytes()))
func (e *Env) Keep(scratch []byte) change.Value {
	added := scratch[len(e.Scratch):len(scratch):len(scratch)]
	e.Scratch = scratch
	return change.Bytes(added)
}

// Fail records that the change cannot be carried. The first failure is kept.
func (e *Env) Fail(err error) {
	if e.err == nil {
		e.err = err
	}
	// What was being written is not to be repeated for the next change, which has to fail by itself.
	for reach := range e.stamps {
		e.stamps[reach]++
	}
}

// Err returns the current change's failure, if any.
func (e *Env) Err() error { return e.err }

// Try evaluates an expression and returns its failure, rather than leave that to the change.
func (e *Env) Try(eval Eval) (change.Value, error) {
	earlier := e.err
	e.err = nil
	value := eval(e)
	err := e.err
	e.err = earlier
	return value, err
}

// Eval is a compiled scalar expression.
type Eval func(*Env) change.Value

// Compile prepares a scalar expression. Structs, arrays and maps are never built as values: formats walk them.
func Compile(expr Expr) Eval {
	switch expr := expr.(type) {
	case nil:
		return Compile(Null)
	case Const:
		return func(*Env) change.Value { return change.Value(expr) }
	case Column:
		return compileColumn(expr)
	case Meta:
		return compileMeta(expr)
	case Native:
		return Compile(expr.Shown)
	case Item:
		return func(env *Env) change.Value { return env.Item }
	case Call:
		return compileCall(expr)
	case Combine:
		return compileCombine(expr)
	case Concat:
		return compileCombine(Combine{Of: expr, Func: concatenate})
	case Case:
		return compileCase(expr)
	default:
		panic(fmt.Sprintf("plan: %T is not a scalar", expr))
	}
}

func compileColumn(column Column) Eval {
	index := column.Index
	switch column.Image {
	case Before:
		return func(env *Env) change.Value { return env.Batch.Value(env.Change.Before, index) }
	case After:
		return func(env *Env) change.Value { return env.Batch.Value(env.Change.After, index) }
	default:
		return func(env *Env) change.Value { return env.Batch.Value(env.Change.Origin, index) }
	}
}

func compileMeta(meta Meta) Eval {
	return [...]Eval{
		Time:       func(env *Env) change.Value { return change.Int(env.Change.Time) },
		Position:   func(env *Env) change.Value { return change.Int(env.Change.Position) },
		Marker:     func(env *Env) change.Value { return change.Int(int64(env.Change.Marker)) },
		Order:      func(env *Env) change.Value { return change.Int(env.Change.Order) },
		TableOrder: func(env *Env) change.Value { return change.Int(env.Change.TableOrder) },
		Partition:  func(env *Env) change.Value { return change.Int(int64(env.Change.Partition)) },
		Index:      func(env *Env) change.Value { return change.Int(int64(env.Change.Index)) },
		Now:        func(env *Env) change.Value { return change.Int(env.Now) },
	}[meta]
}

func compileCall(call Call) Eval {
	of, function := Compile(call.Of), call.Func
	return func(env *Env) change.Value {
		argument := of(env)
		if argument.State != change.Present {
			return argument
		}
		return function(env, argument)
	}
}

func compileCombine(combine Combine) Eval {
	parts, arguments := make([]Eval, len(combine.Of)), make([]change.Value, len(combine.Of))
	for i, part := range combine.Of {
		parts[i] = Compile(part)
	}
	return func(env *Env) change.Value {
		for i, part := range parts {
			arguments[i] = part(env)
		}
		return combine.Func(env, arguments)
	}
}

func concatenate(env *Env, parts []change.Value) change.Value {
	scratch := env.Scratch
	for _, part := range parts {
		scratch = append(scratch, part.Bytes()...)
	}
	return env.Keep(scratch)
}

func compileCase(choice Case) Eval {
	on := Compile(choice.On)
	var branches [4]Eval
	for state, branch := range choice.Branches() {
		branches[state] = Compile(branch)
	}
	return func(env *Env) change.Value { return branches[on(env).State](env) }
}

// Branches returns the branches, indexed by change.State.
func (c Case) Branches() [4]Expr {
	return [4]Expr{change.Null: c.Null, change.Present: c.Present, change.Unchanged: c.Unchanged, change.Absent: c.Absent}
}
