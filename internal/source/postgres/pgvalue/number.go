package pgvalue

import (
	"math"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
)

func decodeBoolean(text, scratch []byte) (change.Value, []byte, error) {
	truth := string(text) == "t"
	if !truth && string(text) != "f" {
		return change.Value{}, scratch, errMalformed
	}
	return change.Bool(truth), scratch, nil
}

func decodeInteger(text, scratch []byte) (change.Value, []byte, error) {
	s := scanner{rest: text}
	return change.Int(s.integer()), scratch, s.finish()
}

func floatDecoder(bits int) Decoder {
	return func(text, scratch []byte) (change.Value, []byte, error) {
		number, err := strconv.ParseFloat(string(text), bits)
		if err != nil {
			return change.Value{}, scratch, errMalformed
		}
		return change.Float(number), scratch, nil
	}
}

func decodeNumeric(text, scratch []byte) (change.Value, []byte, error) {
	scratch, scale, valid := change.AppendParsed(scratch[:0], text)
	switch {
	case valid:
		return change.NewValue(int64(scale), scratch), scratch, nil
	case string(text) == "NaN":
		return change.Float(math.NaN()), scratch, nil
	case string(text) == "Infinity":
		return change.Float(math.Inf(1)), scratch, nil
	case string(text) == "-Infinity":
		return change.Float(math.Inf(-1)), scratch, nil
	default:
		return change.Value{}, scratch, errMalformed
	}
}

// fixedDecoder reads a numeric of a declared scale. The text has another one if that is negative, or if it is a
// default's.
func fixedDecoder(scale int) Decoder {
	return func(text, scratch []byte) (change.Value, []byte, error) {
		value, scratch, err := decodeNumeric(text, scratch)
		if !value.Finite() || value.Number == int64(scale) {
			return value, scratch, err
		}
		scratch, exact := change.AppendRescaled(scratch, value, scale)
		if !exact {
			return change.Value{}, scratch, errMalformed
		}
		return change.NewValue(int64(scale), scratch[len(value.Bytes()):]), scratch, nil
	}
}
