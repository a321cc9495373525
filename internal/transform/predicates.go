package transform

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

type hasHeaderKey struct{ name string }

func (h *hasHeaderKey) Properties() config.Group {
	return config.Group{Properties: []config.Property{
		{Name: "name", Required: true, Value: config.Text.Into(&h.name), Help: "The name of the header."},
	}}
}

func (h *hasHeaderKey) Test(shape plan.Shape, then Verdict) ([]plan.Shape, error) {
	return then(plan.IndexOf(shape.Headers, h.name) >= 0)
}

type recordIsTombstone struct{}

func (recordIsTombstone) Properties() config.Group { return config.Group{} }

func (recordIsTombstone) Test(shape plan.Shape, then Verdict) ([]plan.Shape, error) {
	return givenNull(shape, shape.Value, then)
}

type topicNameMatches struct{ expression pattern.List }

func (t *topicNameMatches) Properties() config.Group {
	return config.Group{Properties: []config.Property{
		{Name: "pattern", Required: true, Value: config.Regex.Into(&t.expression), Help: "What the name must match."},
	}}
}

func (t *topicNameMatches) Test(shape plan.Shape, then Verdict) ([]plan.Shape, error) {
	return plan.Given(shape.Topic, func(topic change.Value) ([]plan.Shape, error) {
		matched, err := t.expression.Match(string(topic.Bytes()))
		if err != nil {
			return nil, err
		}
		return then(matched)
	})
}
