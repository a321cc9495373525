package debezium

import (
	"errors"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
)

// logicalRouter is ToLogicalTopicRouter.
type logicalRouter struct {
	topics      *pattern.Rewriter
	schemaNames envelope.Adjustment

	keepsKeysApart bool
	keyField       string
	origins        *pattern.Rewriter // Nil puts the whole of the old topic in the key.
}

func newLogicalRouter(keyField string) func(transform.Use) transform.Transformer {
	return func(transform.Use) transform.Transformer { return &logicalRouter{keyField: keyField} }
}

func (r *logicalRouter) Properties() config.Group {
	var topics, origins pattern.List
	var topic, origin string
	const uncached = "Each topic is routed once, when it is planned."
	return config.Group{Properties: []config.Property{{
		Name: "topic.regex", Required: true, Value: config.Regex.Into(&topics), Help: "Matches the topics to replace.",
	}, {
		Name: "topic.replacement", Required: true, Value: config.Text.Into(&topic),
		Help: "The new topic, which may refer to the expression's groups.",
	}, {
		Name: "key.enforce.uniqueness", Default: "true", Value: config.Bool.Into(&r.keepsKeysApart),
		Help: "Adds the old topic to each key.",
	}, {
		Name: "key.field.name", Default: r.keyField, Value: config.Text.Into(&r.keyField), Help: "The field that holds it.",
	}, {
		Name: "key.field.regex", Value: config.Regex.Into(&origins), Help: "Matches the old topic, to put something else in that field.",
	}, {
		Name: "key.field.replacement", Value: config.Text.Into(&origin), Help: "What to put there.",
	}, {
		Name: "schema.name.adjustment.mode", Default: string(envelope.AdjustNone), Value: envelope.Adjustments.Into(&r.schemaNames),
		Help: "Makes the new names of schemas fit for Avro.",
	},
		config.NoEffect("logical.destination.cache.size", config.Long, uncached),
		config.NoEffect("logical.table.cache.size", config.Long, uncached),
	}, Finish: func(report *config.Report) {
		r.topics = transform.Rewriter(topics, topic, "topic.replacement", report)
		switch {
		case origins.Empty():
		case origin == "":
			report.Reject("key.field.replacement", "key.field.replacement is required with key.field.regex")
		default:
			r.origins = transform.Rewriter(origins, origin, "key.field.replacement", report)
		}
	}}
}

func (r *logicalRouter) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return givenText(shape.Topic, func(old string) ([]plan.Shape, error) {
		topic, matched, err := r.topics.Rewrite(old)
		if err != nil || !matched || topic == "" {
			return []plan.Shape{shape}, err
		}
		routed := shape
		routed.Topic = plan.Text(topic)
		if isEvent(shape.Value) {
			routed.Value = r.event(shape.Value, topic)
		}
		routed.Key, err = r.key(shape.Key, old, topic)
		return []plan.Shape{routed}, err
	})
}

func (r *logicalRouter) key(key plan.Node, old, topic string) (_ plan.Node, err error) {
	if isNull(key) {
		return plan.Node{}, nil
	}
	if !isStruct(key) {
		return key, errors.New("the key is not a struct")
	}
	key = r.renamed(key, topic+".Key")
	if !r.keepsKeysApart {
		return key, nil
	}
	if r.origins != nil {
		if old, _, err = r.origins.Rewrite(old); err != nil {
			return key, err
		}
	}
	return withFields(key, *key.Schema, envelope.Text(r.keyField, old))
}

func (r *logicalRouter) event(event plan.Node, topic string) plan.Node {
	return r.renamed(mapFields(event, func(part plan.Member) plan.Node {
		if isStruct(part.Node) && (part.Name == "before" || part.Name == "after") {
			return r.renamed(part.Node, topic+".Value")
		}
		return part.Node
	}), topic+".Envelope")
}

// renamed gives no name to a struct that came without a schema.
func (r *logicalRouter) renamed(node plan.Node, name string) plan.Node {
	if schema := *node.Schema; schema.Name != "" {
		schema.Name = r.schemaNames.SchemaName(name)
		node.Schema = &schema
	}
	return node
}
