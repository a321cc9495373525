package debezium

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
)

// changedFields is ExtractChangedRecordState.
type changedFields struct{ changedHeader, unchangedHeader string }

func newChangedFields(transform.Use) transform.Transformer { return &changedFields{} }

func (c *changedFields) Properties() config.Group {
	return config.Group{Properties: []config.Property{{
		Name: "header.changed.name", Value: config.Text.Into(&c.changedHeader),
		Help: "The header that lists the changed fields. Both lists are empty unless the event has a `before` and an `after`.",
	}, {
		Name: "header.unchanged.name", Value: config.Text.Into(&c.unchangedHeader), Help: "The header that lists the others.",
	}}}
}

// Apply gives a tombstone the headers of its delete event, as Debezium does.
func (c *changedFields) Apply(shape plan.Shape) ([]plan.Shape, error) {
	if !isEvent(shape.Value) && !isEvent(shape.Follows) {
		return transform.Unchanged(shape)
	}
	before, after := shape.Value.At("before"), shape.Value.At("after")
	add := func(header string, changed bool) {
		if header != "" {
			schema := &plan.Schema{Type: plan.Array, Optional: true, Name: header, Items: plan.Optional(plan.String)}
			names := plan.Each{Of: namesOfFields(before, after, changed), Value: plan.Item{}}
			shape.Headers = append(slices.Clip(shape.Headers), envelope.Field(header, schema, names))
		}
	}
	add(c.changedHeader, true)
	add(c.unchangedHeader, false)
	return transform.Unchanged(shape)
}

// namesOfFields lists those that have changed, or those that have not.
func namesOfFields(before, after plan.Node, changed bool) plan.Expr {
	if isNull(before) || isNull(after) {
		return plan.Const(change.List())
	}
	type comparison struct {
		name    change.Value
		was, is plan.Eval // Nil for a field that only one row has.
	}
	var comparisons []comparison
	for _, member := range after.Members() {
		next := comparison{name: change.String(member.Name)}
		if old, exists := before.Field(member.Name); exists {
			next.was, next.is = column.Pack(old.Expr), column.Pack(member.Expr)
		}
		comparisons = append(comparisons, next)
	}
	for _, member := range before.Members() {
		if _, exists := after.Field(member.Name); !exists {
			comparisons = append(comparisons, comparison{name: change.String(member.Name)})
		}
	}
	var list []byte // The fields use Scratch too.
	return plan.Computed(func(env *plan.Env) change.Value {
		list = list[:0]
		for _, each := range comparisons {
			if differs := each.is == nil || each.was(env) != each.is(env); differs == changed {
				list = change.AppendItem(list, each.name)
			}
		}
		return env.Keep(append(env.Scratch, list...))
	})
}
