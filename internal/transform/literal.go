package transform

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/plan"
)

// parseLiteral guesses a text's type as Connect's Values.parseString does, which looks for a date or a number only
// as far as the first punctuation mark of JSON.
func parseLiteral(text string) (plan.Node, error) {
	switch {
	case text == "null":
		return plan.Node{}, nil
	case text == "true" || text == "false":
		return constant(plan.Schema{Type: plan.Boolean}, change.Bool(text == "true")), nil
	case strings.IndexAny(text, "[{") == 0:
		return plan.Node{}, errors.New("an array or a map is not supported")
	}
	token := text
	if end := strings.IndexAny(text, `"[]{},:`); end >= 0 {
		token = strings.TrimSpace(text[:end])
	}
	for _, candidate := range []string{text, token} {
		if instant, found := parseTemporal(candidate); found {
			return instant, nil
		}
	}
	if match := decimalLiteral.FindStringSubmatch(token); match != nil {
		return parseNumber(token, match[1])
	}
	return constant(plan.Schema{Type: plan.String}, change.String(text)), nil
}

func constant(schema plan.Schema, value change.Value) plan.Node {
	return plan.Node{Schema: &schema, Expr: plan.Const(value)}
}

// temporalLiterals are told apart by their lengths.
var temporalLiterals = map[int]struct {
	format javadate.Pattern
	schema plan.Schema
}{
	len("2026-08-01"):               {javadate.ISODate, dateSchema},
	len("12:00:00.000Z"):            {javadate.ISOTime, timeSchema},
	len("2026-08-01T12:00:00.000Z"): {javadate.ISOTimestamp, timestampSchema},
}

func parseTemporal(text string) (plan.Node, bool) {
	kind, found := temporalLiterals[len(text)]
	if !found || text[0] < '0' || text[0] > '9' {
		return plan.Node{}, false
	}
	millis, err := kind.format.Parse(text)
	return constant(kind.schema, change.Int(millis/millisEach(&kind.schema))), err == nil
}

// decimalLiteral is what BigDecimal takes, if it starts with a digit or a sign. The group is the exponent.
var decimalLiteral = regexp.MustCompile(`^(?:[+-]?\d+\.?\d*|[+-]\.\d+)(?:[eE]([+-]?\d+))?$`)

// parseNumber gives a whole number the narrowest type that holds it, and a fraction the type float32.
func parseNumber(text, exponent string) (plan.Node, error) {
	const longestExponent = len("-99")
	single, err := strconv.ParseFloat(text, 32)
	if err != nil || len(exponent) > longestExponent {
		return plan.Node{}, errors.New("it reads as a number that is out of range")
	}
	exact, _ := new(big.Rat).SetString(text)
	switch whole := exact.Num(); {
	case exact.IsInt() && whole.IsInt64():
		narrowest := plan.Int8
		for castInteger(whole.Int64(), narrowest).Number != whole.Int64() {
			narrowest++
		}
		return constant(plan.Schema{Type: narrowest}, change.Int(whole.Int64())), nil
	case !strings.ContainsAny(text, ".eE"):
		decimal := plan.Schema{Type: plan.Bytes, Name: plan.DecimalName, Version: 1, Parameters: []plan.Parameter{{Name: "scale", Value: "0"}}}
		return constant(decimal, change.Bytes(change.AppendBigUnscaled(nil, whole))), nil
	default:
		return constant(plan.Schema{Type: plan.Float32}, change.Float(single)), nil
	}
}
