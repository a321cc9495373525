package json

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// scalarParser reads a value that is not null. The scanner is at its first byte.
type scalarParser func(*scanner) change.Value

func scalarParserOf(schema *plan.Schema) (scalarParser, error) {
	switch schema.Type {
	case plan.Boolean:
		return parseBoolean, nil
	case plan.Int8:
		return integerParser(schema.Type, math.MaxInt8), nil
	case plan.Int16:
		return integerParser(schema.Type, math.MaxInt16), nil
	case plan.Int32:
		return integerParser(schema.Type, math.MaxInt32), nil
	case plan.Int64:
		return integerParser(schema.Type, math.MaxInt64), nil
	case plan.Float32:
		return floatParser(32), nil
	case plan.Float64:
		return floatParser(64), nil
	case plan.String:
		return parseString, nil
	default:
	}
	if schema.Name != plan.DecimalName {
		return parseBytes, nil
	}
	scale, err := format.Scale(schema)
	return decimalParser(scale), err
}

func parseBoolean(s *scanner) change.Value {
	truth := s.take("true")
	if !truth && !s.take("false") {
		s.mismatch("a boolean")
	}
	return change.Bool(truth)
}

func integerParser(kind plan.Type, most int64) scalarParser {
	return func(s *scanner) change.Value {
		if !startsNumber(s.peek()) {
			s.mismatch("an " + typeNames[kind])
			return change.Value{}
		}
		text, whole := s.number()
		number, fits := integer(text)
		if !whole || !fits || number > most || number < -most-1 {
			s.fail(fmt.Errorf("the number does not fit an %s", typeNames[kind]))
		}
		return change.Int(number)
	}
}

// integer reads digits with an optional minus, in a third of the time that strconv takes.
func integer(text []byte) (number int64, fits bool) {
	const mostDigits = 19
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	var size uint64
	for _, digit := range text {
		size = size*10 + uint64(digit-'0')
	}
	if negative {
		return -int64(size), len(text) <= mostDigits && size <= -math.MinInt64
	}
	return int64(size), len(text) <= mostDigits && size <= math.MaxInt64
}

func floatParser(bits int) scalarParser {
	return func(s *scanner) change.Value {
		switch {
		case startsNumber(s.peek()):
			text, _ := s.number()
			number, err := strconv.ParseFloat(string(text), bits)
			if err != nil {
				s.fail(fmt.Errorf("the number does not fit a float of %d bits", bits))
			}
			return change.Float(number)
		case s.take(`"NaN"`):
			return change.Float(math.NaN())
		case s.take(`"Infinity"`):
			return change.Float(math.Inf(1))
		case s.take(`"-Infinity"`):
			return change.Float(math.Inf(-1))
		default:
			s.mismatch("a number")
			return change.Value{}
		}
	}
}

func parseString(s *scanner) change.Value {
	if s.peek() != '"' {
		s.mismatch("a string")
	}
	return change.Bytes(s.text())
}

func parseBytes(s *scanner) change.Value {
	text := parseString(s).Bytes()
	decoded, err := base64.StdEncoding.AppendDecode(s.cells.Scratch, text)
	if err != nil {
		s.fail(errors.New("the string is not base64"))
	}
	return s.cells.Keep(decoded)
}

func decimalParser(scale int) scalarParser {
	return func(s *scanner) change.Value {
		if startsNumber(s.peek()) {
			return change.Bytes(rescale(s, parseNumber(s), scale).Bytes())
		}
		unscaled := parseBytes(s)
		if err := format.CheckUnscaled(unscaled.Bytes()); err != nil {
			s.fail(err)
		}
		return unscaled
	}
}

// parseNumber reads any number exactly, as a change.Decimal.
func parseNumber(s *scanner) change.Value {
	text, _ := s.number()
	exponent, fits := int64(0), true
	if mark := bytes.IndexAny(text, "eE"); mark >= 0 {
		exponent, fits = integer(bytes.TrimPrefix(text[mark+1:], []byte("+")))
		text = text[:mark]
	}
	if !fits || len(text) > format.MostDigits || exponent > format.MostDigits || exponent < -format.MostDigits {
		s.fail(fmt.Errorf("the number has more than %d digits", format.MostDigits))
	}
	if s.err != nil {
		return change.Value{}
	}
	unscaled, scale, _ := change.AppendParsed(s.cells.Scratch, text)
	return change.NewValue(int64(scale)-exponent, s.cells.Keep(unscaled).Bytes())
}

func rescale(s *scanner, decimal change.Value, scale int) change.Value {
	if s.err != nil || decimal.Number == int64(scale) {
		return decimal
	}
	unscaled, exact := change.AppendRescaled(s.cells.Scratch, decimal, scale)
	if !exact {
		s.fail(fmt.Errorf("the number would have to be rounded to the schema's scale of %d", scale))
	}
	return change.NewValue(int64(scale), s.cells.Keep(unscaled).Bytes())
}
