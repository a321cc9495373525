package connector

import "github.com/rowtide/rowtide/internal/config"

const (
	nameProperty  = "name"
	classProperty = "connector.class"
	tasksProperty = "tasks.max"

	builtIn = "There is one version, and it is built in."
	retries = "An outage is retried for ever, and any other error stops the connector."
	stops   = "Rowtide never skips a change, and stops at one that it cannot deliver"
	noJava  = "Rowtide cannot load Java classes."
)

// The properties in which a migration notes how far it has got.
const (
	MigrationPrefix = "rowtide.migration."
	MigrationMark   = MigrationPrefix + "mark"
)

// commonProperties are those that Kafka Connect gives every connector.
func commonProperties(name *string) config.Declarations {
	return config.Declarations{{Title: "Common", Properties: []config.Property{{
		Name: nameProperty, Required: true,
		Value: config.Matching(`\P{Cc}+`, "text with no control characters").Into(name),
		Help:  "The name of the connector, under which its position is stored.",
	}, {
		Name: classProperty, Required: true, Value: config.Text.Checked(),
		Help: "The kind of connector. The class's package may be left out.",
	},
		config.NoEffect("tasks.max.enforce", config.Bool, "There are never more tasks than `tasks.max`."),
		config.NoEffect(MigrationPrefix+"<note>", config.Text, "It is where `rowtide migrate` notes how far it has got."),
		config.NoEffect("connector.plugin.version", config.Text, builtIn),
		config.NoEffect("config.action.reload", config.OneOf("restart", "none"),
			"Secret references are resolved each time that the connector starts."),
	}}}
}

// sourceProperties are those that every source connector has, and that fill no setting.
func sourceProperties() config.Group {
	return config.Group{Title: "Direct mode", Properties: []config.Property{{
		Name: sinkPrefix + urlProperty, Prompt: "URL", Value: config.Text.Checked(), Importance: config.Medium,
		Help: "Keeps a mirror at this URL, instead of writing to Kafka: `postgres://user:password@host/replica`, " +
			"`mysql://user:password@host/replica` or `sqlite:/data/replica.db`.",
	}, {
		Name: sinkPrefix + "<property>", Value: config.Text.Checked(),
		Help: "A property of a sink connector to feed instead of Kafka, starting with `sink.connector.class`.",
	},
		config.NoEffect(tasksProperty, config.AtLeast(1), "A database's log is read by one task."),
		config.NoEffect("errors.retry.timeout", config.Long, retries),
		config.NoEffect("errors.retry.delay.max.ms", config.Long, retries),
		config.NoEffect("errors.log.include.messages", config.Bool, "An error names the table and the key, and no other value."),
		config.NoEffect("errors.deadletterqueue.<setting>", config.Text, "A source has no dead letter queue."),
	}}
}
