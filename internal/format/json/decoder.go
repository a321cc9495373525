package json

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
)

// NewDecoder implements format.Reader. The decoder reads JSON with and without a schema, whatever Schemas says. That
// only settles the cases that are in doubt.
func (f Format) NewDecoder(context.Context) format.Decoder {
	d := &decoder{Format: f}
	if f.Schemas {
		d.bare.doubt = errors.New(`it is not of the form {"schema": ..., "payload": ...}; ` +
			"if the topic holds plain JSON, set the converter's schemas.enable to false")
	}
	return d
}

// recentSchemas is how many schemas can be recognised by comparison alone. Any other has to be scanned first.
const recentSchemas = 8

type decoder struct {
	Format
	schemas cache[*root]
	recent  []*root
	// bare reads JSON with no wrapper, and undeclared a payload whose schema is null.
	bare, undeclared inference
	// scanner is here because it would otherwise be allocated for each value.
	scanner scanner
}

// root is the layout of a whole key or value, and its parser.
type root struct {
	format.Layout
	parser *parser
	// text spells the schema, if that was embedded.
	text    string
	scanner scanner
}

// decode reads all of a scanner's input.
func (r *root) decode(s scanner) error {
	r.scanner = s
	r.parser.append(&r.scanner)
	r.scanner.end()
	err := r.scanner.err
	r.scanner = scanner{}
	return err
}

// try is decode for input that may not fit, in which case it adds no cells.
func (r *root) try(s scanner) bool {
	start := len(s.cells.Values)
	if r.decode(s) != nil {
		s.cells.Values = s.cells.Values[:start]
		return false
	}
	return true
}

// Decode implements format.Decoder.
func (d *decoder) Decode(data []byte, cells *format.Cells) (*format.Layout, error) {
	start := len(cells.Values)
	d.scanner = scanner{data: data, cells: cells}
	layout, wrapped, err := d.unwrap(&d.scanner)
	d.scanner = scanner{}
	if !wrapped {
		cells.Values = cells.Values[:start]
		layout, err = d.plain(data, cells)
	}
	switch {
	case err != nil:
		return nil, fault.BadRecord.Errorf("%w", err)
	case layout == nil || cells.Values[start].State != change.Present:
		cells.Values = cells.Values[:start]
		return nil, nil
	default:
		return layout, nil
	}
}

func (d *decoder) plain(data []byte, cells *format.Cells) (*format.Layout, error) {
	if s := (scanner{data: data}); s.null() {
		s.end()
		return nil, s.err
	}
	return d.bare.decode(data, cells)
}

// wrapper holds the members of what may be a schema and its payload.
type wrapper struct {
	hasSchema bool
	// schema is nil if it is null or, with invalid set, no schema at all.
	schema  *root
	invalid error
	payload []byte
	// decoded is set if the payload's cells have been appended.
	decoded bool
}

// unwrap reads a schema and a payload, unless the input turns out to be something else.
func (d *decoder) unwrap(s *scanner) (layout *format.Layout, wrapped bool, err error) {
	if s.peek() != '{' {
		return nil, false, nil
	}
	var w wrapper
	for name := range s.members {
		switch {
		case string(name) == "schema" && !w.hasSchema:
			w.hasSchema = true
			w.schema, w.invalid = d.schema(s)
		case string(name) == "payload" && w.payload == nil:
			w.readPayload(s)
		default:
			return nil, false, nil
		}
	}
	s.end()
	switch {
	case s.err != nil:
		return nil, true, explain(s.err)
	case !w.hasSchema || w.payload == nil:
		return nil, false, nil
	case w.invalid != nil:
		return nil, d.Schemas, w.invalid
	case string(w.payload) == "null":
		return nil, true, nil
	case w.schema == nil && !d.Schemas && w.payload[0] != '{':
		return nil, false, nil
	case w.schema == nil:
		layout, err = d.undeclared.decode(w.payload, s.cells)
		return layout, true, err
	case w.decoded:
		return &w.schema.Layout, true, nil
	default:
		return &w.schema.Layout, true, explain(w.schema.decode(scanner{data: w.payload, cells: s.cells}))
	}
}

func (w *wrapper) readPayload(s *scanner) {
	if w.schema == nil || s.peek() == 'n' {
		w.payload = s.skip()
		return
	}
	start := s.at
	w.schema.parser.append(s)
	w.payload, w.decoded = s.data[start:s.at], true
}

func explain(err error) error {
	if err == nil || errors.Is(err, errSyntax) {
		return err
	}
	return fmt.Errorf("it does not match its schema: %w", err)
}

// schema passes over an embedded schema, and parses it only if it is new.
func (d *decoder) schema(s *scanner) (*root, error) {
	if s.null() {
		return nil, nil
	}
	for _, known := range d.recent {
		if s.take(known.text) {
			return known, nil
		}
	}
	text := s.skip()
	if s.err != nil {
		return nil, s.err
	}
	found, known := d.schemas.get(text)
	if !known {
		parser, err := d.parseSchema(text)
		if err != nil {
			return nil, err
		}
		found = &root{Layout: format.Layout{Schema: parser.schema}, parser: parser, text: string(text)}
		d.schemas.put(found.text, found)
	}
	d.recent = slices.Insert(d.recent[:min(len(d.recent), recentSchemas-1)], 0, found)
	return found, nil
}
