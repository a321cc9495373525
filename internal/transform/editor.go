package transform

import (
	"errors"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

// editor is what the transforms have in common that work on the fields of a key or a value.
type editor struct {
	Use
	// defaults is replace.null.with.default.
	defaults bool
}

// withDefaultsOption completes a transform's options.
func (e *editor) withDefaultsOption(finish func(*config.Report), options ...config.Property) config.Group {
	return config.Group{Finish: finish, Properties: append(options, config.Property{
		Name: "replace.null.with.default", Default: "true", Value: config.Bool.Into(&e.defaults),
		Help: "Reads a null field as its schema's default, if it has one.",
	})}
}

// givenNull continues planning with whether a part is null.
func givenNull(shape plan.Shape, part plan.Node, then Verdict) ([]plan.Shape, error) {
	null := part.IsNull()
	if _, constant := plan.Constant(null); !constant && (shape.Notice || !part.Schema.Optional) {
		return then(false)
	}
	return plan.Given(null, func(null change.Value) ([]plan.Shape, error) { return then(null.Number != 0) })
}

// edit continues with the part if it is a struct, and with ifNull if it is null.
func (e *editor) edit(shape plan.Shape, ifNull plan.Transform, then func(structure) ([]plan.Shape, error)) ([]plan.Shape, error) {
	return givenNull(shape, e.Part.Of(shape), func(null bool) ([]plan.Shape, error) {
		if null {
			return ifNull(shape)
		}
		whole, err := e.open(shape)
		if err != nil {
			return nil, err
		}
		return then(whole)
	})
}

func (e *editor) refuseNull(plan.Shape) ([]plan.Shape, error) {
	if e.Part == Key {
		return nil, errors.New("the record has no key; give the transform a predicate that leaves such topics out")
	}
	return nil, errors.New("the record's value is null; give the transform the predicate RecordIsTombstone, with negate=true")
}

// open returns the part as a struct, which may be null.
func (e *editor) open(shape plan.Shape) (structure, error) {
	part := e.Part.Of(shape)
	if part.Schema.Type != plan.Struct {
		return structure{}, fmt.Errorf("the %s has no fields, since it is of type %s", e.Part, typeNames[part.Schema.Type])
	}
	return structure{part, e.membersOf(part), isSchemaless(shape, part)}, nil
}

func (e *editor) membersOf(parent plan.Node) []plan.Member {
	members := parent.Members()
	for i, member := range members {
		if e.defaults && member.Schema.Default != nil {
			members[i].Expr = parent.IfPresent(member.OrDefault().Expr, plan.Null)
		}
	}
	return members
}

// replace returns the shape with other members in the part.
func (e *editor) replace(shape plan.Shape, whole structure, members []plan.Member) ([]plan.Shape, error) {
	rebuilt, err := whole.rebuilt(whole.basics(), members)
	return e.Part.With(shape, rebuilt), err
}
