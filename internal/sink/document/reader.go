package document

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/extjson"
)

// reader gives values their canonical forms, which last until it is reset.
type reader struct {
	// extended says that a number with a fraction is a double. In plain JSON it is the digits that were written.
	extended bool
	scratch  []byte
}

func (r *reader) reset(extended bool) { r.extended, r.scratch = extended, r.scratch[:0] }

func (r *reader) keep(scratch []byte) change.Value {
	added := scratch[len(r.scratch):]
	r.scratch = scratch
	return change.Bytes(added)
}

// The milliseconds of the years 1 to 9999, beyond which databases disagree.
const firstInstant, lastInstant = -62135596800000, 253402300799999

// read reports false unless a column of the kind holds the value exactly.
func (r *reader) read(as kind, value *extjson.Value) (canonical change.Value, fits bool) {
	switch own := kindOf(value); {
	case as == anyJSON:
		spelled := appendJSON(r.scratch, value.Raw)
		if r.extended {
			spelled = spelled[:len(r.scratch)+len(unwrapLongs(spelled[len(r.scratch):]))]
		}
		return r.keep(spelled), true
	case as.isNumber() && own.isNumber():
		return r.number(as, own, value)
	case as != own:
		return canonical, false
	}
	switch as {
	case boolean:
		return change.Bool(value.Bool()), true
	case timestamp:
		return change.Int(value.Int() * 1000), value.Int() >= firstInstant && value.Int() <= lastInstant
	case binary:
		return r.keep(value.AppendBytes(r.scratch)), true
	case uuid:
		return r.uuid(r.keep(value.AppendBytes(r.scratch)).Bytes())
	default:
		canonical = r.keep(value.AppendText(r.scratch))
		return canonical, !lostSurrogate(canonical.Bytes(), value.Raw)
	}
}

// lostSurrogate reports whether decoding replaced half of a pair, which UTF-8 cannot spell.
func lostSurrogate(decoded, raw []byte) bool {
	replacement := []byte(string(utf8.RuneError))
	found := bytes.Count(decoded, replacement)
	return found > 0 && found > bytes.Count(raw, replacement)+bytes.Count(bytes.ToLower(raw), []byte(`\ufffd`))
}

func (r *reader) uuid(data []byte) (change.Value, bool) {
	if len(data) != 16 {
		return change.Value{}, false
	}
	spelled := hex.AppendEncode(r.scratch, data[:4])
	for _, group := range [...][]byte{data[4:6], data[6:8], data[8:10], data[10:]} {
		spelled = hex.AppendEncode(append(spelled, '-'), group)
	}
	return r.keep(spelled), true
}

func (r *reader) number(as, own kind, value *extjson.Value) (change.Value, bool) {
	const largestExact = 1 << 53
	switch {
	case as == decimal:
		return r.decimal(value.Text())
	case own == bigint && as == bigint:
		return change.Int(value.Int()), true
	case own == bigint:
		return change.Float(float64(value.Int())), value.Int() >= -largestExact && value.Int() <= largestExact
	case own == decimal:
		return change.Value{}, false
	}
	number := value.Float()
	exact := r.extended || keepsDigits(number, value.Raw)
	if as == double {
		return change.Float(number), exact
	}
	return change.Int(int64(number)), exact && number == math.Trunc(number) && math.Abs(number) < largestExact
}

// keepsDigits reports whether a double, spelled to as many places as a number was, is that number.
func keepsDigits(number float64, written []byte) bool {
	const mostDigits = 17
	var writtenBuffer, spelledBuffer [32]byte
	digits := appendSignificant(writtenBuffer[:0], written)
	if len(digits) == 0 {
		return true
	}
	spelled := strconv.AppendFloat(spelledBuffer[:0], number, 'e', min(len(digits), mostDigits)-1, 64)
	if bytes.Equal(digits, appendSignificant(spelled[:0], spelled)) {
		return true
	}
	shortest := strconv.AppendFloat(spelledBuffer[:0], number, 'e', -1, 64)
	return bytes.Equal(digits, appendSignificant(shortest[:0], shortest))
}

// appendSignificant appends a number's digits, without the zeros at either end.
func appendSignificant(dst, number []byte) []byte {
	for _, character := range number {
		if character|' ' == 'e' {
			break
		}
		if character >= '1' && character <= '9' || character == '0' && len(dst) > 0 {
			dst = append(dst, character)
		}
	}
	return bytes.TrimRight(dst, "0")
}

// decimal refuses NaN, the infinities, and an exponent that would take a page of zeros.
func (r *reader) decimal(number []byte) (change.Value, bool) {
	const largestExponent = 100
	exponent := 0
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.Atoi(string(number[at+1:])); err != nil {
			return change.Value{}, false
		}
		number = number[:at]
	}
	if len(number) > largestExponent || exponent < -largestExponent || exponent > largestExponent {
		return change.Value{}, false
	}
	grown, scale, valid := change.AppendParsed(r.scratch, number)
	return change.NewValue(int64(scale-exponent), r.keep(grown).Bytes()), valid
}

// appendJSON wraps the bare NaN and infinities of MongoDB's strict mode, which no database's JSON functions can read.
func appendJSON(dst, raw []byte) []byte {
	if !bytes.Contains(raw, []byte("NaN")) && !bytes.Contains(raw, []byte("Infinity")) {
		return append(dst, raw...)
	}
	for quoted := false; len(raw) > 0; {
		length := 1
		switch {
		case raw[0] == '"':
			quoted = !quoted
		case raw[0] == '\\':
			length = 2
		case !quoted && (raw[0] == 'N' || raw[0] == 'I' || bytes.HasPrefix(raw, []byte("-I"))):
			rest := bytes.TrimLeft(raw, "-NaInfity")
			dst, raw = append(append(append(dst, `{"$numberDouble": "`...), raw[:len(raw)-len(rest)]...), `"}`...), rest
			continue
		}
		dst, raw = append(dst, raw[:length]...), raw[length:]
	}
	return dst
}

// unwrapLongs overwrites each 64-bit integer with its digits, since JSON functions take its wrapper for no number, or for 0.
// The wrapper's quotes show that it is not within a string.
func unwrapLongs(spelled []byte) []byte {
	const opening, closing = `{"$numberLong": "`, `"}`
	plain := spelled[:0]
	for {
		before, after, found := bytes.Cut(spelled, []byte(opening))
		if plain = append(plain, before...); !found {
			return plain
		}
		digits, rest, _ := bytes.Cut(after, []byte(closing))
		var buffer [20]byte
		number, _ := strconv.ParseInt(string(digits), 10, 64)
		if bytes.Equal(digits, strconv.AppendInt(buffer[:0], number, 10)) && !bytes.HasSuffix(plain, []byte(`{"$date": `)) {
			plain, spelled = append(plain, digits...), rest
		} else {
			plain, spelled = append(plain, opening...), after
		}
	}
}
