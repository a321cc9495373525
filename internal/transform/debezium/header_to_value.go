package debezium

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
)

// headerToValue is HeaderToValue.
type headerToValue struct {
	headers, fields []string
	moves           bool
}

func newHeaderToValue(transform.Use) transform.Transformer { return &headerToValue{} }

func (h *headerToValue) Properties() config.Group {
	return config.Group{Properties: []config.Property{{
		Name: "headers", Required: true, Value: config.List.Into(&h.headers), Help: "The headers to take, where a record has them.",
	}, {
		Name: "fields", Required: true, Value: config.List.Into(&h.fields),
		Help: "A field for each header. One inside a struct is written as `source.name`.",
	}, {
		Name: "operation", Required: true, Value: config.Named(config.As("copy", false), config.As("move", true)).Into(&h.moves),
		Help: "`move` also removes the headers.",
	}}, Finish: func(report *config.Report) {
		if len(h.fields) != len(h.headers) {
			report.Reject("fields", "fields must have one name for each of the %d headers", len(h.headers))
		}
	}}
}

// insertion is a value, and the path of its field.
type insertion struct {
	path []string
	plan.Node
}

func (h *headerToValue) Apply(shape plan.Shape) ([]plan.Shape, error) {
	if isNull(shape.Value) {
		return transform.Unchanged(shape)
	}
	if !isStruct(shape.Value) {
		return nil, errors.New("the value is not a struct, so it cannot take a field")
	}
	var insertions []insertion
	var others []plan.Member
	for _, header := range shape.Headers {
		index := slices.Index(h.headers, header.Name)
		if index < 0 {
			others = append(others, header)
			continue
		}
		if header.Schema == nil {
			header.Schema = plan.Optional(plan.String)
		}
		insertions = append(insertions, insertion{strings.Split(h.fields[index], "."), header.Node})
	}
	if len(insertions) == 0 {
		return transform.Unchanged(shape)
	}
	if h.moves {
		shape.Headers = others
	}
	value, err := insert(shape.Value, insertions)
	return transform.Value.With(shape, value), err
}

// insert sets the struct's own fields, then those of structs within it, which it makes if need be.
func insert(into plan.Node, insertions []insertion) (plan.Node, error) {
	members := withDefaults(into).Members()
	set := func(name string, node plan.Node) {
		if index := plan.IndexOf(members, name); index >= 0 {
			members[index].Node = node
		} else {
			members = append(members, plan.Member{Name: name, Node: node})
		}
	}
	var parents []string
	nested := map[string][]insertion{}
	for _, each := range insertions {
		name := each.path[0]
		if len(each.path) == 1 {
			set(name, each.Node)
			continue
		}
		if nested[name] == nil {
			parents = append(parents, name)
		}
		nested[name] = append(nested[name], insertion{each.path[1:], each.Node})
	}
	for _, name := range parents {
		parent, exists := into.Field(name)
		if !exists {
			parent = plan.NewStruct(plan.Schema{})
		}
		if !isStruct(parent) {
			return into, fmt.Errorf("field %s is not a struct, so it cannot take a field", name)
		}
		filled, err := insert(parent, nested[name])
		if err != nil {
			return into, err
		}
		filled.Schema.Optional = filled.Schema.Optional || !exists
		set(name, filled)
	}
	like := basics(into.Schema)
	like.Optional = isNull(into) // A delete's "after" has to stay null.
	return into.Rebuild(like, members...), nil
}
