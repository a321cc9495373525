package transform

import (
	"slices"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type insertHeader struct{ header plan.Member }

func (n *insertHeader) Properties() config.Group {
	var given bool
	literal := config.NewParser(config.TypeString, "a number, a date, a boolean or a text", parseLiteral).OrEmpty()
	return config.Group{Properties: []config.Property{{
		Name: "header", Required: true, Value: config.Text.Into(&n.header.Name), Help: "The name of the header.",
	}, {
		Name: "value.literal", Value: literal.Then(func(value plan.Node) { n.header.Node, given = value, true }),
		Help: "Its value, which must be given. It gets the type that it looks like, so `007` is sent as `7`.",
	}}, Finish: func(report *config.Report) {
		if !given {
			report.Reject("value.literal", "value.literal is required: the header's value")
		}
	}}
}

func (n *insertHeader) Apply(shape plan.Shape) ([]plan.Shape, error) {
	shape.Headers = append(slices.Clip(shape.Headers), n.header)
	return Unchanged(shape)
}
