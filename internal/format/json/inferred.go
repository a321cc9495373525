package json

import (
	"slices"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// kind is all that JSON with no schema says about a value's type.
type kind byte

const (
	nullKind kind = iota
	booleanKind
	integerKind
	numberKind
	stringKind
	documentKind // An object or an array that is kept as text.
	rowKind      // An object that becomes a struct.
)

var inferredSchemas = [...]*plan.Schema{
	nullKind:    {Type: plan.String, Optional: true, Name: plan.UnknownName},
	booleanKind: plan.Optional(plan.Boolean),
	integerKind: plan.Optional(plan.Int64),
	numberKind: {Type: plan.Struct, Optional: true, Name: plan.VariableDecimalName, Version: 1, Fields: []plan.Field{
		{Name: "scale", Schema: plan.Required(plan.Int32)}, {Name: "value", Schema: plan.Required(plan.Bytes)},
	}},
	stringKind:   plan.Optional(plan.String),
	documentKind: {Type: plan.String, Optional: true, Name: plan.JSONName, Version: 1},
}

// outline is a value's kind and, for a row, those of its fields.
type outline struct {
	name   string
	kind   kind
	fields []outline
}

// inference reads JSON that has no schema, by making one up.
//
// A schema for each pattern of nulls would make 2^n of them. So a null fits a field of any type, an integer fits one
// that has held other numbers, and each set of field names remembers its types. That makes at most 2n schemas.
type inference struct {
	doubt error
	// kinds holds the kinds that each set of names last had.
	kinds  cache[[]kind]
	roots  cache[*root]
	latest *root
}

// decode reads a value that is not null.
func (n *inference) decode(data []byte, cells *format.Cells) (*format.Layout, error) {
	if n.latest != nil && n.latest.try(scanner{data: data, cells: cells}) {
		return &n.latest.Layout, nil
	}
	s := scanner{data: data, cells: cells}
	found := sketch(&s)
	if s.end(); s.err != nil {
		return nil, s.err
	}
	n.settle(&found)
	signature := found.appendSignature(nil)
	chosen, known := n.roots.get(signature)
	if !known {
		parser, err := found.parser()
		if err != nil {
			return nil, err
		}
		chosen = &root{Layout: format.Layout{Schema: parser.schema, Doubt: n.doubt}, parser: parser}
		n.roots.put(string(signature), chosen)
	}
	n.latest = chosen
	return &chosen.Layout, chosen.decode(scanner{data: data, cells: cells})
}

// sketch reads a value's outline, two objects deep.
func sketch(s *scanner) outline {
	switch first := s.peek(); {
	case first == '{' && s.depth < 2:
		row := outline{kind: rowKind}
		for name := range s.members {
			field := sketch(s)
			field.name = string(name)
			row.fields = append(row.fields, field)
		}
		return row
	case startsNumber(first):
		text, whole := s.number()
		if _, fits := integer(text); whole && fits {
			return outline{kind: integerKind}
		}
		return outline{kind: numberKind}
	default:
		s.skip()
		return outline{kind: kindsByFirstByte[first]}
	}
}

var kindsByFirstByte = [256]kind{'{': documentKind, '[': documentKind, '"': stringKind, 't': booleanKind, 'f': booleanKind}

// settle decides which objects are rows, and gives their fields the kinds that are remembered.
func (n *inference) settle(top *outline) {
	before, after := top.field("before"), top.field("after")
	hasParts := before.is(rowKind, nullKind) || after.is(rowKind, nullKind) || top.field("source").is(rowKind)
	if !top.field("op").is(stringKind) || !hasParts {
		for i := range top.fields {
			if field := &top.fields[i]; field.kind == rowKind {
				field.kind, field.fields = documentKind, nil
			}
		}
		n.recall(top)
		return
	}
	for i := range top.fields {
		n.recall(&top.fields[i])
	}
	// An envelope's two rows are alike, so that inserts, updates and deletes share a schema.
	switch {
	case before == nil || after == nil:
	case before.kind == nullKind:
		before.kind, before.fields = after.kind, after.fields
	case after.kind == nullKind:
		after.kind, after.fields = before.kind, before.fields
	default:
		n.recall(before)
	}
}

func (n *inference) recall(row *outline) {
	var names []byte
	for _, field := range row.fields {
		names = strconv.AppendQuote(names, field.name)
	}
	kinds, known := n.kinds.get(names)
	if !known {
		kinds = make([]kind, len(row.fields))
		n.kinds.put(string(names), kinds)
	}
	for i := range row.fields {
		field := &row.fields[i]
		if field.kind == nullKind || field.kind == integerKind && kinds[i] == numberKind {
			field.kind = kinds[i]
		}
		kinds[i] = field.kind
	}
}

func (o *outline) field(name string) *outline {
	if index := slices.IndexFunc(o.fields, func(field outline) bool { return field.name == name }); index >= 0 {
		return &o.fields[index]
	}
	return nil
}

func (o *outline) is(kinds ...kind) bool { return o != nil && slices.Contains(kinds, o.kind) }

func (o *outline) appendSignature(signature []byte) []byte {
	signature = append(strconv.AppendQuote(signature, o.name), byte(o.kind))
	for i := range o.fields {
		signature = o.fields[i].appendSignature(signature)
	}
	return append(signature, '}')
}

func (o *outline) parser() (*parser, error) {
	if o.kind == rowKind {
		return o.rowParser()
	}
	p := &parser{schema: inferredSchemas[o.kind], width: format.Width(inferredSchemas[o.kind])}
	switch o.kind {
	case nullKind:
		p.scalar = parseUnknown
	case numberKind:
		p.compound = parseVariableScale
	case documentKind:
		p.scalar = parseDocument
	default:
		return newParser(p.schema, nil)
	}
	return p, nil
}

func (o *outline) rowParser() (*parser, error) {
	schema := plan.Optional(plan.Struct)
	var children []*parser
	for _, field := range o.fields {
		child, err := field.parser()
		if err != nil {
			return nil, err
		}
		children = append(children, child)
		schema.Fields = append(schema.Fields, plan.Field{Name: field.name, Schema: child.schema})
	}
	record, err := newRecordParser(schema, children)
	if err != nil {
		return nil, err
	}
	record.complete = true
	return &parser{schema: schema, width: format.Width(schema), compound: record.parse}, nil
}

func parseUnknown(s *scanner) change.Value {
	s.mismatch("null")
	return change.Value{}
}

func parseVariableScale(s *scanner, into []change.Value) {
	if !startsNumber(s.peek()) {
		s.mismatch("a number")
	}
	decimal := parseNumber(s)
	decimal = rescale(s, decimal, int(max(decimal.Number, 0)))
	into[0], into[1], into[2] = change.Bool(true), change.Int(decimal.Number), change.Bytes(decimal.Bytes())
}

func parseDocument(s *scanner) change.Value {
	if kindsByFirstByte[s.peek()] != documentKind {
		s.mismatch("an object or an array")
	}
	return change.Bytes(s.skip())
}
