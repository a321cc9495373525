package browse

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/source/kafka"
	"github.com/rowtide/rowtide/internal/spell"
)

// speller appends a value as JSON, given cells that start with its own.
type speller func(dst []byte, cells []change.Value) []byte

// shape spells the values of one schema.
type shape struct {
	schema *plan.Schema
	whole  speller
	// The rest is set for a Debezium event.
	envelope      *kafka.Envelope
	before, after member
}

// member is a field of a struct. The zero member is one that the struct lacks.
type member struct {
	schema *plan.Schema
	// label is all that precedes its value.
	label []byte
	cell  int
	spell speller
}

func (m member) present(cells []change.Value) bool {
	return m.schema != nil && cells[m.cell].State == change.Present
}

func newShape(schema *plan.Schema) *shape {
	s := &shape{schema: schema, envelope: kafka.EnvelopeOf(schema)}
	if s.envelope == nil {
		s.whole = spellerOf(schema)
		return s
	}
	members := membersOf(schema)
	for i, field := range schema.Fields {
		if field.Name != "before" && field.Name != "after" {
			continue
		}
		if s.envelope.OfDocument() && field.Schema.Type == plan.String {
			members[i].spell = nullable(spellDocument)
		}
		if field.Name == "before" {
			s.before = members[i]
		} else {
			s.after = members[i]
		}
	}
	s.whole = structSpeller(members)
	return s
}

func spellerOf(schema *plan.Schema) speller {
	return nullable(readable(schema, plainSpeller(schema)))
}

func nullable(present speller) speller {
	return func(dst []byte, cells []change.Value) []byte {
		if cells[0].State != change.Present {
			return append(dst, "null"...)
		}
		return present(dst, cells)
	}
}

func plainSpeller(schema *plan.Schema) speller {
	switch schema.Type {
	case plan.Struct:
		return structSpeller(membersOf(schema))
	case plan.Array:
		return listSpeller("[]", listPart{"", schema.Items, ""})
	case plan.Map:
		if keys := schema.Keys; keys.Type == plan.String && !keys.Optional && keys.Name == "" {
			return listSpeller("{}", listPart{"", keys, ":"}, listPart{"", schema.Items, ""})
		}
		return listSpeller("[]", listPart{"[", schema.Keys, ","}, listPart{"", schema.Items, "]"})
	case plan.String:
		if logical, _ := logicalOf(schema); logical.Kind == change.JSON {
			return spellDocument
		}
		return func(dst []byte, cells []change.Value) []byte { return appendString(dst, cells[0].Bytes()) }
	default:
		scalar := json.Format{}.Spelling(schema)
		return func(dst []byte, cells []change.Value) []byte { return scalar(dst, cells[0]) }
	}
}

// spellDocument leaves a scalar as text, so that JSON's null differs from SQL's.
func spellDocument(dst []byte, cells []change.Value) []byte {
	text := cells[0].Bytes()
	if len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		if grown, valid := appendCompact(dst, text); valid {
			return grown
		}
	}
	return appendString(dst, text)
}

func membersOf(schema *plan.Schema) []member {
	members, cell := make([]member, len(schema.Fields)), 1
	for i, field := range schema.Fields {
		var label []byte
		if i > 0 {
			label = []byte(",")
		}
		members[i] = member{field.Schema, append(appendString(label, []byte(field.Name)), ':'), cell, spellerOf(field.Schema)}
		cell += format.Width(field.Schema)
	}
	return members
}

func structSpeller(members []member) speller {
	return func(dst []byte, cells []change.Value) []byte {
		dst = append(dst, '{')
		for i := range members {
			member := &members[i]
			dst = member.spell(append(dst, member.label...), cells[member.cell:])
		}
		return append(dst, '}')
	}
}

// listPart is one of the items that make up an element of a list.
type listPart struct {
	before string
	schema *plan.Schema
	after  string
}

func listSpeller(brackets string, parts ...listPart) speller {
	spellers := make([]speller, len(parts))
	for i, part := range parts {
		spellers[i] = spellerOf(part.schema)
	}
	var unpacked []change.Value
	return func(dst []byte, cells []change.Value) []byte {
		dst = append(dst, brackets[0])
		for list, separator := cells[0].Bytes(), ""; len(list) > 0; separator = "," {
			dst = append(dst, separator...)
			for i, part := range parts {
				var item change.Value
				item, list = change.CutItem(list)
				unpacked = append(unpacked[:0], item)
				for fields := item.Bytes(); part.schema.Type == plan.Struct && len(fields) > 0; {
					item, fields = change.CutItem(fields)
					unpacked = append(unpacked, item)
				}
				dst = append(spellers[i](append(dst, part.before...), unpacked), part.after...)
			}
		}
		return append(dst, brackets[1])
	}
}

// logicalOf returns the type that a schema's name stands for, and what turns an env's Item into a value of it. That is nil
// if the schema has no such name.
func logicalOf(schema *plan.Schema) (change.Type, plan.Eval) {
	if schema.Name == "" {
		return change.Type{}, nil
	}
	restored, eval, _ := column.Restore(plan.Member{Node: plan.Node{Schema: schema, Expr: plan.Item{}}}, nil)
	return restored.Type, eval
}

// readable spells decimals, bits, dates and times for people. It leaves to plain any value that has no exact spelling.
func readable(schema *plan.Schema, plain speller) speller {
	logical, restore := logicalOf(schema)
	isNumber := logical.Kind == change.Decimal || logical.Kind == change.Money
	if schema.Type == plan.String || !isNumber && (logical.Kind < change.Bits || logical.Kind > change.Interval) {
		return plain
	}
	text, width, quote := spell.Of(logical), format.Width(schema), `"`
	if isNumber {
		quote = ""
	}
	var env plan.Env
	var fields []byte
	return func(dst []byte, cells []change.Value) []byte {
		env.Scratch, env.Item = env.Scratch[:0], cells[0]
		if schema.Type == plan.Struct {
			fields = fields[:0]
			for _, cell := range cells[1:width] {
				fields = change.AppendItem(fields, cell)
			}
			env.Item = change.Bytes(fields)
		}
		if value, err := env.Try(restore); err == nil && value.State == change.Present {
			if spelled, err := text(append(dst, quote...), value); err == nil {
				return append(spelled, quote...)
			}
		}
		return plain(dst, cells)
	}
}
