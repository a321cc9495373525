package config

import (
	"errors"
	"slices"
	"strings"
)

// Choice is one of the values of an enumeration.
type Choice[T any] struct {
	name  string
	value T
}

// As gives a value its name in a config.
func As[T any](name string, value T) Choice[T] { return Choice[T]{name, value} }

// Named reads the name of a choice, in any letter case.
func Named[T any](choices ...Choice[T]) Parser[T] {
	parser := NewParser(TypeString, "", func(text string) (T, error) {
		for _, choice := range choices {
			if strings.EqualFold(choice.name, text) {
				return choice.value, nil
			}
		}
		var none T
		return none, ErrInvalid
	})
	for _, choice := range choices {
		parser.choices = append(parser.choices, choice.name)
	}
	parser.allowed = alternatives(parser.choices)
	return parser
}

// OneOf reads one of some strings, in any letter case.
func OneOf[T ~string](values ...T) Parser[T] {
	choices := make([]Choice[T], len(values))
	for i, value := range values {
		choices[i] = As(string(value), value)
	}
	return Named(choices...)
}

// Typed changes the type that the REST API reports.
func (p Parser[T]) Typed(kind Type) Parser[T] {
	p.kind = kind
	return p
}

// Also reads further spellings, such as those of older versions, as the current one. They are not advertised.
func (p Parser[T]) Also(current string, spellings ...string) Parser[T] {
	parse := p.parse
	p.parse = func(text string) (T, error) {
		if containsFold(spellings, text) {
			return parse(current)
		}
		return parse(text)
	}
	return p
}

// Refusing gives the reason why some values that are valid elsewhere are not here.
func (p Parser[T]) Refusing(reason string, values ...string) Parser[T] {
	p.refusals = append(slices.Clip(p.refusals), exception{values, reason})
	parse := p.parse
	p.parse = func(text string) (T, error) {
		if containsFold(values, text) {
			var none T
			return none, errors.New(reason)
		}
		return parse(text)
	}
	return p
}

// Unheeded gives the warning for some values that are accepted, though Rowtide does something safer than they ask.
func (p Parser[T]) Unheeded(instead string, values ...string) Parser[T] {
	p.unheeded = append(slices.Clip(p.unheeded), exception{values, instead})
	return p
}

func containsFold(names []string, text string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, text) })
}

// alternatives writes "a, b or c".
func alternatives(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return strings.Join(names, "")
}
