package debezium

import (
	"errors"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/document"
)

// planDocument describes the MongoDB values of one outline, under a schema name.
type planDocument func(name string) (plan.Node, error)

// givenDocument continues planning with the outline of a text of extended JSON.
func givenDocument(use transform.Use, text plan.Expr, rules *document.BSON, then func(planDocument) ([]plan.Shape, error)) ([]plan.Shape, error) {
	parsed, read := new(document.Document), plan.Compile(text)
	outline := plan.Computed(func(env *plan.Env) change.Value {
		outline, err := parsed.ParseBSON(read(env).Bytes(), rules)
		if err != nil {
			return use.Fail(env, "cannot read a document or its _id: %w; give the transform a predicate that picks MongoDB's events", err)
		}
		return change.Bytes(outline)
	})
	return plan.Given(outline, func(outline change.Value) ([]plan.Shape, error) {
		return then(func(name string) (plan.Node, error) { return parsed.PlanBSON(outline.Bytes(), name, rules) })
	})
}

// object fails for a value that is no document.
func (p planDocument) object(name string) (plan.Node, error) {
	planned, err := p(name)
	if err == nil && !isStruct(planned) {
		err = errors.New("the event holds JSON that is no document; give the transform a predicate that picks MongoDB's events")
	}
	return planned, err
}
