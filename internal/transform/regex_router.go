package transform

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

type regexRouter struct{ rewriter *pattern.Rewriter }

func (r *regexRouter) Properties() config.Group {
	var expression pattern.List
	var replacement string
	return config.Group{Properties: []config.Property{{
		Name: "regex", Required: true, Value: config.Regex.Into(&expression), Help: "What a topic's whole name must match.",
	}, {
		Name: "replacement", Required: true, Value: config.Text.Into(&replacement),
		Help: "The new name, in which `$1` or `${name}` stands for a group.",
	}}, Finish: func(report *config.Report) {
		r.rewriter = Rewriter(expression, replacement, "replacement", report)
	}}
}

func (r *regexRouter) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return plan.Given(shape.Topic, func(topic change.Value) ([]plan.Shape, error) {
		name, _, err := r.rewriter.Rewrite(string(topic.Bytes()))
		routed := shape
		routed.Topic = plan.Text(name)
		return []plan.Shape{routed}, err
	})
}
