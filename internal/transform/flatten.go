package transform

import (
	"fmt"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type flatten struct {
	editor
	delimiter string
}

func (f *flatten) Properties() config.Group {
	return config.Group{Properties: []config.Property{{
		Name: "delimiter", Default: ".", Value: config.Text.OrEmpty().Into(&f.delimiter),
		Help: "What comes between the name of a struct and that of its field.",
	}}}
}

func (f *flatten) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return f.edit(shape, Unchanged, func(whole structure) ([]plan.Shape, error) {
		leaves, err := f.leaves(whole, "", whole.Node)
		if err != nil {
			return nil, err
		}
		return f.replace(shape, whole, leaves)
	})
}

// leaves returns the fields under a struct. Each is optional if the struct is, and shares in its default.
func (f *flatten) leaves(whole structure, prefix string, parent plan.Node) ([]plan.Member, error) {
	var leaves []plan.Member
	inherited := plan.Node{Schema: parent.Schema, Expr: parent.Schema.Default}.Members()
	for i, member := range f.membersOf(parent) {
		schema := *member.Schema
		schema.Optional = schema.Optional || parent.Schema.Optional
		if schema.Default == nil && parent.Schema.Default != nil {
			schema.Default = inherited[i].Expr
		}
		member.Name, member.Schema = prefix+member.Name, &schema
		switch {
		case schema.Type == plan.Map:
			return nil, fmt.Errorf("field %s is a map, which cannot be flattened; remove it first", member.Name)
		case schema.Type != plan.Struct || whole.isFraction(member.Node):
			leaves = append(leaves, member)
		default:
			nested, err := f.leaves(whole, member.Name+f.delimiter, member.Node)
			if err != nil {
				return nil, err
			}
			leaves = append(leaves, nested...)
		}
	}
	return leaves, nil
}
