package json

import (
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// Guided is a format.GuidedDecoder for JSON with no wrapper, in whose strings control characters need no escapes.
// The zero Guided is ready for use.
type Guided struct {
	layout *format.Layout
	root   root
}

// DecodeAs implements format.GuidedDecoder.
func (g *Guided) DecodeAs(layout *format.Layout, data []byte, cells *format.Cells) bool {
	if layout != g.layout {
		parser, err := parserOf(layout.Schema)
		if err != nil {
			return false
		}
		g.layout, g.root = layout, root{parser: parser}
	}
	s := scanner{data: data, cells: cells, rawControls: true}
	return s.peek() != 'n' && g.root.try(s)
}

func parserOf(schema *plan.Schema) (*parser, error) {
	for _, each := range []kind{nullKind, numberKind, documentKind} {
		if schema == inferredSchemas[each] {
			return (&outline{kind: each}).parser()
		}
	}
	parts := []*plan.Schema{schema.Keys, schema.Items}
	for _, field := range schema.Fields {
		parts = append(parts, field.Schema)
	}
	var children []*parser
	for _, part := range parts {
		if part == nil {
			continue
		}
		child, err := parserOf(part)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	return newParser(schema, children)
}
