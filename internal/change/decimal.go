package change

import (
	"bytes"
	"math/big"
	"math/bits"
	"slices"
)

// Finite reports whether a Decimal is a number, rather than NaN or an infinity.
func (v Value) Finite() bool { return len(v.Bytes()) > 0 }

// AppendUnscaled appends the Bytes of a Decimal whose unscaled value is number.
func AppendUnscaled(dst []byte, number int64) []byte {
	significant := bits.Len64(uint64(number ^ number>>63))
	for shift := significant &^ 7; shift >= 0; shift -= 8 {
		dst = append(dst, byte(number>>shift))
	}
	return dst
}

// AppendBigUnscaled is AppendUnscaled for a number of any size.
func AppendBigUnscaled(dst []byte, number *big.Int) []byte {
	negative := number.Sign() < 0
	if negative {
		number = new(big.Int).Not(number)
	}
	size := number.BitLen()/8 + 1
	dst = slices.Grow(dst, size)[:len(dst)+size]
	added := number.FillBytes(dst[len(dst)-size:])
	if negative {
		for i := range added {
			added[i] = ^added[i]
		}
	}
	return dst
}

// Unscaled reads the Bytes of a finite Decimal, if they fit 64 bits.
func Unscaled(unscaled []byte) (number int64, fits bool) {
	if len(unscaled) > 8 {
		return 0, false
	}
	number = int64(int8(unscaled[0]))
	for _, next := range unscaled[1:] {
		number = number<<8 | int64(next)
	}
	return number, true
}

// BigUnscaled reads the Bytes of a finite Decimal of any size.
func BigUnscaled(unscaled []byte) *big.Int {
	number := new(big.Int).SetBytes(unscaled)
	if int8(unscaled[0]) < 0 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	return number
}

// AppendParsed appends the Bytes of the Decimal that text spells with an optional minus, digits and a point.
func AppendParsed(dst, text []byte) (grown []byte, scale int, valid bool) {
	unsigned, negative := bytes.CutPrefix(text, []byte("-"))
	number := append(make(words, 0, usualWords), 0)
	latest, unit := uint64(0), uint64(1)
	for i, character := range unsigned {
		switch digit := uint64(character - '0'); {
		case digit <= 9:
			if latest, unit = latest*10+digit, unit*10; unit == wordUnit {
				number, latest, unit = number.multiplyAdd(unit, latest), 0, 1
			}
		case character == '.' && scale == 0 && i+1 < len(unsigned):
			scale = len(unsigned) - 1 - i
		default:
			return dst, 0, false
		}
	}
	if len(unsigned) == 0 {
		return dst, 0, false
	}
	if number = number.multiplyAdd(unit, latest); negative {
		number.negate()
	}
	return number.appendUnscaled(dst), scale, true
}

// AppendRescaled appends the Bytes of a finite Decimal at another scale, unless that would drop a digit other than 0.
func AppendRescaled(dst []byte, decimal Value, scale int) (grown []byte, exact bool) {
	var buffer [32]byte
	shifted := AppendDecimal(buffer[:0], NewValue(decimal.Number-int64(scale), decimal.Bytes()))
	whole, dropped, _ := bytes.Cut(shifted, []byte("."))
	if len(bytes.TrimLeft(dropped, "0")) > 0 {
		return dst, false
	}
	dst, _, _ = AppendParsed(dst, whole)
	return dst, true
}

// AppendDecimal spells a Decimal with no exponent and with as many digits after the point as its scale.
func AppendDecimal(dst []byte, decimal Value) []byte {
	if !decimal.Finite() {
		return appendNonFinite(dst, decimal.Float())
	}
	first := len(dst)
	if dst = make(words, 0, usualWords).read(decimal.Bytes()).appendDigits(dst); dst[first] == '-' {
		first++
	}
	scale := int(decimal.Number)
	if scale > 0 {
		dst = insertZeros(dst, first, max(scale+1-len(dst[first:]), 0))
		return slices.Insert(dst, len(dst)-scale, '.')
	}
	if bytes.Equal(dst[first:], []byte("0")) {
		return dst
	}
	return insertZeros(dst, len(dst), -scale)
}

func appendNonFinite(dst []byte, number float64) []byte {
	switch {
	case number > 0:
		return append(dst, "Infinity"...)
	case number < 0:
		return append(dst, "-Infinity"...)
	default:
		return append(dst, "NaN"...)
	}
}

func insertZeros(text []byte, at, count int) []byte {
	text = slices.Grow(text, count)[:len(text)+count]
	copy(text[at+count:], text[at:])
	for i := range count {
		text[at+i] = '0'
	}
	return text
}
