package avro

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/registry"
)

// mostSchemas bounds the schemas that one decoder remembers. When they are that many, it starts again.
const mostSchemas = 256

// NewDecoder implements format.Reader. Each record is read in the schema that it was written in.
func (c Converter) NewDecoder(ctx context.Context) format.Decoder {
	return &decoder{Converter: c, ctx: ctx, roots: map[uint32]*root{}}
}

type decoder struct {
	Converter
	ctx   context.Context
	roots map[uint32]*root
	// input is here because it would otherwise be allocated for each value.
	input input
}

// root is the layout of a whole key or value and its reader, or why there is none.
type root struct {
	format.Layout
	reader  *reader
	refusal error
}

// Decode implements format.Decoder.
func (d *decoder) Decode(data []byte, cells *format.Cells) (*format.Layout, error) {
	if len(data) < headerSize || data[0] != 0 {
		return nil, fault.BadRecord.Errorf("it does not start with a zero byte and a schema's id, " +
			"so the Avro converter did not write it; check the sink's converters")
	}
	id := binary.BigEndian.Uint32(data[1:])
	root, err := d.root(id)
	if err != nil {
		return nil, fmt.Errorf("its schema, with id %d: %w", id, err)
	}

	in := &d.input
	*in = input{rest: data[headerSize:], cells: cells, allowance: format.MostGrowth(len(data))}
	start, value := len(cells.Values), cells.Extend(root.reader.width)
	root.reader.read(in, value)
	if len(in.rest) > 0 {
		in.fail(errors.New("there is more after its end"))
	}
	switch {
	case in.err != nil:
		return nil, fault.BadRecord.Errorf("it does not match its schema, with id %d: %w", id, in.err)
	case value[0].State != change.Present:
		cells.Values = cells.Values[:start]
		return nil, nil
	default:
		return &root.Layout, nil
	}
}

func (d *decoder) root(id uint32) (*root, error) {
	if known := d.roots[id]; known != nil {
		return known, known.refusal
	}
	fetched, err := d.Registry.Fetch(d.ctx, int(id))
	if errors.Is(err, registry.ErrNotFound) {
		return nil, fault.BadRecord.Errorf("%w", err)
	} else if err != nil {
		return nil, err
	}
	made := &root{}
	if made.reader, err = d.wholeReader(fetched.Texts); err != nil {
		made.refusal = fault.BadRecord.Errorf("%w", err)
	} else {
		made.Schema = made.reader.schema
	}
	if len(d.roots) == mostSchemas {
		clear(d.roots)
	}
	d.roots[id] = made
	return made, made.refusal
}

func (c Converter) wholeReader(texts []string) (*reader, error) {
	parsed, err := parse(texts)
	if err != nil {
		return nil, err
	}
	whole, err := c.restore(parsed, field{})
	if err == nil && parsed.kind == bytesKind {
		// Confluent leaves out the length of bytes that are the whole value.
		whole.read = bytesReader(whole.schema, func(in *input) int64 { return int64(len(in.rest)) })
	}
	return whole, err
}
