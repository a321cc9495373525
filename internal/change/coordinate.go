package change

import (
	"encoding/binary"
	"math"
)

// CoordinateSize is the bytes that one coordinate takes.
const CoordinateSize = 8

// AppendCoordinate adds a coordinate to the Bytes of a geometric kind. It is a little-endian float64, as in
// well-known binary.
func AppendCoordinate(dst []byte, coordinate float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(coordinate))
}

// Coordinate reads one coordinate of a geometric kind.
func (v Value) Coordinate(index int) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(v.Bytes()[index*CoordinateSize:]))
}
