package json

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// maxSchemaDepth bounds the nesting of an embedded schema, over which planning takes more than linear time.
const maxSchemaDepth = 100

// declaration is an embedded schema as it is being read. Its attributes may come in any order.
type declaration struct {
	plan.Schema
	typeName, field     string
	keys, items         *parser
	fields              []*parser
	spelledDefault      []byte
	hasField, hasFields bool
}

// parseSchema reads an embedded schema, and returns the parser of its values.
func (f Format) parseSchema(text []byte) (*parser, error) {
	// The cells are never reset, since the defaults live in them.
	s := scanner{data: slices.Clone(text), cells: &format.Cells{}}
	root, _ := f.declared(&s)
	if s.err != nil {
		return nil, fmt.Errorf("its schema is not valid: %w", s.err)
	}
	return root, nil
}

// declared reads one schema. It returns no parser if the scanner has failed.
func (f Format) declared(s *scanner) (*parser, *declaration) {
	if s.peek() != '{' {
		s.mismatch("a schema")
	}
	if s.depth > maxSchemaDepth {
		s.fail(fmt.Errorf("it is nested more than %d deep", maxSchemaDepth))
	}
	d := &declaration{}
	for name := range s.members {
		if !s.null() {
			f.attribute(s, d, string(name))
		}
	}
	if s.err != nil {
		return nil, d
	}
	p, err := d.parser()
	if err == nil && d.spelledDefault != nil {
		err = f.setDefault(p, d.spelledDefault)
	}
	if err != nil {
		s.fail(err)
		return nil, d
	}
	return p, d
}

func (f Format) attribute(s *scanner, d *declaration, name string) {
	text := func() string { return string(parseString(s).Bytes()) }
	switch name {
	case "type":
		d.typeName = text()
	case "optional":
		d.Optional = parseBoolean(s).Number != 0
	case "name":
		d.Name = text()
	case "version":
		d.Version = int(integerParser(plan.Int32, math.MaxInt32)(s).Number)
	case "doc":
		d.Doc = text()
	case "parameters":
		for name := range s.members {
			d.Parameters = append(d.Parameters, plan.Parameter{Name: string(name), Value: text()})
		}
	case "default":
		d.spelledDefault = s.skip()
	case "field":
		d.field, d.hasField = text(), true
	case "keys":
		d.keys, _ = f.declared(s)
	case "items", "values":
		d.items, _ = f.declared(s)
	case "fields":
		d.hasFields = true
		for range s.elements {
			child, field := f.declared(s)
			if child == nil || !field.hasField {
				s.fail(errors.New("a struct's field has no name"))
				return
			}
			d.fields = append(d.fields, child)
			d.Fields = append(d.Fields, plan.Field{Name: field.field, Schema: child.schema})
		}
	default:
		s.skip()
	}
}

func (d *declaration) parser() (*parser, error) {
	index := slices.Index(typeNames[:], d.typeName)
	if index < 0 {
		return nil, fmt.Errorf("%q is not a type", d.typeName)
	}
	schema := d.Schema
	schema.Type, schema.Fields = plan.Type(index), nil
	var children []*parser
	switch {
	case schema.Type == plan.Struct && d.hasFields:
		schema.Fields, children = d.Fields, d.fields
	case schema.Type == plan.Array && d.items != nil:
		schema.Items, children = d.items.schema, []*parser{d.items}
	case schema.Type == plan.Map && d.keys != nil && d.items != nil:
		schema.Keys, schema.Items, children = d.keys.schema, d.items.schema, []*parser{d.keys, d.items}
	case schema.Type >= plan.Array:
		return nil, fmt.Errorf("the type %s does not say what it holds", d.typeName)
	}
	if err := format.CheckName(&schema); err != nil {
		return nil, err
	}
	return newParser(&schema, children)
}

func (f Format) setDefault(p *parser, spelled []byte) error {
	s := scanner{data: spelled, cells: &format.Cells{}}
	if p.append(&s); s.err != nil {
		return fmt.Errorf("a default: %w", s.err)
	}
	if cells := s.cells.Values; cells[0].State == change.Present {
		p.schema.Default = format.Constant(p.schema, cells)
		if f.ReplaceNull {
			p.fallback = cells
		}
	}
	return nil
}
