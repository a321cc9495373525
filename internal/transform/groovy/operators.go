package groovy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/javanum"
	"github.com/rowtide/rowtide/internal/plan"
)

var operators = map[string]func(left, right term) term{
	"||": or,
	"&&": func(left, right term) term { return choose(left, truth(right), truthOf(false)) },
	"==": equal,
	"!=": func(left, right term) term { return not(equal(left, right)) },
	"<":  ordering(func(order int) bool { return order < 0 }),
	"<=": ordering(func(order int) bool { return order <= 0 }),
	">":  ordering(func(order int) bool { return order > 0 }),
	">=": ordering(func(order int) bool { return order >= 0 }),
	"+":  join,
	"%":  remainder,
}

func or(left, right term) term { return choose(left, truthOf(true), truth(right)) }

func not(t term) term { return choose(t, truthOf(false), truthOf(true)) }

func test(t term, holds func(change.Value) bool) term {
	return derive(booleanKind, func(env *plan.Env) change.Value { return change.Bool(holds(t.eval(env))) }, t)
}

func isNull(t term) term {
	return test(t, func(value change.Value) bool { return value.State != change.Present })
}

// truth is Groovy's: null, false, zero and the empty string are false.
func truth(t term) term {
	return test(t, func(value change.Value) bool {
		switch {
		case value.State != change.Present:
			return false
		case t.kind == textKind:
			return len(value.Bytes()) > 0
		case t.kind == floatKind:
			return value.Float() != 0
		case t.kind == decimalKind:
			return len(bytes.TrimLeft(value.Bytes(), "\x00")) > 0
		default:
			return t.kind >= structKind || value.Number != 0
		}
	})
}

// convert applies a function to a term's present values.
func (t term) convert(to kind, function plan.Func) term {
	return derive(to, func(env *plan.Env) change.Value {
		value := t.eval(env)
		if value.State != change.Present {
			return value
		}
		return function(env, value)
	}, t)
}

// widened converts a number to a kind that is no narrower.
func (t term) widened(to kind) term {
	if t.kind == to {
		return t
	}
	return t.convert(to, func(env *plan.Env, value change.Value) change.Value {
		switch {
		case to == decimalKind:
			return env.Keep(change.AppendUnscaled(env.Scratch, value.Number))
		case t.kind == integerKind:
			return change.Float(float64(value.Number))
		default:
			number, _ := rational(value).Float64()
			return change.Float(number)
		}
	})
}

func rational(decimal change.Value) *big.Rat {
	number := new(big.Rat).SetInt(change.BigUnscaled(decimal.Bytes()))
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(decimal.Number, -decimal.Number)), nil)
	if decimal.Number < 0 {
		return number.Mul(number, new(big.Rat).SetInt(power))
	}
	return number.Quo(number, new(big.Rat).SetInt(power))
}

func compareDecimals(left, right change.Value) int {
	first, firstFits := change.Unscaled(left.Bytes())
	second, secondFits := change.Unscaled(right.Bytes())
	// Most decimals can be brought to one scale in a word.
	const roomy = 1 << 59
	scale := left.Number - right.Number
	for ; scale < 0 && first < roomy && first > -roomy && first != 0; scale++ {
		first *= 10
	}
	for ; scale > 0 && second < roomy && second > -roomy && second != 0; scale-- {
		second *= 10
	}
	if firstFits && secondFits && (scale == 0 || first == 0 || second == 0) {
		return cmp.Compare(first, second)
	}
	return rational(left).Cmp(rational(right))
}

func compareIntegers(left, right change.Value) int { return cmp.Compare(left.Number, right.Number) }

var comparisons = map[kind]func(left, right change.Value) int{
	booleanKind: compareIntegers,
	integerKind: compareIntegers,
	decimalKind: compareDecimals,
	textKind:    func(left, right change.Value) int { return bytes.Compare(left.Bytes(), right.Bytes()) },
	// Negating both makes NaN the greatest, as it is in Java.
	floatKind: func(left, right change.Value) int { return cmp.Compare(-right.Float(), -left.Float()) },
}

// compare tests the order of two terms, in which null comes first. Values that have no order give unordered.
func compare(left, right term, holds func(order int) bool, unordered term) term {
	if left.kind.isNumber() && right.kind.isNumber() {
		widest := max(left.kind, right.kind)
		left, right = left.widened(widest), right.widened(widest)
	}
	order := comparisons[left.kind]
	return derive(booleanKind, func(env *plan.Env) change.Value {
		first, second := left.eval(env), right.eval(env)
		hasFirst, hasSecond := change.Bool(first.State == change.Present), change.Bool(second.State == change.Present)
		switch {
		case hasFirst.Number == 0 || hasSecond.Number == 0:
			return change.Bool(holds(compareIntegers(hasFirst, hasSecond)))
		case order == nil || left.kind != right.kind:
			return unordered.eval(env)
		default:
			return change.Bool(holds(order(first, second)))
		}
	}, left, right)
}

func incomparable(left, right term) term {
	return failure("cannot compare %s with %s", left.kind, right.kind)
}

func equal(left, right term) term {
	unordered := truthOf(false)
	if left.kind == right.kind {
		unordered = incomparable(left, right)
	}
	return compare(left, right, func(order int) bool { return order == 0 }, unordered)
}

func ordering(holds func(order int) bool) func(left, right term) term {
	return func(left, right term) term { return compare(left, right, holds, incomparable(left, right)) }
}

// spelled is Groovy's toString, by which null is "null".
func spelled(t term) term {
	text := t.convert(textKind, func(env *plan.Env, value change.Value) change.Value {
		switch t.kind {
		case textKind:
			return value
		case booleanKind:
			return env.Keep(strconv.AppendBool(env.Scratch, value.Number != 0))
		case integerKind:
			return env.Keep(strconv.AppendInt(env.Scratch, value.Number, 10))
		case floatKind:
			return env.Keep(javanum.AppendFloat(env.Scratch, value.Float(), 64))
		case decimalKind:
			return env.Keep(javanum.AppendDecimal(env.Scratch, value.Bytes(), int(value.Number)))
		default:
			env.Fail(fmt.Errorf("cannot make a string of %s", t.kind))
			return change.Value{}
		}
	})
	null := change.String("null")
	return derive(textKind, func(env *plan.Env) change.Value {
		if value := text.eval(env); value.State == change.Present {
			return value
		}
		return null
	}, text)
}

func join(left, right term) term {
	if left.kind != textKind && right.kind != textKind {
		return failure("+ joins strings, and cannot add %s to %s", right.kind, left.kind)
	}
	left, right = spelled(left), spelled(right)
	return derive(textKind, func(env *plan.Env) change.Value {
		first, second := left.eval(env), right.eval(env)
		return env.Keep(append(append(env.Scratch, first.Bytes()...), second.Bytes()...))
	}, left, right)
}

func remainder(left, right term) term {
	left, right = left.as(integerKind), right.as(integerKind)
	return derive(integerKind, func(env *plan.Env) change.Value {
		dividend, divisor := left.eval(env), right.eval(env)
		if dividend.State != change.Present || divisor.Number == 0 {
			env.Fail(errors.New("% needs two whole numbers, of which the second is not 0"))
			return change.Value{}
		}
		return change.Int(dividend.Number % divisor.Number)
	}, left, right)
}
