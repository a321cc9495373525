package avro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// compile prepares the binary encoding of a node in a schema, which need not be the one derived from its own. It
// fails, naming the field, if that would drop a field or change what a value means.
func (c Converter) compile(node plan.Node, into *schema) (format.Encoder, error) {
	if into.kind == bytesKind && node.Schema.Type == plan.Bytes {
		// Confluent leaves out the length of bytes that are the whole value.
		var bare format.Program
		bare.Scalar(node.Expr, "", format.Verbatim,
			format.Failing(fault.BadRecord.Errorf("it is null, which its Avro schema does not allow")))
		return bare.Encoder(), nil
	}
	compiler := compiler{Converter: c}
	encode := compiler.encoder(slot{Node: node, into: into})
	return encode, compiler.err
}

type compiler struct {
	Converter
	err error // The first.
}

// slot is a node and the schema in which it is written.
type slot struct {
	plan.Node
	into *schema
	// path names the field, for messages.
	path string
}

func (s slot) with(expr plan.Expr) slot {
	s.Expr = expr
	return s
}

func (s slot) String() string {
	if s.path == "" {
		return "the whole value"
	}
	return "field " + strings.TrimPrefix(s.path, ".")
}

func (c *compiler) fail(message string, arguments ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(message, arguments...))
}

func (c *compiler) encoder(s slot) format.Encoder {
	var p format.Program
	c.value(&p, s)
	return p.Encoder()
}

func (c *compiler) value(p *format.Program, s slot) {
	if native, is := s.Expr.(plan.Native); is {
		c.value(p, s.with(native.Shown))
		return
	}
	if constant, is := s.Expr.(plan.Const); s.Expr == nil || is && constant.State != change.Present {
		c.null(p, s)
		return
	}
	index := s.into.memberFor(s.Schema)
	if index < 0 {
		c.fail("%s is %s, but %s in the Avro schema", s, describe(s.Schema), s.into)
		return
	}
	tag, member := s.into.tag(index), s.into.members()[index]

	switch expr := s.Expr.(type) {
	case plan.Const:
		p.Literal(tag)
		p.Constant(spelling(s.Schema, member), change.Value(expr))
	case plan.Record:
		p.Literal(tag)
		c.record(p, s, expr, member)
	case plan.Each:
		p.Nested(c.each(s, expr, tag, member))
	default:
		if choice, isCase := expr.(plan.Case); isCase && s.Schema.Type >= plan.Array {
			p.Choose(choice, func(branch plan.Expr) format.Encoder { return c.encoder(s.with(branch)) })
			return
		}
		p.Scalar(expr, tag, spelling(s.Schema, member), c.encoder(s.with(plan.Null)))
	}
}

func (c *compiler) null(p *format.Program, s slot) {
	index := slices.IndexFunc(s.into.members(), func(member *schema) bool { return member.kind == nullKind })
	switch {
	case c.ReplaceNull && s.Schema.Default != nil:
		bare := *s.Schema
		bare.Default = nil
		s.Node = plan.Node{Schema: &bare, Expr: s.Schema.Default}
		c.value(p, s)
	case index >= 0:
		p.Literal(s.into.tag(index))
	default:
		p.Nested(format.Failing(fault.BadRecord.Errorf("%s has no value, but its Avro schema requires one", s)))
	}
}

func (c *compiler) record(p *format.Program, s slot, record plan.Record, into *schema) {
	unwritten := map[string]int{}
	for index, field := range s.Schema.Fields {
		unwritten[c.scrub(field.Name)] = index
	}
	for _, field := range into.fields {
		target := slot{into: field.schema, path: s.path + "." + field.name}
		if index, found := unwritten[field.name]; found {
			delete(unwritten, field.name)
			target.Node = plan.Node{Schema: s.Schema.Fields[index].Schema, Expr: record[index]}
			c.value(p, target)
		} else if fallback, err := appendDefault(nil, field.schema, field.fallback); err == nil {
			p.Literal(string(fallback))
		} else {
			c.fail("%s of Avro record %s has no value and no default", target, into.name)
		}
	}
	for _, field := range s.Schema.Fields {
		if _, left := unwritten[c.scrub(field.Name)]; left {
			c.fail("%s is not in Avro record %s", slot{path: s.path + "." + field.Name}, into.name)
		}
	}
}

// each writes a list as one block.
func (c *compiler) each(s slot, each plan.Each, tag string, into *schema) format.Encoder {
	key := slot{plan.Node{Schema: s.Schema.Keys, Expr: each.Key}, keySchema, s.path}
	value := slot{plan.Node{Schema: s.Schema.Items, Expr: each.Value}, into.items, s.path}
	var parts []format.Encoder
	if s.Schema.Type == plan.Map {
		if into.holdsEntries() {
			key.into, value.into = into.items.fields[0].schema, into.items.fields[1].schema
		}
		parts = append(parts, c.encoder(key))
	}
	parts = append(parts, c.encoder(value))

	of, null := plan.Compile(each.Of), c.encoder(s.with(plan.Null))
	return func(buffer []byte, env *plan.Env) []byte {
		list := of(env)
		if list.State != change.Present {
			return null(buffer, env)
		}
		buffer = append(buffer, tag...)
		items := 0
		for rest := list.Bytes(); len(rest) > 0; items++ {
			_, rest = change.CutItem(rest)
		}
		if items > 0 {
			buffer = format.AppendElements(appendLong(buffer, int64(items/len(parts))), env, list.Bytes(), parts, "")
		}
		return appendLong(buffer, 0)
	}
}
