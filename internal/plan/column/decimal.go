package column

import (
	"bytes"
	"math"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

const useStrings = "; set decimal.handling.mode=string"

func (p planner) decimal(logical change.Type) form {
	refuse := p.refusal(logical, "which decimal.handling.mode="+p.Decimal+" cannot carry"+useStrings)
	switch {
	case p.Decimal == "string":
		return plain(plan.String, spellDecimal)
	case p.Decimal == "double":
		return plain(plan.Float64, approximate(refuse))
	case logical.Kind == change.Money:
		return connectDecimal(p.MoneyScale, roundMoney(p.MoneyScale))
	case logical.Length == 0:
		return variableDecimal(refuse)
	}
	finite := func(env *plan.Env, value change.Value) change.Value {
		if !value.Finite() {
			return refuse(env, value)
		}
		return change.Bytes(value.Bytes())
	}
	return connectDecimal(logical.Scale, finite).withParameter(plan.PrecisionParameter, strconv.Itoa(logical.Length))
}

func connectDecimal(scale int, convert plan.Func) form {
	return named(plan.Bytes, plan.DecimalName, convert).withParameter("scale", strconv.Itoa(scale))
}

// variableDecimal shows each value with its own scale, less any zeros at the end of its fraction.
func variableDecimal(refuse plan.Func) form {
	shown := record(plan.VariableDecimalName, "Variable scaled decimal",
		part{"scale", plain(plan.Int32, numberOf)},
		part{"value", plain(plan.Bytes, bytesOf)})
	shown.convert = func(env *plan.Env, value change.Value) change.Value {
		if !value.Finite() {
			return refuse(env, value)
		}
		if odd := value.Bytes()[len(value.Bytes())-1]&1 != 0; odd || value.Number <= 0 {
			return value
		}
		spelled := env.Keep(change.AppendDecimal(env.Scratch, value)).Bytes()
		scratch, scale, _ := change.AppendParsed(env.Scratch, bytes.TrimSuffix(bytes.TrimRight(spelled, "0"), []byte(".")))
		return change.NewValue(int64(scale), env.Keep(scratch).Bytes())
	}
	return shown
}

func spellDecimal(env *plan.Env, value change.Value) change.Value {
	switch {
	case value.Finite():
		return env.Keep(change.AppendDecimal(env.Scratch, value))
	case math.IsNaN(value.Float()):
		return keep(env, "NAN")
	case value.Float() > 0:
		return keep(env, positiveInfinity)
	default:
		return keep(env, negativeInfinity)
	}
}

func approximate(refuse plan.Func) plan.Func {
	return func(env *plan.Env, value change.Value) change.Value {
		number, err := strconv.ParseFloat(string(env.Keep(change.AppendDecimal(env.Scratch, value)).Bytes()), 64)
		if err != nil {
			return refuse(env, value)
		}
		return change.Float(number)
	}
}

// roundMoney rounds halves away from zero. An amount of money always fits 64 bits at its own scale.
func roundMoney(scale int) plan.Func {
	return func(env *plan.Env, value change.Value) change.Value {
		dropped := int(value.Number) - scale
		if dropped == 0 {
			return change.Bytes(value.Bytes())
		}
		if dropped < 0 {
			scratch, _ := change.AppendRescaled(env.Scratch, value, scale)
			return env.Keep(scratch)
		}
		coins, _ := change.Unscaled(value.Bytes())
		for range dropped - 1 {
			coins /= 10
		}
		return env.Keep(change.AppendUnscaled(env.Scratch, coins/10+coins%10/5))
	}
}
