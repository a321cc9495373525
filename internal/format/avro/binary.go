package avro

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
)

var spellings = map[kind]format.Spelling{
	booleanKind: spellBoolean, intKind: spellLong, longKind: spellLong, floatKind: spellFloat, doubleKind: spellDouble,
	stringKind: spellBytes, bytesKind: spellBytes,
}

// appendLong relies on Go's varint being Avro's.
func appendLong(buffer []byte, number int64) []byte { return binary.AppendVarint(buffer, number) }

func spellBoolean(buffer []byte, value change.Value) []byte {
	return append(buffer, byte(value.Number))
}

func spellLong(buffer []byte, value change.Value) []byte { return appendLong(buffer, value.Number) }

func spellFloat(buffer []byte, value change.Value) []byte {
	return binary.LittleEndian.AppendUint32(buffer, math.Float32bits(float32(value.Float())))
}

func spellDouble(buffer []byte, value change.Value) []byte {
	return binary.LittleEndian.AppendUint64(buffer, uint64(value.Number))
}

func spellBytes(buffer []byte, value change.Value) []byte {
	return append(appendLong(buffer, int64(len(value.Bytes()))), value.Bytes()...)
}

var errShort = errors.New("it ends too soon")

// input is the rest of a value's bytes. After a failure it is empty, and yields zeros.
type input struct {
	rest  []byte
	cells *format.Cells
	// allowance is how many more bytes lists may take.
	allowance int
	err       error
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.rest, in.err = nil, err
	}
}

func (in *input) long() int64 {
	number, width := binary.Varint(in.rest)
	switch {
	case width == 0:
		in.fail(errShort)
	case width < 0:
		in.fail(errors.New("a number has more than 64 bits"))
	default:
		in.rest = in.rest[width:]
	}
	return number
}

// index reads a number below a limit, which is at least one.
func (in *input) index(limit int) int {
	index := in.long()
	if index < 0 || index >= int64(limit) {
		in.fail(errors.New("it picks an alternative that its type does not have"))
		return 0
	}
	return int(index)
}

func (in *input) take(size int64) []byte {
	if size < 0 || size > int64(len(in.rest)) {
		in.fail(errShort)
		return nil
	}
	taken := in.rest[:size]
	in.rest = in.rest[size:]
	return taken
}

// word reads a little-endian number of up to eight bytes.
func (in *input) word(size int64) uint64 {
	var padded [8]byte
	copy(padded[:], in.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}
