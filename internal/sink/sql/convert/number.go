package convert

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
)

var (
	errNoNumber  = errors.New("it is not a number in plain digits")
	errRange     = errors.New("it is out of range")
	errRounded   = errors.New("it would be rounded")
	errNotFinite = errors.New("the column holds only finite numbers")
)

// plainNumber spells a number in digits with no exponent, or as NaN, Infinity or -Infinity.
func plainNumber(from change.Type) Func {
	switch kind := from.Kind; {
	case kind == change.Boolean || isInteger(kind):
		return func(dst []byte, value change.Value) ([]byte, error) {
			return strconv.AppendInt(dst, value.Number, 10), nil
		}
	case isFloat(kind):
		return func(dst []byte, value change.Value) ([]byte, error) {
			return appendFloat(dst, value.Float(), 'f', widthOf(kind)), nil
		}
	case kind == change.Decimal || kind == change.Money:
		return func(dst []byte, value change.Value) ([]byte, error) { return change.AppendDecimal(dst, value), nil }
	case isText(kind):
		return parseNumber
	default:
		return nil
	}
}

func parseNumber(dst []byte, text change.Value) ([]byte, error) {
	if !finite(text.Bytes()) {
		return append(dst, text.Bytes()...), nil
	}
	unscaled, scale, valid := change.AppendParsed(make([]byte, 0, 16), text.Bytes())
	if !valid {
		return dst, errNoNumber
	}
	return change.AppendDecimal(dst, change.NewValue(int64(scale), unscaled)), nil
}

func finite(number []byte) bool {
	return string(number) != "NaN" && string(number) != "Infinity" && string(number) != "-Infinity"
}

func widthOf(kind change.Kind) int {
	if kind == change.Float32 {
		return 32
	}
	return 64
}

func appendFloat(dst []byte, number float64, format byte, width int) []byte {
	if math.IsInf(number, 0) {
		return change.AppendDecimal(dst, change.Float(number))
	}
	return strconv.AppendFloat(dst, number, format, -1, width)
}

// trimFraction drops the zeros that end a plain number's fraction, and then a bare point.
func trimFraction(number []byte) []byte {
	if bytes.IndexByte(number, '.') < 0 {
		return number
	}
	return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
}

// asFloat reads a plain number, and reports whether the float would be shown with the same digits.
func asFloat(number []byte, width int) (float float64, exact bool) {
	float, err := strconv.ParseFloat(string(number), width)
	return float, err == nil && bytes.Equal(appendFloat(make([]byte, 0, 32), float, 'f', width), trimFraction(number))
}

func toBoolean(from change.Type) Func {
	if from.Kind == change.Bits {
		return spelling(from).checked(isBit)
	}
	if from.Kind != change.Boolean && !isInteger(from.Kind) && from.Kind != change.Decimal {
		return nil
	}
	return plainNumber(from).checked(isBit)
}

func isBit(text []byte) error {
	if string(text) != "0" && string(text) != "1" {
		return errors.New("it is neither 0 nor 1")
	}
	return nil
}

func (d Destination) toInteger(from change.Type) Func {
	least, most := d.Min, d.Max
	if d.Base == "year" {
		least = 1901 // MySQL takes a small number for the last digits of a year.
	}
	within := func(number int64) bool {
		return number == 0 || number >= least && (number < 0 || uint64(number) <= most)
	}
	if isInteger(from.Kind) {
		return func(dst []byte, value change.Value) ([]byte, error) {
			if !within(value.Number) {
				return dst, errRange
			}
			return strconv.AppendInt(dst, value.Number, 10), nil
		}
	}
	plain := plainNumber(from)
	if from.Kind == change.Interval {
		plain = microseconds
	}
	if plain == nil {
		return nil
	}
	return func(dst []byte, value change.Value) ([]byte, error) {
		grown, err := plain(dst, value)
		if err != nil {
			return dst, err
		}
		number, whole := new(big.Int).SetString(string(trimFraction(grown[len(dst):])), 10)
		switch {
		case !whole:
			return dst, errors.New("it is not a whole number")
		case number.IsInt64() && within(number.Int64()), number.IsUint64() && !number.IsInt64() && number.Uint64() <= most:
			return number.Append(dst, 10), nil
		default:
			return dst, errRange
		}
	}
}

func (d Destination) toFloat(from change.Type) Func {
	width, plain := widthOf(d.Type.Kind), plainNumber(from)
	if plain == nil || from.Kind == change.Boolean {
		return nil
	}
	// MySQL's float(7,2) rounds as a decimal does.
	var digits, scale int
	if _, err := fmt.Sscanf(d.SQL, d.Base+"(%d,%d)", &digits, &scale); err == nil && d.Dialect.IsMySQL() {
		plain = plain.checked(withinDigits(digits, scale))
	}
	asItIs, onlyFinite := isFloat(from.Kind) && digits == 0, d.Dialect.IsMySQL()
	return func(dst []byte, value change.Value) ([]byte, error) {
		number := value.Float()
		if !asItIs || width == 32 && float64(float32(number)) != number {
			grown, err := plain(dst, value)
			if err != nil {
				return dst, err
			}
			var exact bool
			if number, exact = asFloat(grown[len(dst):], width); !exact {
				return dst, errRounded
			}
		}
		if onlyFinite && (math.IsNaN(number) || math.IsInf(number, 0)) {
			return dst, errNotFinite
		}
		// All of a single's digits are spelled, because MySQL reads it as a double and compares it as one.
		return appendFloat(dst, number, 'g', 64), nil
	}
}

// moneyScale is that of PostgreSQL's money under the locale C, which the session has.
const moneyScale = 2

func (d Destination) toDecimal(from change.Type) Func {
	plain := plainNumber(from)
	switch {
	case d.Type.Kind == change.Money && from.Kind == change.Money:
		// Money is stored as a count of coins, wherever a locale puts the point.
		return func(dst []byte, value change.Value) ([]byte, error) {
			return change.AppendDecimal(dst, change.NewValue(moneyScale, value.Bytes())), nil
		}
	case d.Type.Kind == change.Money:
		return plain.checked(withinDigits(19, moneyScale))
	case d.Dialect.IsMySQL():
		plain = plain.checked(func(number []byte) error {
			if !finite(number) {
				return errNotFinite
			}
			return nil
		})
	}
	if d.Type.Length == 0 {
		return plain
	}
	return plain.checked(withinDigits(d.Type.Length, d.Type.Scale))
}

func withinDigits(digits, scale int) func([]byte) error {
	return func(number []byte) error {
		if !finite(number) {
			return nil
		}
		whole, fraction, _ := bytes.Cut(trimFraction(number), []byte("."))
		whole = bytes.TrimLeft(whole, "-0")
		zeros := len(whole) - len(bytes.TrimRight(whole, "0"))
		switch {
		case len(fraction) > max(scale, 0), len(whole) > 0 && zeros < -scale:
			return errRounded
		case len(whole) > max(digits-scale, 0):
			return errRange
		default:
			return nil
		}
	}
}

// survivesAffinity approves text for a SQLite column that turns whatever looks like a number into one.
func survivesAffinity(text []byte) error {
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	if errors.Is(err, strconv.ErrSyntax) || err == nil && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return nil
	}
	if integer, err := strconv.ParseInt(string(text), 10, 64); err == nil && strconv.FormatInt(integer, 10) == string(text) {
		return nil
	}
	if _, exact := asFloat(text, 64); !exact {
		return errors.New("SQLite would store it as another number; declare the column as TEXT")
	}
	return nil
}
