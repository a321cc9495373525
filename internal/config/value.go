package config

import "errors"

// Type is one of the types of Kafka Connect's ConfigDef.
type Type string

// The types.
const (
	TypeString   Type = "STRING"
	TypeBoolean  Type = "BOOLEAN"
	TypeInt      Type = "INT"
	TypeLong     Type = "LONG"
	TypeList     Type = "LIST"
	TypeClass    Type = "CLASS"
	TypePassword Type = "PASSWORD"
)

// status says what Rowtide does about a property.
type status uint8

const (
	honoured status = iota
	withoutEffect
	refused
	ignoredHere // Not even resolved. See Declarations.Ignored.
)

// errRefused stands for a refusal whose reason is the property's help.
var errRefused = errors.New("refused")

// syntax describes the texts that a parser takes.
type syntax struct {
	kind Type
	// allowed completes "it must be ...". It is empty if any text will do.
	allowed  string
	choices  []string
	refusals []exception
	// unheeded are accepted with a warning.
	unheeded []exception
	// takesEmpty makes empty text a value, rather than the lack of one.
	takesEmpty bool
}

// exception lists values that work in Debezium or Kafka Connect, and says why they do not here.
type exception struct {
	values []string
	reason string
}

// Parser reads text as a T.
type Parser[T any] struct {
	syntax
	parse func(text string) (T, error)
}

// NewParser makes a parser. Allowed completes "it must be ...", and is part of every complaint. An error from parse
// adds a detail, unless it is ErrInvalid.
func NewParser[T any](kind Type, allowed string, parse func(text string) (T, error)) Parser[T] {
	return Parser[T]{syntax{kind: kind, allowed: allowed}, parse}
}

// ErrInvalid rejects a text about which there is no more to say than what is allowed.
var ErrInvalid = errors.New("invalid")

// OrEmpty makes empty text a value, which overrides the default.
func (p Parser[T]) OrEmpty() Parser[T] {
	p.takesEmpty = true
	return p
}

// Value is a parser joined to what becomes of its result.
type Value struct {
	syntax
	status status
	store  func(parts []string, text string) error
}

// Into stores the value in a variable.
func (p Parser[T]) Into(variable *T) Value { return p.Then(func(value T) { *variable = value }) }

// Then passes the value to a function.
func (p Parser[T]) Then(use func(T)) Value {
	return p.Each(func(_ []string, value T) error {
		use(value)
		return nil
	})
}

// Each passes on the members of a family in the order of their names, each with the parts of its name that the
// placeholders stand for. An error from use is shown as it is, so it must not quote a secret.
func (p Parser[T]) Each(use func(parts []string, value T) error) Value {
	return Value{syntax: p.syntax, store: func(parts []string, text string) error {
		value, err := p.parse(text)
		if err != nil {
			return parseError{err}
		}
		return use(parts, value)
	}}
}

type parseError struct{ error }

// Checked is for a property that is honoured whichever of the allowed values it has, so that nothing is stored.
func (p Parser[T]) Checked() Value { return p.Then(func(T) {}) }

// WithoutEffect is for a property that cannot change what is delivered. Its value is checked, then dropped.
func (p Parser[T]) WithoutEffect() Value {
	value := p.Checked()
	value.status = withoutEffect
	return value
}

// NoEffect declares a property that cannot change what is delivered, and says why.
func NoEffect[T any](name string, parser Parser[T], reason string) Property {
	return Property{Name: name, Value: parser.WithoutEffect(), Help: reason}
}

// Refused is for a property that would change data and is not supported. It may still be empty, or be set to its
// default.
func Refused(kind Type) Value {
	return Value{syntax{kind: kind}, refused, func([]string, string) error { return errRefused }}
}

// Collect stores the members of a family in a map, each under a prefix and the part of its name that the family's
// one placeholder stands for.
func Collect[M ~map[string]string](members *M, prefix string) Value {
	return Text.OrEmpty().Each(func(parts []string, text string) error {
		put(members, prefix+parts[0], text)
		return nil
	})
}

// Under stores the value in a map, under a name.
func Under[M ~map[string]string](members *M, name string) Value {
	return Text.Then(func(text string) { put(members, name, text) })
}

func put[M ~map[string]string](members *M, name, text string) {
	if *members == nil {
		*members = M{}
	}
	(*members)[name] = text
}
