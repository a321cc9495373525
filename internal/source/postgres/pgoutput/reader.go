package pgoutput

import (
	"bytes"
	"encoding/binary"
)

// reader cuts fields off a message. Past the end it yields zeros and notes the failure, so that a parser checks once.
type reader struct {
	rest   []byte
	failed bool
}

var zeros [8]byte

func (r *reader) take(length int) []byte {
	if uint(length) > uint(len(r.rest)) {
		r.rest, r.failed = nil, true
		return zeros[:]
	}
	field := r.rest[:length:length]
	r.rest = r.rest[length:]
	return field
}

func (r *reader) byte() byte     { return r.take(1)[0] }
func (r *reader) uint16() uint16 { return binary.BigEndian.Uint16(r.take(2)) }
func (r *reader) uint32() uint32 { return binary.BigEndian.Uint32(r.take(4)) }
func (r *reader) uint64() uint64 { return binary.BigEndian.Uint64(r.take(8)) }

// text cuts off a string that ends in a zero byte.
func (r *reader) text() []byte {
	text := r.take(bytes.IndexByte(r.rest, 0))
	r.take(1)
	return text
}
