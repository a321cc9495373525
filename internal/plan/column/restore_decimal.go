package column

import (
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// largestScale is beyond that of any database. It keeps a few bytes from standing for gigabytes of zeros.
const largestScale = 1 << 17

func restoreDecimal(schema *plan.Schema, declared change.Declaration) (restoration, bool) {
	switch schema.Name {
	case plan.DecimalName:
		return restoreFixed(schema, declared), true
	case plan.VariableDecimalName:
		convert := func(_ *plan.Env, fields *unpacked) (change.Value, error) {
			return newDecimal(fields.need("value", plan.Bytes).Bytes(), fields.need("scale", plan.Int32).Number)
		}
		return restores(plan.Struct, change.Decimal, unpacking(schema, convert)), true
	default:
		return restoration{}, false
	}
}

func restoreFixed(schema *plan.Schema, declared change.Declaration) restoration {
	scale, hasScale := numberParameter(schema, "scale")
	restored := restores(plan.Bytes, change.Decimal, func(_ *plan.Env, value change.Value) (change.Value, error) {
		if !hasScale {
			return value, errMalformed
		}
		return newDecimal(value.Bytes(), int64(scale))
	})
	restored.logical.Scale = scale
	if precision, _ := numberParameter(schema, plan.PrecisionParameter); precision > 0 {
		restored.logical.Length = precision
	} else if strings.EqualFold(declared.Name, "money") {
		restored.logical.Kind = change.Money
	}
	return restored
}

func newDecimal(unscaled []byte, scale int64) (change.Value, error) {
	if len(unscaled) == 0 {
		return change.Value{}, errMalformed
	}
	if scale > largestScale || scale < -largestScale {
		return change.Value{}, errRange
	}
	// A first byte that only repeats the sign of the next is not minimal.
	for len(unscaled) > 1 && int8(unscaled[0]) == int8(unscaled[1])>>7 {
		unscaled = unscaled[1:]
	}
	return change.NewValue(scale, unscaled), nil
}
