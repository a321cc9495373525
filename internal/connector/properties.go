package connector

import (
	"cmp"
	"slices"

	"github.com/rowtide/rowtide/internal/config"
)

const (
	classProperty = "connector.class"

	builtIn = "There is one version, and it is built in."
	retries = "An outage is retried for ever, and any other error stops the connector."
	stops   = "Rowtide never skips a change, and stops at one that it cannot deliver"
	noJava  = "Rowtide cannot load Java classes."
)

func (c *Connector) properties() config.Declarations {
	return slices.Concat(
		config.Declarations{c.commonProperties()},
		c.database.Properties(),
		c.events.Properties(),
		config.Declarations{c.converterProperties(), c.sink.Properties(), c.clientProperties(), debeziumProperties()},
	)
}

// commonProperties are those that Kafka Connect gives every source connector.
func (c *Connector) commonProperties() config.Group {
	const oneTask = "A database's log is read by one task."
	var needsExactlyOnce bool
	var offsetsTopic string
	support := config.Named(config.As("requested", false), config.As("required", true))
	return config.Group{Title: "Common", Properties: []config.Property{{
		Name: "name", Required: true,
		Value: config.Matching(`\P{Cc}+`, "text with no control characters").Into(&c.Name),
		Help:  "The name of the connector, under which its position is stored.",
	}, {
		Name: classProperty, Required: true, Value: config.Text.Checked(),
		Help: "The kind of connector. The class's package may be left out.",
	}, {
		Name: "exactly.once.support", Default: "requested", Value: support.Into(&needsExactlyOnce),
		Help: "`required` refuses to run on a worker whose `exactly.once.source.support` is `disabled`.",
	}, {
		Name: "offsets.storage.topic", Value: config.TopicName.Into(&offsetsTopic),
		Help: "Keeps the position in this topic, instead of the worker's. A position in the worker's is not carried over.",
	}, {
		Name: "transforms", Value: config.Refused(config.TypeList),
		Help: "Rowtide has no transforms yet, and records would differ without them.",
	}, {
		Name: "predicates", Value: config.Refused(config.TypeList),
		Help: "Predicates belong to transforms, which Rowtide does not have yet.",
	}, {
		Name: "unwrapCdc", Default: "false", Value: config.Refused(config.TypeBoolean),
		Help: "Unwrapping is a transform, which Rowtide does not have yet.",
	},
		config.NoEffect("transforms.<setting>", config.Text, "It concerns a transform that `transforms` does not list."),
		config.NoEffect("predicates.<setting>", config.Text, "It concerns a predicate that `predicates` does not list."),
		config.NoEffect("tasks.max", config.AtLeast(1), oneTask),
		config.NoEffect("tasks.max.enforce", config.Bool, oneTask),
		config.NoEffect("connector.plugin.version", config.Text, builtIn),
		config.NoEffect("config.action.reload", config.OneOf("restart", "none"),
			"Secret references are resolved each time that the connector starts."),
		config.NoEffect("transaction.boundary", config.OneOf("poll", "interval", "connector"), "Transactions follow the load."),
		config.NoEffect("transaction.boundary.interval.ms", config.Long, "Transactions follow the load."),
		config.NoEffect("errors.tolerance", config.OneOf("none", "all").Unheeded(stops, "all"), retries),
		config.NoEffect("errors.retry.timeout", config.Long, retries),
		config.NoEffect("errors.retry.delay.max.ms", config.Long, retries),
		config.NoEffect("errors.log.enable", config.Bool, "Errors are always logged."),
		config.NoEffect("errors.log.include.messages", config.Bool, "An error names the table and the key, and no other value."),
		config.NoEffect("errors.deadletterqueue.<setting>", config.Text, "A source has no dead letter queue."),
	}, Finish: func(report *config.Report) {
		c.sink.Topic = c.worker.OffsetsTopic
		c.sink.Topic.Name = cmp.Or(offsetsTopic, c.sink.Topic.Name)
		if needsExactlyOnce && !c.worker.ExactlyOnce {
			report.Reject("exactly.once.support", "exactly.once.support is required, and the worker file has "+
				"exactly.once.source.support=disabled; remove one of the two")
		}
	}}
}
