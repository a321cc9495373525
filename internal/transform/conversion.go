package transform

import (
	"encoding/base64"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/javanum"
	"github.com/rowtide/rowtide/internal/plan"
)

// conversionOf returns what Java's casts and parsers make of a scalar, or nil if there is no such cast. The function
// gives null for text that is no number.
func conversionOf(from *plan.Schema, target plan.Type) plan.Func {
	switch {
	case from.Type > plan.Bytes:
		return nil
	case target == plan.String:
		spell := spellingOf(from)
		return func(env *plan.Env, value change.Value) change.Value { return env.Keep(spell(env.Scratch, value)) }
	case from.Type == plan.String:
		return func(_ *plan.Env, text change.Value) change.Value { return parseScalar(string(text.Bytes()), target) }
	case from.Name == plan.DecimalName:
		scale := from.Scale()
		return func(_ *plan.Env, value change.Value) change.Value { return castDecimal(value.Bytes(), scale, target) }
	case from.Type == plan.Bytes:
		return nil
	case isFloat(from.Type):
		return func(_ *plan.Env, value change.Value) change.Value { return castFloat(value.Float(), target) }
	default:
		return func(_ *plan.Env, value change.Value) change.Value { return castInteger(value.Number, target) }
	}
}

// castInteger keeps the low bits.
func castInteger(number int64, target plan.Type) change.Value {
	switch target {
	case plan.Boolean:
		return change.Bool(number != 0)
	case plan.Float32:
		return change.Float(float64(float32(number)))
	case plan.Float64:
		return change.Float(float64(number))
	default:
		unused := 64 - bitsOf[target]
		return change.Int(number << unused >> unused)
	}
}

// castFloat drops the fraction and stops at the ends of a long, or of an int for the types that are no wider.
func castFloat(number float64, target plan.Type) change.Value {
	switch {
	case target == plan.Float32:
		return change.Float(float64(float32(number)))
	case target == plan.Float64:
		return change.Float(number)
	case math.IsNaN(number):
		return castInteger(0, target)
	case target != plan.Int64:
		return castInteger(int64(min(max(number, math.MinInt32), math.MaxInt32)), target)
	case number >= math.MaxInt64:
		return change.Int(math.MaxInt64)
	default:
		return change.Int(int64(max(number, math.MinInt64)))
	}
}

func castDecimal(unscaled []byte, scale int, target plan.Type) change.Value {
	if isFloat(target) {
		return change.Float(decimalToFloat(unscaled, scale, bitsOf[target]))
	}
	whole := change.BigUnscaled(unscaled)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale > 0 {
		whole.Quo(whole, power)
	} else {
		whole.Mul(whole, power)
	}
	return castInteger(int64(whole.And(whole, new(big.Int).SetUint64(math.MaxUint64)).Uint64()), target)
}

// javaFloat is what Double.parseDouble takes. The groups are a word, and a number without its suffix.
var javaFloat = regexp.MustCompile(`^[\x00- ]*(?:([+-]?(?:NaN|Infinity))|` +
	`([+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|0[xX][[:xdigit:].]+[pP][+-]?\d+))[fFdD]?)[\x00- ]*$`)

// parseScalar reads a boolean or a number, or returns null.
func parseScalar(text string, target plan.Type) change.Value {
	if target == plan.Boolean {
		return change.Bool(strings.EqualFold(text, "true"))
	}
	if target.IsInteger() {
		number, err := strconv.ParseInt(text, 10, bitsOf[target])
		if err != nil {
			return change.Value{}
		}
		return change.Int(number)
	}
	match := javaFloat.FindStringSubmatch(text)
	if match == nil {
		return change.Value{}
	}
	if strings.HasSuffix(match[1], "NaN") {
		return change.Float(math.NaN())
	}
	number, err := strconv.ParseFloat(match[1]+match[2], bitsOf[target])
	if errors.Is(err, strconv.ErrSyntax) {
		return change.Value{}
	}
	return change.Float(number)
}

func spellingOf(schema *plan.Schema) func([]byte, change.Value) []byte {
	switch {
	case isTemporal(schema):
		unit := millisEach(schema)
		return func(to []byte, value change.Value) []byte { return javadate.AppendISO(to, value.Number*unit) }
	case schema.Name == plan.DecimalName:
		scale := schema.Scale()
		return func(to []byte, value change.Value) []byte { return javanum.AppendDecimal(to, value.Bytes(), scale) }
	case schema.Type == plan.Boolean:
		return func(to []byte, value change.Value) []byte { return strconv.AppendBool(to, value.Number != 0) }
	case schema.Type.IsInteger():
		return func(to []byte, value change.Value) []byte { return strconv.AppendInt(to, value.Number, 10) }
	case isFloat(schema.Type):
		return func(to []byte, value change.Value) []byte {
			return javanum.AppendFloat(to, value.Float(), bitsOf[schema.Type])
		}
	case schema.Type == plan.Bytes:
		return func(to []byte, value change.Value) []byte { return base64.StdEncoding.AppendEncode(to, value.Bytes()) }
	default:
		return func(to []byte, value change.Value) []byte { return append(to, value.Bytes()...) }
	}
}
