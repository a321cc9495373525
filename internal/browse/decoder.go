package browse

import (
	"bytes"
	"context"
	stdjson "encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/avro"
	"github.com/rowtide/rowtide/internal/format/binary"
	"github.com/rowtide/rowtide/internal/format/cloudevents"
	"github.com/rowtide/rowtide/internal/format/json"
)

// mostShapes bounds what is remembered about one part of a topic. A full cache starts again.
const mostShapes = 256

// Notation says how a key or a value is written.
type Notation string

// The notations. Only those of JSONWithSchema and Avro say what their values mean.
const (
	JSONWithSchema Notation = "json-with-schema"
	JSON           Notation = "json"
	Avro           Notation = "avro"
	Scalar         Notation = "scalar"
	Text           Notation = "text"
	Bytes          Notation = "bytes"
)

// decoder reads the keys or the values of a topic. A topic outlives its writers' settings, so it takes JSON whatever is expected.
type decoder struct {
	json, avro, scalar format.Decoder
	// structured says that anything but JSON and Avro is a fault.
	structured bool
	shapes     map[*format.Layout]*shape

	// These describe the last data, until the next. The shape is nil for a null, and for what has no layout.
	data     []byte
	notation Notation
	shape    *shape
	cells    format.Cells
	// problem says why the data could not be decoded.
	problem error
}

func newDecoder(ctx context.Context, written format.Reader) *decoder {
	// With Schemas, a layout that was inferred has a Doubt.
	d := &decoder{json: json.Format{Schemas: true}.NewDecoder(ctx), shapes: map[*format.Layout]*shape{}}
	switch converter := written.(type) {
	case nil, binary.Bytes:
	case json.Format, cloudevents.Format:
		d.structured = true
	case avro.Converter:
		converter.ReplaceNull = false
		d.avro, d.structured = converter.NewDecoder(ctx), true
	case Registry:
		converter.ReplaceNull = false
		d.avro = converter.NewDecoder(ctx)
	default:
		d.scalar = converter.NewDecoder(ctx)
	}
	return d
}

// Registry stands for a converter where all that is known is whom to ask about any Avro that turns up.
type Registry struct{ avro.Converter }

var errNotStructured = errors.New("it is neither JSON nor in the notation of its connector's converter")

// decode fails only if the data is not to blame, as when the registry is down.
func (d *decoder) decode(data []byte) error {
	d.data, d.notation, d.shape, d.problem = data, "", nil, nil
	switch start := bytes.TrimLeft(data, " \t\r\n"); {
	case data == nil:
	case d.scalar != nil && d.try(d.scalar, Scalar):
	case d.avro != nil && len(data) > 0 && data[0] == 0:
		if !d.try(d.avro, Avro) && fault.ClassOf(d.problem) != fault.BadRecord {
			return d.problem
		}
	case bytes.HasPrefix(start, []byte("{")):
		// What the reader refuses, such as a payload that departs from its schema, can still be shown as it is.
		if !d.try(d.json, JSON) && stdjson.Valid(data) {
			d.notation, d.problem = JSON, nil
		}
	case stdjson.Valid(data):
		d.notation, d.problem = JSON, nil
	case d.structured:
		d.problem = errNotStructured
	case isText(data):
		d.notation = Text
	default:
		d.notation = Bytes
	}
	return nil
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

func (d *decoder) try(reader format.Decoder, notation Notation) bool {
	d.cells.Reset()
	layout, err := reader.Decode(d.data, &d.cells)
	if d.problem = err; err != nil {
		return false
	}
	if layout == nil {
		d.data = nil
		return true
	}
	if d.notation = notation; notation == JSON && layout.Doubt == nil {
		d.notation = JSONWithSchema
	}
	if d.shape = d.shapes[layout]; d.shape == nil {
		if len(d.shapes) == mostShapes {
			clear(d.shapes)
		}
		d.shape = newShape(layout.Schema)
		d.shapes[layout] = d.shape
	}
	return true
}

// append spells the last data as JSON. Nothing is left out of what could not be decoded.
func (d *decoder) append(dst []byte) []byte {
	switch {
	case d.problem != nil:
		dst = append(appendString(append(dst, `{"__unreadable":`...), []byte(d.problem.Error())), `,"content":`...)
		return append(appendOpaque(dst, d.data), '}')
	case d.shape != nil:
		return d.shape.whole(dst, d.cells.Values)
	case d.notation == JSON:
		dst, _ = appendCompact(dst, d.data)
		return dst
	default:
		return appendOpaque(dst, d.data)
	}
}
