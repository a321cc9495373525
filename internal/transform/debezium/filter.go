package debezium

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
)

// filter is Filter.
type filter struct{ script }

func newFilter(use transform.Use) transform.Transformer { return &filter{script{Use: use}} }

func (f *filter) Properties() config.Group {
	return f.properties("condition", "Is true for the records to keep.")
}

func (f *filter) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return f.where(shape, func(shape plan.Shape) ([]plan.Shape, error) {
		condition := f.named(f.expression.Condition(shape), shape, change.Bool(true))
		if _, constant := condition.(plan.Const); shape.Notice && !constant {
			return transform.Unchanged(shape)
		}
		return plan.Given(condition, func(keep change.Value) ([]plan.Shape, error) {
			if keep.Number == 0 {
				return nil, nil
			}
			return transform.Unchanged(shape)
		})
	})
}
