// Package javahash computes the hashes by which Debezium chooses a partition, so that a row stays on the partition
// that it had.
package javahash

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
)

const multiplier = 31

// Boolean is Boolean.hashCode.
func Boolean(truth bool) int32 {
	if truth {
		return 1231
	}
	return 1237
}

// Long is Long.hashCode, and Date's of that many milliseconds.
func Long(number int64) int32 { return int32(number ^ number>>32) }

// Double is Double.hashCode.
func Double(number float64) int32 {
	if math.IsNaN(number) {
		return 0x7ff80000
	}
	return Long(int64(math.Float64bits(number)))
}

// Float is Float.hashCode.
func Float(number float32) int32 {
	if math.IsNaN(float64(number)) {
		return 0x7fc00000
	}
	return int32(math.Float32bits(number))
}

// String is String.hashCode of text in UTF-8.
func String(text []byte) (hash int32) {
	for len(text) > 0 {
		character, width := utf8.DecodeRune(text)
		if utf16.RuneLen(character) == 2 {
			var high rune
			high, character = utf16.EncodeRune(character)
			hash = hash*multiplier + high
		}
		hash, text = hash*multiplier+character, text[width:]
	}
	return hash
}

// Buffer is ByteBuffer.hashCode, which goes from the last byte to the first.
func Buffer(data []byte) int32 {
	hash := int32(1)
	for _, each := range slices.Backward(data) {
		hash = hash*multiplier + int32(int8(each))
	}
	return hash
}

// Decimal is BigDecimal.hashCode. The unscaled value is in big-endian two's complement.
func Decimal(unscaled []byte, scale int) int32 {
	number := change.BigUnscaled(unscaled)
	var hash int32
	for words := number.FillBytes(make([]byte, wordBytes(number))); len(words) > 0; words = words[4:] {
		hash = hash*multiplier + int32(binary.BigEndian.Uint32(words))
	}
	return hash*int32(number.Sign())*multiplier + int32(scale)
}

// wordBytes is the size of a magnitude in whole words of 32 bits.
func wordBytes(number *big.Int) int { return (number.BitLen() + 31) / 32 * 4 }
