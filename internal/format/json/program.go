package json

import (
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// Style is a notation with JSON's brackets and its own spelling of scalars.
type Style struct {
	Scalar func(*plan.Schema) format.Spelling
	// ReplaceNull writes a schema's default in place of null.
	ReplaceNull bool
}

// Compile prepares an encoder that writes a node in the style.
func (s Style) Compile(node plan.Node) format.Encoder { return s.between("", node, "") }

// Default spells a schema's default, which refers to no change and so can be computed at once.
func (s Style) Default(schema *plan.Schema) string {
	bare := *schema
	bare.Default, bare.Optional = nil, true
	return string(s.Compile(plan.Node{Schema: &bare, Expr: schema.Default})(nil, &plan.Env{}))
}

// program is a format.Program in a style.
type program struct {
	format.Program
	style Style
}

func (p *program) quote(text string) {
	p.Constant(p.style.Scalar(plan.Required(plan.String)), change.String(text))
}

func (p *program) value(node plan.Node) {
	switch expr := node.Expr.(type) {
	case nil:
		p.constant(node.Schema, change.Value{})
	case plan.Const:
		p.constant(node.Schema, change.Value(expr))
	case plan.Native:
		p.value(plan.Node{Schema: node.Schema, Expr: expr.Shown})
	case plan.Record:
		p.record(node.Schema, expr)
	case plan.Each:
		p.Nested(p.style.each(node.Schema, expr))
	default:
		if choice, isCase := expr.(plan.Case); isCase && node.Schema.Type >= plan.Array {
			p.Choose(choice, func(branch plan.Expr) format.Encoder {
				return p.style.Compile(plan.Node{Schema: node.Schema, Expr: branch})
			})
			return
		}
		p.Scalar(expr, "", p.style.Scalar(node.Schema), p.style.null(node.Schema))
	}
}

func (p *program) constant(schema *plan.Schema, value change.Value) {
	switch {
	case value.State == change.Present:
		p.Constant(p.style.Scalar(schema), value)
	case p.style.ReplaceNull && schema.Default != nil:
		p.Literal(p.style.Default(schema))
	case schema.Optional:
		p.Literal("null")
	default:
		p.Nested(format.Failing(fault.BadRecord.Errorf("a field that its schema requires has no value")))
	}
}

func (p *program) record(schema *plan.Schema, record plan.Record) {
	p.Literal("{")
	for i, field := range schema.Fields {
		p.separate(i)
		p.quote(field.Name)
		p.Literal(":")
		p.value(plan.Node{Schema: field.Schema, Expr: record[i]})
	}
	p.Literal("}")
}

func (p *program) separate(index int) {
	if index > 0 {
		p.Literal(",")
	}
}

func (s Style) null(schema *plan.Schema) format.Encoder {
	return s.Compile(plan.Node{Schema: schema, Expr: plan.Null})
}

// each writes an array, a map with string keys as an object, and any other map as an array of pairs.
func (s Style) each(schema *plan.Schema, each plan.Each) format.Encoder {
	value := plan.Node{Schema: schema.Items, Expr: each.Value}
	key := plan.Node{Schema: schema.Keys, Expr: each.Key}
	brackets := "[]"
	var parts []format.Encoder
	switch {
	case schema.Type == plan.Array:
		parts = []format.Encoder{s.Compile(value)}
	case schema.Type != plan.Map:
		panic(fmt.Sprintf("json: a list cannot fill a schema of type %s", typeNames[schema.Type]))
	case key.Schema.Type == plan.String && !key.Schema.Optional:
		brackets, parts = "{}", []format.Encoder{s.between("", key, ":"), s.Compile(value)}
	default:
		parts = []format.Encoder{s.between("[", key, ","), s.between("", value, "]")}
	}

	of, null := plan.Compile(each.Of), s.null(schema)
	return func(buffer []byte, env *plan.Env) []byte {
		list := of(env)
		if list.State != change.Present {
			return null(buffer, env)
		}
		return append(format.AppendElements(append(buffer, brackets[0]), env, list.Bytes(), parts, ","), brackets[1])
	}
}

func (s Style) between(before string, node plan.Node, after string) format.Encoder {
	p := program{style: s}
	p.Literal(before)
	p.value(node)
	p.Literal(after)
	return p.Encoder()
}
