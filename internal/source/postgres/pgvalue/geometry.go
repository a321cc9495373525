package pgvalue

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/rowtide/rowtide/internal/change"
)

// anyPoints stands for the number of coordinates of a figure that has one point or more.
const anyPoints = 0

// figureDecoder reads one of PostgreSQL's own geometric types. Each spells its coordinates in the canonical order,
// and only a path's brackets carry meaning.
func figureDecoder(kind change.Kind, coordinates int) Decoder {
	const punctuation = "()[]{}<>,"
	stops := setOf(punctuation)
	return func(text, scratch []byte) (change.Value, []byte, error) {
		scratch = scratch[:0]
		s := scanner{rest: bytes.TrimLeft(text, punctuation)}
		for len(s.rest) > 0 {
			scratch = change.AppendCoordinate(scratch, s.float(64, stops))
			s.rest = bytes.TrimLeft(s.rest, punctuation)
		}
		count := len(scratch) / change.CoordinateSize
		s.require(count > 0 && (count == coordinates || coordinates == anyPoints && count%2 == 0))
		value := change.Bytes(scratch)
		if kind == change.Path && bytes.HasPrefix(text, []byte("(")) {
			value.Number = 1
		}
		return value, scratch, s.finish()
	}
}

// decodeGeometry reads PostGIS's extended well-known binary, in hexadecimal. It starts with a byte order, a type
// and, if the type has a flag, a spatial reference id.
func decodeGeometry(text, scratch []byte) (change.Value, []byte, error) {
	const shortest, hasReference = 9, 0x20000000
	scratch, err := hex.AppendDecode(scratch[:0], text)
	if err != nil || len(scratch) < shortest {
		return change.Value{}, scratch, errMalformed
	}
	var order binary.ByteOrder = binary.LittleEndian
	if scratch[0] == 0 {
		order = binary.BigEndian
	}
	value := change.Bytes(scratch)
	if order.Uint32(scratch[1:])&hasReference != 0 {
		value.Number = int64(int32(order.Uint32(scratch[5:])))
	}
	return value, scratch, nil
}
