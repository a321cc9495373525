package debezium

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
)

// contentRouter is ContentBasedRouter.
type contentRouter struct{ script }

func newContentRouter(use transform.Use) transform.Transformer {
	return &contentRouter{script{Use: use}}
}

func (r *contentRouter) Properties() config.Group {
	return r.properties("topic.expression", "Gives the topic, or null to leave it as it is.")
}

func (r *contentRouter) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return r.where(shape, func(shape plan.Shape) ([]plan.Shape, error) {
		topics := []plan.Expr{r.named(r.expression.Text(shape), shape, change.Value{}), shape.Topic}
		shape.Topic = plan.Fold(plan.Combine{Of: topics, Func: func(_ *plan.Env, topics []change.Value) change.Value {
			if topics[0].State == change.Present {
				return topics[0]
			}
			return topics[1]
		}})
		return transform.Unchanged(shape)
	})
}
