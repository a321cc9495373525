package transform

import (
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type hoistField struct {
	Use
	name string
}

func (h *hoistField) Properties() config.Group {
	return config.Group{Properties: []config.Property{
		{Name: "field", Required: true, Value: config.Text.Into(&h.name), Help: "The name of the struct's one field."},
	}}
}

func (h *hoistField) Apply(shape plan.Shape) ([]plan.Shape, error) {
	part := h.Part.Of(shape)
	if part.Schema == nil {
		part = untyped
	}
	like := plan.Schema{Optional: isSchemaless(shape, part)}
	return h.Part.With(shape, plan.NewStruct(like, plan.Member{Name: h.name, Node: part})), nil
}
