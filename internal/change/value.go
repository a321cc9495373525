package change

import (
	"bytes"
	"math"
)

// State says whether a value is known.
type State uint8

// The states. The zero Value is Null.
const (
	Null      State = iota
	Present         // Known, and not null.
	Unchanged       // Left out of an update because it kept its value, as PostgreSQL does with TOAST.
	Absent          // Left out of a partial row image; nothing is known about it.
)

// Value is a view of one cell. Its Kind says how to read Number and Bytes. Bytes is borrowed: it lives as long as
// the batch or buffer that it came from.
type Value struct {
	Bytes  []byte
	Number int64
	State  State
}

// Int returns a present integer.
func Int(number int64) Value { return Value{State: Present, Number: number} }

// Bool returns a present boolean.
func Bool(truth bool) Value {
	if truth {
		return Int(1)
	}
	return Int(0)
}

// Float returns a present floating-point number.
func Float(number float64) Value { return Int(int64(math.Float64bits(number))) }

// Bytes returns a present value that borrows data.
func Bytes(data []byte) Value { return Value{State: Present, Bytes: data} }

// String returns present text.
func String(text string) Value { return Bytes([]byte(text)) }

// Float reads a value of a floating-point kind.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.Number)) }

// Equal reports whether two values of one type have the same state and canonical form.
func (v Value) Equal(other Value) bool {
	return v.State == other.State && v.Number == other.Number && bytes.Equal(v.Bytes, other.Bytes)
}
