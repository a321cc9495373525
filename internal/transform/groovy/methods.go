package groovy

import (
	"bytes"
	"fmt"
	"unicode/utf16"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

// method is one of a string's, unless it has anyOwner.
type method struct {
	arguments int
	result    kind
	onText    func(text []byte, arguments [2][]byte) change.Value
	// anyOwner is for the methods that Groovy gives to every value, even to null.
	anyOwner func(operands []term) term
}

var methods = map[string]method{
	"startsWith":       question(bytes.HasPrefix),
	"endsWith":         question(bytes.HasSuffix),
	"contains":         question(bytes.Contains),
	"equalsIgnoreCase": question(bytes.EqualFold),
	"toLowerCase":      rewrite(bytes.ToLower),
	"toUpperCase":      rewrite(bytes.ToUpper),
	"trim": rewrite(func(text []byte) []byte {
		return bytes.TrimFunc(text, func(character rune) bool { return character <= ' ' })
	}),
	"replace": {arguments: 2, result: textKind, onText: func(text []byte, arguments [2][]byte) change.Value {
		return change.Bytes(bytes.ReplaceAll(text, arguments[0], arguments[1]))
	}},
	"isEmpty":  {result: booleanKind, onText: func(text []byte, _ [2][]byte) change.Value { return change.Bool(len(text) == 0) }},
	"length":   {result: integerKind, onText: length},
	"size":     {result: integerKind, onText: length},
	"toString": {anyOwner: func(operands []term) term { return spelled(operands[0]) }},
	"equals":   {arguments: 1, anyOwner: func(operands []term) term { return equal(operands[0], operands[1]) }},
}

func question(holds func(text, argument []byte) bool) method {
	return method{arguments: 1, result: booleanKind, onText: func(text []byte, arguments [2][]byte) change.Value {
		return change.Bool(holds(text, arguments[0]))
	}}
}

func rewrite(function func([]byte) []byte) method {
	return method{result: textKind, onText: func(text []byte, _ [2][]byte) change.Value { return change.Bytes(function(text)) }}
}

// length counts UTF-16 units, as Java does.
func length(text []byte, _ [2][]byte) change.Value {
	units := 0
	for _, character := range string(text) {
		units += utf16.RuneLen(character)
	}
	return change.Int(int64(units))
}

// call applies the method to an owner, which is the first operand.
func (m method) call(name string, safe bool, operands []term) term {
	if m.anyOwner != nil && !safe {
		return m.anyOwner(operands)
	}
	if m.anyOwner != nil {
		return guard(operands[0], name, safe, m.anyOwner(operands))
	}
	texts := make([]term, len(operands))
	for i, operand := range operands {
		texts[i] = operand.as(textKind)
	}
	return guard(operands[0], name, safe, derive(m.result, func(env *plan.Env) change.Value {
		var arguments [2][]byte
		for i, argument := range texts[1:] {
			value := argument.eval(env)
			if value.State != change.Present {
				env.Fail(fmt.Errorf("an argument of %s is null", name))
			}
			arguments[i] = value.Bytes()
		}
		return m.onText(texts[0].eval(env).Bytes(), arguments)
	}, texts...))
}

// matcher returns the test of whether a Java regular expression matches all of a value, or any part. Null never does.
func matcher(expression string, whole bool) (func(term) term, error) {
	patterns, err := pattern.CaseSensitive(expression)
	if err == nil && !whole {
		patterns, err = pattern.CaseSensitive(`[\s\S]*?(?:` + expression + `)[\s\S]*`)
	}
	return func(subject term) term {
		return choose(isNull(subject), truthOf(false), spelled(subject).convert(booleanKind, func(env *plan.Env, text change.Value) change.Value {
			matches, err := patterns.Match(string(text.Bytes()))
			if err != nil {
				env.Fail(err)
			}
			return change.Bool(matches)
		}))
	}, err
}
