package binary

import (
	"context"
	"fmt"
	"math"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// Number is one of Kafka Connect's converters for a number or a boolean.
type Number struct {
	name   string
	size   int
	layout *format.Layout
}

// The converters.
var (
	Boolean = newNumber("a boolean", plan.Boolean, 1)
	Short   = newNumber("an int16", plan.Int16, 2)
	Integer = newNumber("an int32", plan.Int32, 4)
	Long    = newNumber("an int64", plan.Int64, 8)
	Float   = newNumber("a float32", plan.Float32, 4)
	Double  = newNumber("a float64", plan.Float64, 8)
)

func newNumber(name string, kind plan.Type, size int) Number {
	return Number{name, size, &format.Layout{Schema: plan.Optional(kind)}}
}

// Compile implements format.Format.
func (n Number) Compile(node plan.Node) (format.Encoder, error) {
	if node.Schema.Type != n.layout.Schema.Type {
		return nil, fmt.Errorf("it is not %s, which is all that its converter takes; "+
			"make it one with the transforms ExtractField and Cast, or use another converter", n.name)
	}
	return scalar(node, n.spell), nil
}

func (n Number) spell(buffer []byte, value change.Value) []byte {
	bits := value.Number
	if n == Float {
		bits = int64(math.Float32bits(float32(value.Float())))
	}
	for shift := 8 * (n.size - 1); shift >= 0; shift -= 8 {
		buffer = append(buffer, byte(bits>>shift))
	}
	return buffer
}

// NewDecoder implements format.Reader.
func (n Number) NewDecoder(context.Context) format.Decoder { return n }

// Decode implements format.Decoder.
func (n Number) Decode(data []byte, cells *format.Cells) (*format.Layout, error) {
	if len(data) != n.size || n == Boolean && data[0] > 1 {
		return nil, fault.BadRecord.Errorf("its %d byte(s) are not %s", len(data), n.name)
	}
	bits := int64(int8(data[0]))
	for _, next := range data[1:] {
		bits = bits<<8 | int64(next)
	}
	value := change.Int(bits)
	if n == Float {
		value = change.Float(float64(math.Float32frombits(uint32(bits))))
	}
	cells.Values = append(cells.Values, value)
	return n.layout, nil
}
