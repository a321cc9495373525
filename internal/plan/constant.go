package plan

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// Constant returns the value of a scalar that refers to no change, and whose functions do not fail.
func Constant(expr Expr) (value change.Value, constant bool) {
	if readsChange(expr) {
		return change.Value{}, false
	}
	var env Env
	value = Compile(expr)(&env)
	return value, env.Err() == nil
}

// Fold returns a Const in place of a scalar that is constant, and any other as it is.
func Fold(expr Expr) Expr {
	if value, constant := Constant(expr); constant {
		return Const(value)
	}
	return expr
}

func readsChange(expr Expr) bool {
	switch expr := expr.(type) {
	case nil, Const:
		return false
	case Call:
		return readsChange(expr.Of)
	case Combine:
		return slices.ContainsFunc(expr.Of, readsChange)
	case Concat:
		return slices.ContainsFunc(expr, readsChange)
	case Case:
		on, constant := Constant(expr.On)
		return !constant || readsChange(expr.Branches()[on.State])
	default:
		return true
	}
}
