package transform

import (
	"errors"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/plan"
)

type timestampRouter struct {
	Use
	template string
	format   javadate.Pattern
}

func (t *timestampRouter) Properties() config.Group {
	return config.Group{Properties: []config.Property{{
		Name: "topic.format", Default: "${topic}-${timestamp}", Value: config.Text.Into(&t.template),
		Help: "The new name, in which `${topic}` and `${timestamp}` are replaced.",
	}, {
		Name: "timestamp.format", Default: "yyyyMMdd", Value: datePattern.Into(&t.format),
		Help: "How the timestamp is written, in UTC.",
	}}}
}

var errNoTimestamp = errors.New("the record has no timestamp; a source's has one only if an earlier transform has set it, " +
	"so route on the sink instead")

func (t *timestampRouter) Apply(shape plan.Shape) ([]plan.Shape, error) {
	written := plan.Call{Of: shape.Timestamp, Func: func(env *plan.Env, millis change.Value) change.Value {
		return env.Keep(t.format.Append(env.Scratch, millis.Number))
	}}
	timestamp := plan.Node{Expr: shape.Timestamp}.IfPresent(written, t.failing(errNoTimestamp))
	var name plan.Concat
	for i, outer := range strings.Split(t.template, "${timestamp}") {
		if i > 0 {
			name = append(name, timestamp)
		}
		for j, text := range strings.Split(outer, "${topic}") {
			if j > 0 {
				name = append(name, shape.Topic)
			}
			name = append(name, plan.Text(text))
		}
	}
	shape.Topic = plan.Fold(name)
	return Unchanged(shape)
}
