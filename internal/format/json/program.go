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
	Scalar func(*plan.Schema) Spelling
	// ReplaceNull writes a schema's default in place of null.
	ReplaceNull bool
}

// Compile prepares an encoder that writes a node in the style.
func (s Style) Compile(node plan.Node) format.Encoder {
	p := program{style: s}
	p.value(node)
	return p.finish()
}

// program flattens a tree of expressions into a list of steps. Everything that does not depend on the change,
// such as names, punctuation and the whole schema, is merged into the constant bytes between them.
type program struct {
	style   Style
	steps   []step
	pending []byte // Constant bytes since the last step.
}

// step writes constant bytes, then one scalar or one nested program.
type step struct {
	prefix []byte

	eval  plan.Eval
	spell Spelling
	// other runs in place of spell if there is no eval, or if its value is not present.
	other format.Encoder
	reach plan.Reach
}

// finish also merges each run of steps whose output holds for more than one change.
func (p *program) finish() format.Encoder {
	var merged []step
	for rest := p.steps; len(rest) > 0; {
		next, length := rest[0], 1
		if next.reach != plan.OneChange {
			for length < len(rest) && rest[length].reach == next.reach {
				length++
			}
			next = step{other: remembered(join(rest[:length], nil), next.reach)}
		}
		merged, rest = append(merged, next), rest[length:]
	}
	return join(merged, p.pending)
}

// remembered repeats an encoder's last output for as long as that holds.
func remembered(encode format.Encoder, reach plan.Reach) format.Encoder {
	var output []byte
	var stamp uint64
	return func(buffer []byte, env *plan.Env) []byte {
		if current := env.Stamp(reach); current != stamp || output == nil {
			output, stamp = encode(output[:0], env), current
		}
		return append(buffer, output...)
	}
}

func join(steps []step, suffix []byte) format.Encoder {
	return func(buffer []byte, env *plan.Env) []byte {
		for i := range steps {
			step := &steps[i]
			buffer = append(buffer, step.prefix...)
			if step.eval != nil {
				if value := step.eval(env); value.State == change.Present {
					buffer = step.spell(buffer, value)
					continue
				}
			}
			buffer = step.other(buffer, env)
		}
		return append(buffer, suffix...)
	}
}

func (p *program) literal(text string) { p.pending = append(p.pending, text...) }

func (p *program) quote(text string) {
	p.pending = p.style.Scalar(plan.Required(plan.String))(p.pending, change.String(text))
}

func (p *program) add(next step) {
	next.prefix, p.pending = p.pending, nil
	p.steps = append(p.steps, next)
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
		p.add(step{other: p.style.each(node.Schema, expr)})
	default:
		if choice, isCase := expr.(plan.Case); isCase && node.Schema.Type >= plan.Array {
			p.add(step{other: p.style.choose(node.Schema, choice)})
			return
		}
		p.add(step{eval: plan.Compile(expr), spell: p.style.Scalar(node.Schema), other: p.style.null(node.Schema), reach: plan.ReachOf(expr)})
	}
}

func (p *program) constant(schema *plan.Schema, value change.Value) {
	switch {
	case value.State == change.Present:
		p.pending = p.style.Scalar(schema)(p.pending, value)
	case p.style.ReplaceNull && schema.Default != nil:
		p.defaultOf(schema)
	case schema.Optional:
		p.literal("null")
	default:
		p.add(step{other: func(buffer []byte, env *plan.Env) []byte {
			env.Fail(fault.BadRecord.Errorf("a field that its schema requires has no value"))
			return buffer
		}})
	}
}

// defaultOf writes a schema's default, which refers to no change and so can be computed now.
func (p *program) defaultOf(schema *plan.Schema) {
	bare := *schema
	bare.Default, bare.Optional = nil, true
	p.pending = p.style.Compile(plan.Node{Schema: &bare, Expr: schema.Default})(p.pending, &plan.Env{})
}

func (p *program) record(schema *plan.Schema, record plan.Record) {
	p.literal("{")
	for i, field := range schema.Fields {
		p.separate(i)
		p.quote(field.Name)
		p.literal(":")
		p.value(plan.Node{Schema: field.Schema, Expr: record[i]})
	}
	p.literal("}")
}

func (p *program) separate(index int) {
	if index > 0 {
		p.literal(",")
	}
}

func (s Style) null(schema *plan.Schema) format.Encoder {
	return s.Compile(plan.Node{Schema: schema, Expr: plan.Null})
}

func (s Style) choose(schema *plan.Schema, choice plan.Case) format.Encoder {
	on := plan.Compile(choice.On)
	var branches [4]format.Encoder
	for state, branch := range choice.Branches() {
		branches[state] = s.Compile(plan.Node{Schema: schema, Expr: branch})
	}
	return func(buffer []byte, env *plan.Env) []byte { return branches[on(env).State](buffer, env) }
}

// each writes an array, a map with string keys as an object, and any other map as an array of pairs.
func (s Style) each(schema *plan.Schema, each plan.Each) format.Encoder {
	value := plan.Node{Schema: schema.Items, Expr: each.Value}
	key := plan.Node{Schema: schema.Keys, Expr: each.Key}
	brackets := "[]"
	var parts []format.Encoder // One for each list item that makes up an element.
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
		outer := env.Item
		buffer = append(buffer, brackets[0])
		for rest := list.Bytes(); len(rest) > 0; {
			for _, part := range parts {
				env.Item, rest = change.CutItem(rest)
				buffer = part(buffer, env)
			}
			if len(rest) > 0 {
				buffer = append(buffer, ',')
			}
		}
		env.Item = outer
		return append(buffer, brackets[1])
	}
}

func (s Style) between(before string, node plan.Node, after string) format.Encoder {
	p := program{style: s}
	p.literal(before)
	p.value(node)
	p.literal(after)
	return p.finish()
}
