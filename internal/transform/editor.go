package transform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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

// structure is a struct that is being edited.
type structure struct {
	plan.Node
	// members are its fields as Connect's Struct.get would give them, in a slice of their own.
	members []plan.Member
	// schemaless says that it is a document that came with no schema, in which any field may be missing.
	schemaless bool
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

func (s structure) index(name string) int {
	return slices.IndexFunc(s.members, func(member plan.Member) bool { return member.Name == name })
}

// field fails if a schema has no such field.
func (s structure) field(name string) (plan.Node, error) {
	if index := s.index(name); index >= 0 {
		return s.members[index].Node, nil
	}
	if s.schemaless {
		return untyped, nil
	}
	names := make([]string, len(s.members))
	for i, member := range s.members {
		names[i] = member.Name
	}
	return plan.Node{}, fmt.Errorf("there is no field %s, only %.300s", name, strings.Join(names, ", "))
}

// basics returns what Connect's transforms carry over into a schema that they rebuild.
func (s structure) basics() plan.Schema {
	like := *s.Schema
	like.Optional, like.Default = s.schemaless, nil
	return like
}

// rebuilt returns a struct of other members. Of two with one name, a schemaless record keeps the later.
func (s structure) rebuilt(like plan.Schema, members []plan.Member) (plan.Node, error) {
	var distinct []plan.Member
	places := map[string]int{}
	for _, member := range members {
		switch place, taken := places[member.Name]; {
		case !taken:
			places[member.Name], distinct = len(distinct), append(distinct, member)
		case s.schemaless:
			distinct[place] = member
		default:
			return plan.Node{}, fmt.Errorf("there would be two fields named %s", member.Name)
		}
	}
	return plan.NewStruct(like, distinct...), nil
}

// replace returns the shape with other members in the part.
func (e *editor) replace(shape plan.Shape, whole structure, members []plan.Member) ([]plan.Shape, error) {
	rebuilt, err := whole.rebuilt(whole.basics(), members)
	return e.Part.With(shape, rebuilt), err
}

// failing returns a scalar that fails wherever it is evaluated.
func (u Use) failing(cause error) plan.Expr {
	return plan.Call{Of: plan.Text(""), Func: func(env *plan.Env, _ change.Value) change.Value { return u.Fail(env, "%w", cause) }}
}
