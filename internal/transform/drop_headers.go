package transform

import (
	"slices"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type dropHeaders struct{ names []string }

func (d *dropHeaders) Properties() config.Group {
	return config.Group{Properties: []config.Property{
		{Name: "headers", Required: true, Value: someNames.Into(&d.names), Help: "The headers to remove."},
	}}
}

func (d *dropHeaders) Apply(shape plan.Shape) ([]plan.Shape, error) {
	listed := func(header plan.Member) bool { return slices.Contains(d.names, header.Name) }
	shape.Headers = slices.DeleteFunc(slices.Clone(shape.Headers), listed)
	return Unchanged(shape)
}
