package format

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Spelling appends a present scalar.
type Spelling func(buffer []byte, value change.Value) []byte

// Verbatim is the Spelling of a string or bytes as they are.
func Verbatim(buffer []byte, value change.Value) []byte { return append(buffer, value.Bytes()...) }

// Program flattens a tree of expressions into a list of steps. Everything that does not depend on the change, such
// as names, punctuation and a whole schema, is merged into the constant bytes between them. The zero Program writes
// nothing.
type Program struct {
	steps   []step
	pending []byte // Constant bytes since the last step.
}

// step writes constant bytes, then one scalar or one nested program.
type step struct {
	prefix []byte

	eval plan.Eval
	// mark comes before a value that is present.
	mark  []byte
	spell Spelling
	// other runs in place of spell if there is no eval, or if its value is not present.
	other Encoder
	reach plan.Reach
}

// Literal adds constant bytes.
func (p *Program) Literal(text string) { p.pending = append(p.pending, text...) }

// Constant adds a value that is known now.
func (p *Program) Constant(spell Spelling, value change.Value) { p.pending = spell(p.pending, value) }

// Scalar adds the value of an expression, after a mark. If it is not present, null runs instead.
func (p *Program) Scalar(expr plan.Expr, mark string, spell Spelling, null Encoder) {
	p.add(step{eval: plan.Compile(expr), mark: []byte(mark), spell: spell, other: null, reach: plan.ReachOf(expr)})
}

// Nested adds whatever an encoder writes.
func (p *Program) Nested(encode Encoder) { p.add(step{other: encode}) }

// Choose adds the branch that a choice takes.
func (p *Program) Choose(choice plan.Case, compile func(branch plan.Expr) Encoder) {
	on := plan.Compile(choice.On)
	var branches [4]Encoder
	for state, branch := range choice.Branches() {
		branches[state] = compile(branch)
	}
	p.Nested(func(buffer []byte, env *plan.Env) []byte { return branches[on(env).State](buffer, env) })
}

func (p *Program) add(next step) {
	next.prefix, p.pending = p.pending, nil
	p.steps = append(p.steps, next)
}

// Encoder finishes the program. It merges each run of steps whose output holds for more than one change.
func (p *Program) Encoder() Encoder {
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

// remembered repeats an encoder's last output for as long as that holds. A failure is not remembered.
func remembered(encode Encoder, reach plan.Reach) Encoder {
	var output []byte
	var stamp uint64
	var sound bool
	return func(buffer []byte, env *plan.Env) []byte {
		if current := env.Stamp(reach); current != stamp || !sound {
			output = encode(output[:0], env)
			stamp, sound = current, env.Err() == nil
		}
		return append(buffer, output...)
	}
}

func join(steps []step, suffix []byte) Encoder {
	return func(buffer []byte, env *plan.Env) []byte {
		for i := range steps {
			step := &steps[i]
			if len(step.prefix) > 0 {
				buffer = append(buffer, step.prefix...)
			}
			if step.eval != nil {
				if value := step.eval(env); value.State == change.Present {
					if len(step.mark) > 0 {
						buffer = append(buffer, step.mark...)
					}
					buffer = step.spell(buffer, value)
					continue
				}
			}
			buffer = step.other(buffer, env)
		}
		return append(buffer, suffix...)
	}
}

// Failing returns an encoder that fails each change that reaches it.
func Failing(err error) Encoder {
	return func(buffer []byte, env *plan.Env) []byte {
		env.Fail(err)
		return buffer
	}
}

// Nothing is the encoder of a key, a value or a header that is null.
func Nothing(buffer []byte, _ *plan.Env) []byte { return buffer }

// AppendElements writes a list with a separator between its elements. Each element takes one item for each part.
func AppendElements(buffer []byte, env *plan.Env, list []byte, parts []Encoder, separator string) []byte {
	outer := env.Item
	for len(list) > 0 {
		for _, part := range parts {
			env.Item, list = change.CutItem(list)
			buffer = part(buffer, env)
		}
		if len(list) > 0 {
			buffer = append(buffer, separator...)
		}
	}
	env.Item = outer
	return buffer
}
