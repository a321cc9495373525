package groovy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// longest bounds the tokens of an expression, and so the depth of everything that walks it.
const longest = 2000

// syntax is a parsed expression, which becomes a term once the shape of its records is known.
type syntax struct {
	bind func(variables) term
	// literal is set for a constant as it is written.
	literal *term
}

func literal(value term) syntax {
	return syntax{bind: func(variables) term { return value }, literal: &value}
}

// levels lists the binary operators, from those that bind least.
var levels = [][]string{{"||"}, {"&&"}, {"==", "!=", "==~", "=~"}, {"<", "<=", ">", ">=", "in", "!in"}, {"+"}, {"%"}}

// parser keeps its first failure, which ends the input. So its methods need not test for one after each step.
type parser struct {
	tokens []token
	err    error
}

func parse(source string) (syntax, error) {
	tokens, err := scan(source)
	if err != nil {
		return syntax{}, err
	}
	if len(tokens) > longest {
		return syntax{}, errors.New("it is too long")
	}
	p := parser{tokens: tokens}
	p.take("return")
	parsed := p.expression()
	if p.take(";"); p.tokens[0].kind != endToken {
		p.failf("%s is not supported there", p.tokens[0])
	}
	return parsed, p.err
}

func (p *parser) failf(format string, arguments ...any) syntax {
	if p.err == nil {
		p.err = fmt.Errorf(format, arguments...)
	}
	p.tokens = []token{{}}
	return syntax{}
}

func (p *parser) next() token {
	next := p.tokens[0]
	if next.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return next
}

func (p *parser) sees(words ...string) bool {
	return p.tokens[0].kind != stringToken && slices.Contains(words, p.tokens[0].text)
}

func (p *parser) take(word string) bool {
	seen := p.sees(word)
	if seen {
		p.next()
	}
	return seen
}

func (p *parser) expect(mark string) {
	if !p.take(mark) {
		p.failf("expected %q and found %s", mark, p.tokens[0])
	}
}

func (p *parser) expression() syntax {
	condition := p.binary(0)
	var chosen syntax // The operator ?: has none, and gives its condition.
	switch {
	case p.take("?:"):
	case p.take("?"):
		chosen = p.expression()
		p.expect(":")
	default:
		return condition
	}
	otherwise := p.expression()
	return syntax{bind: func(v variables) term {
		test := condition.bind(v)
		if chosen.bind == nil {
			return choose(test, test, otherwise.bind(v))
		}
		return choose(test, chosen.bind(v), otherwise.bind(v))
	}}
}

func (p *parser) binary(level int) syntax {
	if level == len(levels) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for p.sees(levels[level]...) {
		switch operator := p.next().text; operator {
		case "in", "!in":
			p.expect("[")
			left = membership(left, p.list("]"), operator == "in")
		case "==~", "=~":
			left = p.match(left, p.binary(level+1), operator == "==~")
		default:
			left = p.operation(operator, left, p.binary(level+1))
		}
	}
	return left
}

func (p *parser) operation(operator string, left, right syntax) syntax {
	isNumber := func(operand syntax) bool { return operand.literal != nil && operand.literal.kind.isNumber() }
	if operator == "+" && (isNumber(left) || isNumber(right)) {
		return p.failf("+ joins strings, and does not add numbers")
	}
	return syntax{bind: func(v variables) term { return operators[operator](left.bind(v), right.bind(v)) }}
}

func membership(item syntax, list []syntax, wanted bool) syntax {
	return syntax{bind: func(v variables) term {
		sought, found := item.bind(v), truthOf(false)
		for _, candidate := range slices.Backward(list) {
			found = or(equal(sought, candidate.bind(v)), found)
		}
		if !wanted {
			return not(found)
		}
		return found
	}}
}

func (p *parser) match(subject, expression syntax, whole bool) syntax {
	test, err := matcher(p.text(expression), whole)
	if err != nil {
		return p.failf("%w", err)
	}
	return syntax{bind: func(v variables) term { return test(subject.bind(v)) }}
}

// text returns a string that has to be written out.
func (p *parser) text(argument syntax) string {
	if argument.literal == nil || argument.literal.kind != textKind {
		p.failf("a field's name and a regular expression must each be a plain string")
		return ""
	}
	return string(argument.literal.eval(nil).Bytes())
}

func (p *parser) list(closing string) (items []syntax) {
	for p.err == nil && !p.take(closing) {
		if len(items) > 0 {
			p.expect(",")
		}
		items = append(items, p.expression())
	}
	return items
}

func (p *parser) unary() syntax {
	if p.take("!") {
		operand := p.unary()
		return syntax{bind: func(v variables) term { return not(operand.bind(v)) }}
	}
	operand := p.primary()
	for {
		switch {
		case p.take("["):
			operand = access(operand, p.text(p.expression()), false)
			p.expect("]")
		case p.sees(".", "?."):
			operand = p.member(operand, p.next().text == "?.")
		default:
			return operand
		}
	}
}

func access(owner syntax, name string, safe bool) syntax {
	return syntax{bind: func(v variables) term { return owner.bind(v).field(name, safe) }}
}

var getter = regexp.MustCompile(`^get(String|Struct|Boolean|Int(8|16|32|64)|Float(32|64))?$`)

func (p *parser) member(owner syntax, safe bool) syntax {
	name := p.next()
	if name.kind != nameToken && name.kind != stringToken {
		return p.failf("expected a name and found %s", name)
	}
	if !p.take("(") {
		return access(owner, name.text, safe)
	}
	arguments := p.list(")")
	called, known := methods[name.text]
	switch count := len(arguments); {
	case name.text == "name" && count == 0:
		return access(owner, name.text, safe)
	case getter.MatchString(name.text) && count == 1:
		return access(owner, p.text(arguments[0]), safe)
	case name.text == "containsKey" && count == 1:
		key := p.text(arguments[0])
		return syntax{bind: func(v variables) term { return owner.bind(v).has(key) }}
	case name.text == "matches" && count == 1:
		test := p.match(owner, arguments[0], true)
		return syntax{bind: func(v variables) term { return guard(owner.bind(v), name.text, safe, test.bind(v)) }}
	case !known || count != called.arguments:
		return p.failf("the method %s with %d arguments is not supported", name.text, count)
	}
	return syntax{bind: func(v variables) term {
		operands := []term{owner.bind(v)}
		for _, argument := range arguments {
			operands = append(operands, argument.bind(v))
		}
		return called.call(name.text, safe, operands)
	}}
}

var keywords = map[string]term{"null": nullTerm, "true": truthOf(true), "false": truthOf(false)}

func (p *parser) primary() syntax {
	if p.take("(") {
		defer p.expect(")")
		return p.expression()
	}
	if p.take("[") {
		return p.listContains()
	}
	if p.take("-") {
		return p.number("-" + p.next().text)
	}
	next := p.next()
	keyword, isKeyword := keywords[next.text]
	switch {
	case next.kind == stringToken:
		return literal(constant(textKind, change.String(next.text)))
	case next.kind == numberToken:
		return p.number(next.text)
	case next.kind != nameToken:
		return p.failf("expected a value and found %s", next)
	case isKeyword:
		return literal(keyword)
	case !slices.Contains(variableNames, next.text):
		return p.failf("%s is none of %s", next, strings.Join(variableNames, ", "))
	}
	return syntax{bind: func(v variables) term { return v[next.text] }}
}

// listContains reads the one use of a list that does not follow "in".
func (p *parser) listContains() syntax {
	list := p.list("]")
	for _, word := range []string{".", "contains", "("} {
		p.expect(word)
	}
	defer p.expect(")")
	return membership(p.expression(), list, true)
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+|[lL])?$`)

func (p *parser) number(text string) syntax {
	if !plainNumber.MatchString(text) {
		return p.failf("%q is not a plain decimal number", text)
	}
	text = strings.TrimRight(text, "lL")
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return literal(constant(integerKind, change.Int(whole)))
	}
	unscaled, scale, _ := change.AppendParsed(nil, []byte(text))
	return literal(constant(decimalKind, change.NewValue(int64(scale), unscaled)))
}
