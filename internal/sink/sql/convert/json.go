package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/spell"
)

func (d Destination) toJSON(from change.Type) Func {
	convert := jsonOf(from)
	if from.Kind == change.Text || from.Kind == change.Opaque {
		convert = Func(spell.Verbatim).checked(func(text []byte) error {
			if !json.Valid(text) {
				return errors.New("it is not JSON")
			}
			return nil
		})
	}
	if d.Dialect == schema.MySQL {
		return convert.checked(numbersSurvive)
	}
	return convert
}

// jsonOf spells values as JSON. What JSON has no type for is a string, and so is a number that a reader of doubles
// would round.
func jsonOf(of change.Type) Func {
	write := spell.Of(of)
	switch kind := of.Kind; {
	case kind == change.JSON, kind == change.Boolean, kind.IsInteger():
		return write
	case kind == change.Array, kind == change.Vector:
		return spell.JSONArrayOf(jsonOf(*of.Element))
	case kind == change.Map:
		return func(dst []byte, object change.Value) ([]byte, error) {
			return change.AppendJSONObject(dst, object.Bytes()), nil
		}
	}
	numeric := of.Kind.IsFloat() || of.Kind == change.Decimal || of.Kind == change.Money
	return func(dst []byte, value change.Value) ([]byte, error) {
		grown, err := write(dst, value)
		if err != nil {
			return dst, err
		}
		if text := grown[len(dst):]; !numeric || !spell.Finite(text) || !fitsDouble(string(text)) {
			return append(dst, change.AppendJSONString(grown, text)[len(grown):]...), nil // It is quoted past its own end.
		}
		return grown, nil
	}
}

// longNumber finds what may be a number with more digits, or a smaller size, than a double has.
var longNumber = regexp.MustCompile(`[0-9.]{16}|[eE]-[0-9]{3}`)

// numbersSurvive approves a document for MySQL, which keeps each number as a 64-bit integer or a double.
func numbersSurvive(document []byte) error {
	if !longNumber.Match(document) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		number, isNumber := token.(json.Number)
		if !isNumber || fitsDouble(number.String()) {
			continue
		}
		if integer, whole := new(big.Int).SetString(number.String(), 10); !whole || !integer.IsInt64() && !integer.IsUint64() {
			return fmt.Errorf("MySQL would round the number %.40s in it; a longtext column would keep it", number)
		}
	}
	return nil
}

// fitsDouble reports whether the nearest double is shown as the same number.
func fitsDouble(number string) bool {
	double, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return false
	}
	shown, _ := new(big.Rat).SetString(strconv.FormatFloat(double, 'g', -1, 64))
	exact, valid := new(big.Rat).SetString(number)
	return valid && shown != nil && exact.Cmp(shown) == 0
}
