package convert

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"time"
	"unsafe"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowtide/rowtide/internal/change"
)

// Packing turns what a Func wrote into PostgreSQL's binary form, which spares the server the parsing.
type Packing struct {
	// Type and OID name a built-in type that has the same binary form as the column's, and can be cast to it.
	Type string
	OID  uint32
	// Append judges no value. It declines any spelling that it is not sure of, such as a date BC, and the text is then for
	// the server to read.
	Append func(dst, text []byte) (grown []byte, sure bool)
}

// AsText takes every value.
var AsText = Packing{"text", pgtype.TextOID, packText}

// Packing returns that of the column's type, if its binary form is known here.
func (d Destination) Packing() (packing Packing, known bool) {
	switch d.Type.Kind {
	case change.Enum:
		return AsText, true
	case change.Opaque:
		return Packing{}, false // It may be named like a built-in type, in another schema.
	default:
		packing, known = packings[d.Base]
		return packing, known
	}
}

var packings = map[string]Packing{
	"text": AsText, "varchar": AsText, "bpchar": AsText, "citext": AsText, "json": AsText,

	"bool":        {"bool", pgtype.BoolOID, packBoolean},
	"int2":        {"int2", pgtype.Int2OID, packInteger(16)},
	"int4":        {"int4", pgtype.Int4OID, packInteger(32)},
	"int8":        {"int8", pgtype.Int8OID, packInteger(64)},
	"float4":      {"float4", pgtype.Float4OID, packFloat(32)},
	"float8":      {"float8", pgtype.Float8OID, packFloat(64)},
	"numeric":     {"numeric", pgtype.NumericOID, packNumeric},
	"jsonb":       {"jsonb", pgtype.JSONBOID, packJSONB},
	"uuid":        {"uuid", pgtype.UUIDOID, packUUID},
	"bytea":       {"bytea", pgtype.ByteaOID, packBytes},
	"date":        {"date", pgtype.DateOID, packDate},
	"time":        {"time", pgtype.TimeOID, packTime},
	"timestamp":   {"timestamp", pgtype.TimestampOID, packTimestamp("")},
	"timestamptz": {"timestamptz", pgtype.TimestamptzOID, packTimestamp("+00")},
}

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// appendBits appends the low bits of a number, in network order.
func appendBits(dst []byte, number uint64, bits int) []byte {
	return binary.BigEndian.AppendUint64(dst, number<<(64-bits))[:len(dst)+bits/8]
}

func packText(dst, text []byte) ([]byte, bool) { return append(dst, text...), true }

func packJSONB(dst, text []byte) ([]byte, bool) {
	const version = 1
	return packText(append(dst, version), text)
}

func packBoolean(dst, text []byte) ([]byte, bool) {
	if isBit(text) != nil {
		return dst, false
	}
	return append(dst, text[0]-'0'), true
}

func packInteger(bits int) func(dst, text []byte) ([]byte, bool) {
	return func(dst, text []byte) ([]byte, bool) {
		number, err := strconv.ParseInt(view(text), 10, bits)
		return appendBits(dst, uint64(number), bits), err == nil
	}
}

func packFloat(bits int) func(dst, text []byte) ([]byte, bool) {
	const quietNaN = 0x7ff8 << 48 // Go's own has a payload.
	return func(dst, text []byte) ([]byte, bool) {
		number, err := strconv.ParseFloat(view(text), bits)
		if math.IsNaN(number) {
			number = math.Float64frombits(quietNaN)
		}
		packed := math.Float64bits(number)
		if bits == 32 {
			packed = uint64(math.Float32bits(float32(number)))
		}
		mayUnderflow := number == 0 && len(text) > len("-0")
		return appendBits(dst, packed, bits), err == nil && !mayUnderflow
	}
}

// packNumeric writes a count of digits in base 10,000, the weight of the first, a sign, the scale, and those digits.
func packNumeric(dst, text []byte) ([]byte, bool) {
	const negative, notANumber, longest, places = 0x4000, 0xc000, 0x3fff, 4
	if string(text) == "NaN" {
		return appendBits(dst, notANumber<<16, 64), true
	}
	var sign int
	if unsigned, signed := bytes.CutPrefix(text, []byte("-")); signed {
		text, sign = unsigned, negative
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	before, after := (len(whole)+places-1)/places, (len(fraction)+places-1)/places
	for _, word := range [...]int{before + after, before - 1, sign, len(fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	sure := len(whole) > 0 && len(text) <= longest
	// Places count from the point, and those beyond either end hold zeros.
	for first := -before * places; first < after*places; first += places {
		var digit uint16
		for place := first; place < first+places; place++ {
			var decimal byte
			if place < 0 && -place <= len(whole) {
				decimal = whole[len(whole)+place] - '0'
			} else if place >= 0 && place < len(fraction) {
				decimal = fraction[place] - '0'
			}
			digit, sure = digit*10+uint16(decimal), sure && decimal <= 9
		}
		dst = binary.BigEndian.AppendUint16(dst, digit)
	}
	return dst, sure
}

func packUUID(dst, text []byte) ([]byte, bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return dst, false
	}
	digits := append(append(make([]byte, 0, 32), text[:8]...), text[9:13]...)
	digits = append(append(append(digits, text[14:18]...), text[19:23]...), text[24:]...)
	dst, err := hex.AppendDecode(dst, digits)
	return dst, err == nil
}

func packBytes(dst, text []byte) ([]byte, bool) {
	digits, inHex := bytes.CutPrefix(text, []byte(`\x`))
	dst, err := hex.AppendDecode(dst, digits)
	return dst, inHex && err == nil
}

func packDate(dst, text []byte) ([]byte, bool) {
	if infinity, infinite := infinityOf(text, 32); infinite {
		return appendBits(dst, infinity, 32), true
	}
	microseconds, sure := sinceEpoch(view(text), "00:00:00")
	return appendBits(dst, uint64(microseconds/change.Day), 32), sure
}

func packTime(dst, text []byte) ([]byte, bool) {
	microseconds, sure := sinceEpoch("2000-01-01", view(text))
	return appendBits(dst, uint64(microseconds), 64), sure
}

func packTimestamp(zone string) func(dst, text []byte) ([]byte, bool) {
	const space = len(time.DateOnly)
	return func(dst, text []byte) ([]byte, bool) {
		if infinity, infinite := infinityOf(text, 64); infinite {
			return appendBits(dst, infinity, 64), true
		}
		end := len(text) - len(zone)
		if end <= space || text[space] != ' ' || string(text[end:]) != zone {
			return dst, false
		}
		microseconds, sure := sinceEpoch(view(text[:space]), view(text[space+1:end]))
		return appendBits(dst, uint64(microseconds), 64), sure
	}
}

// infinityOf gives the greatest or the least signed number of a width, which stand for the infinities.
func infinityOf(text []byte, bits int) (packed uint64, infinite bool) {
	if string(text) == "infinity" {
		return 1<<(bits-1) - 1, true
	}
	return 1 << (bits - 1), string(text) == "-infinity"
}

// sinceEpoch counts microseconds from the start of 2000, as PostgreSQL does.
func sinceEpoch(date, clock string) (microseconds int64, sure bool) {
	const epoch = 946_684_800 * change.Second
	if len(date) != len(time.DateOnly) || date < "0001" || len(clock) < len(time.TimeOnly) || len(clock) > len("15:04:05.000000") {
		return 0, false
	}
	var moment time.Time
	err := moment.UnmarshalText(append(append(append(append(make([]byte, 0, 32), date...), 'T'), clock...), 'Z'))
	return moment.UnixMicro() - epoch, err == nil
}
