package debezium

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/groovy"
)

// script is what Filter and ContentBasedRouter share: an expression, and the records that it is evaluated for.
type script struct {
	transform.Use
	expression groovy.Expression
	topics     pattern.List
	onNull     string
}

func (s *script) properties(expression, help string) config.Group {
	expressions := config.NewParser(config.TypeString, "an expression in the supported part of Groovy", groovy.Parse)
	languages := config.OneOf("jsr223.groovy").Refusing("Rowtide runs no script engine; write the expression in Groovy",
		"jsr223.graal.js", "wasm.chicory", "wasm.chicory-interpreter")
	return config.Group{Properties: []config.Property{{
		Name: expression, Required: true, Value: expressions.Into(&s.expression), Help: help,
	}, {
		Name: "language", Default: "jsr223.groovy", Value: languages.Checked(), Help: "The language of the expression.",
	}, {
		Name: "topic.regex", Value: config.Regex.Into(&s.topics), Help: "Passes the records of any other topic as they are.",
	}, {
		Name: "null.handling.mode", Default: "keep", Value: config.OneOf("keep", "drop", "evaluate").Into(&s.onNull),
		Help: "What to do with a record whose value is null.",
	}}}
}

// where applies a transform to the records that the options select.
func (s *script) where(shape plan.Shape, apply plan.Transform) ([]plan.Shape, error) {
	byValue := func() ([]plan.Shape, error) {
		if s.onNull == "evaluate" {
			return apply(shape)
		}
		return givenPresence(shape.Value, func(present bool) ([]plan.Shape, error) {
			switch {
			case present:
				return apply(shape)
			case s.onNull == "drop":
				return nil, nil
			default:
				return transform.Unchanged(shape)
			}
		})
	}
	if s.topics.Empty() {
		return byValue()
	}
	return givenText(shape.Topic, func(topic string) ([]plan.Shape, error) {
		if matches, err := s.topics.Match(topic); !matches {
			return []plan.Shape{shape}, err
		}
		return byValue()
	})
}

// named has an expression fail in the transform's name. For a truncate it gives a fallback instead: Debezium sends
// none unless it is asked to, so few expressions expect an event with no row.
func (s *script) named(expr plan.Expr, shape plan.Shape, fallback change.Value) plan.Expr {
	if _, constant := expr.(plan.Const); constant {
		return expr
	}
	eval := plan.Compile(expr)
	return plan.Computed(func(env *plan.Env) change.Value {
		value, err := env.Try(eval)
		switch {
		case err == nil:
			return value
		case shape.Broadcast:
			return fallback
		default:
			return s.Fail(env, "%w", err)
		}
	})
}
