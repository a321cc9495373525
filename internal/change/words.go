package change

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

// words is an integer of any size in two's complement, lowest word first. It converts between digits and a Decimal's
// Bytes on the stack, whereas math/big allocates several times for each value.
type words []uint64

const (
	// usualWords holds 76 digits. A longer number moves to the heap.
	usualWords = 4
	// wordUnit is the greatest power of ten in a word.
	wordUnit, wordDigits = 1e19, 19
)

func (w words) negative() bool { return int64(w[len(w)-1]) < 0 }

func (w words) negate() {
	var borrow uint64
	for i := range w {
		w[i], borrow = bits.Sub64(0, w[i], borrow)
	}
}

// multiplyAdd takes a number that is not negative.
func (w words) multiplyAdd(factor, carry uint64) words {
	for i := range w {
		high, low := bits.Mul64(w[i], factor)
		w[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
	if carry != 0 {
		w = append(w, carry)
	}
	if w.negative() {
		w = append(w, 0)
	}
	return w
}

// read overwrites the words with the Bytes of a finite Decimal.
func (w words) read(unscaled []byte) words {
	for w = w[:0]; len(unscaled) > 8; unscaled = unscaled[:len(unscaled)-8] {
		w = append(w, binary.BigEndian.Uint64(unscaled[len(unscaled)-8:]))
	}
	top, _ := Unscaled(unscaled)
	return append(w, uint64(top))
}

// appendUnscaled leaves out the words that only repeat the sign.
func (w words) appendUnscaled(dst []byte) []byte {
	top := len(w) - 1
	for top > 0 && int64(w[top]) == int64(w[top-1])>>63 {
		top--
	}
	dst = AppendUnscaled(dst, int64(w[top]))
	for _, word := range slices.Backward(w[:top]) {
		dst = binary.BigEndian.AppendUint64(dst, word)
	}
	return dst
}

// appendDigits spells the number, and uses it up.
func (w words) appendDigits(dst []byte) []byte {
	if w.negative() {
		w.negate()
		dst = append(dst, '-')
	}
	groups := make([]uint64, 0, usualWords)
	for len(w) > 1 {
		if w[len(w)-1] == 0 {
			w = w[:len(w)-1]
			continue
		}
		var remainder uint64
		for i, word := range slices.Backward(w) {
			w[i], remainder = bits.Div64(remainder, word, wordUnit)
		}
		groups = append(groups, remainder)
	}
	dst = strconv.AppendUint(dst, w[0], 10)
	for _, group := range slices.Backward(groups) {
		start := len(dst)
		dst = strconv.AppendUint(dst, group, 10)
		dst = insertZeros(dst, start, wordDigits-len(dst[start:]))
	}
	return dst
}
