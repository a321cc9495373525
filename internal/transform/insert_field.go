package transform

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type insertField struct {
	editor
	// Each is a field's name, perhaps with a mark after it, or empty.
	topic, partition, offset, timestamp, static string
	staticValue                                 *string
}

func (n *insertField) Properties() config.Group {
	field := func(name string, into *string, holding string) config.Property {
		return config.Property{Name: name, Value: config.Text.Into(into), Help: "The field for " + holding + "."}
	}
	return n.withDefaultsOption(n.finish,
		field("topic.field", &n.topic, "the topic. A `!` after any of these names makes its field required"),
		field("partition.field", &n.partition, "the partition, which a source knows only if a transform has chosen it"),
		field("offset.field", &n.offset, "the offset, which only a record from Kafka has"),
		field("timestamp.field", &n.timestamp, "the timestamp, which a source knows only if a transform has set it"),
		field("static.field", &n.static, "`static.value`"),
		config.Property{Name: "static.value", Value: optionalText(&n.staticValue), Help: "The text of `static.field`."})
}

func (n *insertField) finish(report *config.Report) {
	switch {
	case cmp.Or(n.topic, n.partition, n.offset, n.timestamp, n.static) == "":
		report.Reject("static.field", "static.field is required, or else topic.field, partition.field, offset.field or timestamp.field")
	case n.static != "" && n.staticValue == nil:
		report.Reject("static.value", "static.value is required with static.field")
	case n.offset != "" && !n.AfterKafka:
		report.Reject("offset.field", "offset.field needs records that are read from Kafka; remove it")
	}
}

func (n *insertField) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return n.edit(shape, Unchanged, func(whole structure) ([]plan.Shape, error) {
		members := whole.members
		insert := func(marked string, schema plan.Schema, expr plan.Expr) {
			if marked == "" {
				return
			}
			name, required := strings.CutSuffix(marked, "!")
			if required {
				expr = plan.Node{Expr: expr}.IfPresent(expr, n.failing(fmt.Errorf("the record has nothing for the required field %s", name)))
			} else {
				name = strings.TrimSuffix(name, "?")
			}
			schema.Optional = !required
			members = append(members, plan.Member{Name: name, Node: plan.Node{Schema: &schema, Expr: plan.Fold(expr)}})
		}
		insert(n.topic, plan.Schema{Type: plan.String}, shape.Topic)
		insert(n.partition, plan.Schema{Type: plan.Int32}, shape.Partition)
		insert(n.offset, plan.Schema{Type: plan.Int64}, plan.Position)
		if whole.schemaless {
			insert(n.timestamp, plan.Schema{Type: plan.Int64}, shape.Timestamp)
		} else {
			insert(n.timestamp, timestampSchema, shape.Timestamp)
		}
		if n.staticValue != nil {
			insert(n.static, plan.Schema{Type: plan.String}, plan.Text(*n.staticValue))
		}
		return n.replace(shape, whole, members)
	})
}
