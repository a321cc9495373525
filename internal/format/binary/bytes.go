// Package binary holds the converters that put one scalar on a topic as it is: bytes, or a big-endian number.
package binary

import (
	"context"
	"errors"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// Bytes is Kafka Connect's ByteArrayConverter and Debezium's BinaryDataConverter.
type Bytes struct {
	// Delegate, if set, writes whatever is not bytes, such as a heartbeat.
	Delegate format.Format
}

// To implements format.Routed.
func (b Bytes) To(ctx context.Context, topic plan.Expr) format.Format {
	return Bytes{format.To(ctx, topic, b.Delegate)}
}

// Compile implements format.Format.
func (b Bytes) Compile(node plan.Node) (format.Encoder, error) {
	switch {
	case node.Schema.Type == plan.Bytes && node.Schema.Name != plan.DecimalName:
		return scalar(node, format.Verbatim), nil
	case b.Delegate != nil:
		return b.Delegate.Compile(node)
	default:
		return nil, errors.New("it is not bytes, which are all that its converter takes; " +
			"use BinaryDataConverter, and name a converter for the rest in its delegate.converter.type")
	}
}

func scalar(node plan.Node, spell format.Spelling) format.Encoder {
	var p format.Program
	p.Scalar(node.Expr, "", spell, format.Nothing)
	return p.Encoder()
}

var bytesLayout = &format.Layout{Schema: plan.Optional(plan.Bytes)}

// NewDecoder implements format.Reader. The delegate has no part in reading.
func (b Bytes) NewDecoder(context.Context) format.Decoder { return b }

// Decode implements format.Decoder.
func (Bytes) Decode(data []byte, cells *format.Cells) (*format.Layout, error) {
	cells.Values = append(cells.Values, change.Bytes(data))
	return bytesLayout, nil
}
