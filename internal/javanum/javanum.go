// Package javanum spells numbers as Java does, which is how they appear in everything that Debezium writes.
package javanum

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
)

// AppendFloat spells f as Float.toString does if bits is 32, and as Double.toString does if it is 64. NaN and the
// infinities come out as bare words, which JSON needs quoted.
//
// It follows Java 19 and later. Earlier versions give some numbers a needless extra digit.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return change.AppendDecimal(dst, change.Float(f))
	case size != 0 && (size < 1e-3 || size >= 1e7):
		return appendScientific(dst, f, bits)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, bits), ".0"...)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}

func appendScientific(dst []byte, f float64, bits int) []byte {
	var buffer [32]byte
	text := strconv.AppendFloat(buffer[:0], f, 'E', -1, bits)
	if bytes.IndexByte(text, '.') < 0 {
		// Java writes at least two digits, and picks the nearest two: the least double is 4.9E-324, not 5.0E-324.
		text = strconv.AppendFloat(buffer[:0], f, 'E', 1, bits)
	}
	sign := bytes.IndexByte(text, 'E') + 1
	dst = append(dst, text[:sign]...)
	if text[sign] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(text[sign+1:], "0")...)
}

// AppendDecimal spells a number as BigDecimal.toString does: plainly, unless its scale is negative or it is less
// than a millionth. The unscaled value is in big-endian two's complement, and not empty.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	const leastPlainExponent = -6
	if scale >= 0 && scale <= -leastPlainExponent {
		return change.AppendDecimal(dst, change.NewValue(int64(scale), unscaled))
	}
	start := len(dst)
	dst = change.AppendDecimal(dst, change.Bytes(unscaled))
	digits := len(bytes.TrimPrefix(dst[start:], []byte("-")))
	exponent := digits - 1 - scale
	if scale > 0 && exponent >= leastPlainExponent {
		return change.AppendDecimal(dst[:start], change.NewValue(int64(scale), unscaled))
	}
	if digits > 1 {
		dst = slices.Insert(dst, len(dst)-digits+1, '.')
	}
	dst = append(dst, 'E')
	if exponent > 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(exponent), 10)
}
