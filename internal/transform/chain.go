package transform

import (
	"errors"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

// Chain is the transforms of a config, in order. The zero Chain has none.
type Chain []*link

// link is a transform, and the condition under which it applies.
type link struct {
	Use
	transformer Transformer
	keepsTopic  bool

	predicate Predicate // Nil for every record.
	negate    bool
}

// Link returns a chain of one transform that keeps its records' topics. No config lists it, so its options are already set.
func Link(use Use, transformer Transformer) Chain {
	return Chain{{Use: use, transformer: transformer, keepsTopic: true}}
}

// Reroutes reports whether a record may end up in another topic.
func (c Chain) Reroutes() bool {
	return slices.ContainsFunc(c, func(l *link) bool { return !l.keepsTopic })
}

// Apply is a plan.Transform.
func (c Chain) Apply(shape plan.Shape) ([]plan.Shape, error) {
	all := plan.Transform(Unchanged)
	for _, link := range c {
		all = all.Then(link.apply)
	}
	return all(shape)
}

// Unchanged is the transform that does nothing.
func Unchanged(shape plan.Shape) ([]plan.Shape, error) { return []plan.Shape{shape}, nil }

func (l *link) apply(shape plan.Shape) ([]plan.Shape, error) {
	results, err := l.applyIfWanted(shape)
	return l.settle(shape, results, err)
}

func (l *link) applyIfWanted(shape plan.Shape) ([]plan.Shape, error) {
	if l.predicate == nil {
		return l.transformer.Apply(shape)
	}
	return l.predicate.Test(shape, func(holds bool) ([]plan.Shape, error) {
		if holds == l.negate {
			return Unchanged(shape)
		}
		return l.transformer.Apply(shape)
	})
}

// settle keeps the promises of Transformer.Apply, now and in each branch of a fork.
func (l *link) settle(from plan.Shape, results []plan.Shape, err error) ([]plan.Shape, error) {
	switch {
	case err == nil:
	case errors.Is(err, pattern.ErrTooSlow):
		return nil, l.blame(err)
	case from.Broadcast:
		// Debezium sends no truncates unless it is asked to, so few chains expect a record with no key and no row.
		return Unchanged(from)
	case from.Notice:
		return nil, nil // The table's first record fails, if it ever has one.
	default:
		return []plan.Shape{plan.Failing(l.blame(err))}, nil
	}
	settled := make([]plan.Shape, 0, len(results))
	for _, result := range results {
		if fork := result.Fork; fork == nil {
			result.Variant, result.Notice = from.Variant, from.Notice
		} else if from.Notice {
			continue
		} else {
			result.Fork = &plan.Fork{On: fork.On, Shapes: func(value change.Value) ([]plan.Shape, error) {
				branch, err := fork.Shapes(value)
				return l.settle(from, branch, err)
			}}
		}
		settled = append(settled, result)
	}
	return settled, nil
}
