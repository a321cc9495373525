package envelope

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
)

// Properties declares the properties that fill the settings, except for Columns, whose properties depend on the source.
func (s *Settings) Properties() config.Declarations {
	return config.Declarations{s.Topics.properties(), s.eventProperties()}
}

// DocumentProperties declares those of Properties that MongoDB's connector has.
func (s *Settings) DocumentProperties() config.Declarations {
	events := s.eventProperties()
	events.Properties = slices.DeleteFunc(events.Properties, func(property config.Property) bool {
		return property.Name == "truncate.handling.mode" || property.Name == "include.schema.comments"
	})
	return config.Declarations{s.Topics.properties(), events}
}

func (t *Topics) properties() config.Group {
	type strategy struct{ byDatabase, unicode bool }
	strategies := config.Named(
		config.As("io.debezium.schema.SchemaTopicNamingStrategy", strategy{}),
		config.As("io.debezium.schema.SchemaUnicodeTopicNamingStrategy", strategy{unicode: true}),
		config.As("io.debezium.schema.DefaultTopicNamingStrategy", strategy{byDatabase: true}),
		config.As("io.debezium.schema.DefaultUnicodeTopicNamingStrategy", strategy{byDatabase: true, unicode: true}),
	).Typed(config.TypeClass)
	return config.Group{Title: "Topic names", Properties: []config.Property{{
		Name: "topic.prefix", OldNames: []string{"database.server.name"}, Required: true,
		Value: config.TopicName.Into(&t.Prefix),
		Help:  "The start of each topic's name, which also identifies the connector's stored position.",
	}, {
		Name: "topic.naming.strategy", Default: "io.debezium.schema.SchemaTopicNamingStrategy",
		Value: strategies.Then(func(chosen strategy) { t.ByDatabase, t.Unicode = chosen.byDatabase, chosen.unicode }),
		Help: "The Schema strategies name a topic `prefix.schema.table`, and the Default ones `prefix.database.table`, " +
			"as all do in MySQL, MariaDB and MongoDB, which have no schemas. " +
			"The Unicode ones escape a character that Kafka does not allow, where the others write an underscore.",
	}, {
		Name: "topic.delimiter", Default: ".", Value: config.TopicName.OrEmpty().Into(&t.Delimiter),
		Help: "Joins the parts of a topic's name.",
	}, {
		Name: "topic.heartbeat.prefix", OldNames: []string{"heartbeat.topics.prefix"}, Default: "__debezium-heartbeat",
		Value: config.TopicName.Into(&t.HeartbeatPrefix),
		Help:  "Comes before `topic.prefix` in the name of the heartbeat topic.",
	}, {
		Name: "topic.heartbeat.name", Value: config.TopicName.Into(&t.Heartbeat),
		Help: "Replaces the whole name of the heartbeat topic.",
	}, {
		Name: "topic.transaction", Default: "transaction", Value: config.TopicName.Into(&t.Transaction),
		Help: "Comes after `topic.prefix` in the name of the transaction topic.",
	},
		config.NoEffect("topic.cache.size", config.AtLeast(0), "Each table's topic is named once."),
	}}
}

// Adjustments parses an Adjustment.
var Adjustments = config.OneOf(AdjustNone, AdjustAvro, AdjustAvroUnicode)

func (s *Settings) eventProperties() config.Group {
	operations := config.Named(
		config.As("c", []change.Op{change.Create}),
		config.As("u", []change.Op{change.Update}),
		config.As("d", []change.Op{change.Delete}),
		config.As("t", []change.Op{change.Truncate}),
		config.As[[]change.Op]("none", nil),
	)
	var sanitizeFields, skipTruncates bool
	return config.Group{Title: "Events", Properties: []config.Property{{
		Name: "tombstones.on.delete", Default: "true", Importance: config.Medium,
		Value: config.Bool.Into(&s.Tombstones),
		Help:  "Follows each delete with a record that has no value, so that compaction can remove the key.",
	}, {
		Name: "skipped.operations", Default: "none",
		Value: config.ListOf(operations).Then(func(listed [][]change.Op) { s.Skipped = slices.Concat(listed...) }),
		Help:  "Creates, updates, deletes or truncates that produce no record. Debezium's default is `t`.",
	}, {
		Name: "extended.headers.enabled", Default: "true", Value: config.Bool.Into(&s.ContextHeaders),
		Help: "Adds the `__debezium.context.*` headers to each record.",
	}, {
		Name: "schema.name.adjustment.mode", Default: string(AdjustNone), Value: Adjustments.Into(&s.SchemaNames),
		Help: "Makes schema names fit for Avro, with an underscore or an escape for each character that is not.",
	}, {
		Name: "field.name.adjustment.mode", Default: string(AdjustNone), Value: Adjustments.Into(&s.FieldNames),
		Help: "Makes field names fit for Avro, in the same ways.",
	}, {
		Name: "sanitize.field.names", Value: config.Bool.Into(&sanitizeFields),
		Help: "Debezium 1.x's way to say `field.name.adjustment.mode=avro`.",
	}, {
		Name:  "truncate.handling.mode",
		Value: config.Named(config.As("include", false), config.As("skip", true)).Into(&skipTruncates),
		Help:  "Debezium 1.x's way to put `t` in `skipped.operations`.",
	}, {
		Name: "include.schema.comments", Default: "false", Value: config.Refused(config.TypeBoolean),
		Help: "Comments on tables and columns are not put into schemas.",
	}, {
		Name: "source.struct.version", Default: "v2", Value: config.Refused(config.TypeString),
		Help: "The `source` block has only its current layout.",
	}, {
		Name: "transaction.metadata.factory", Value: config.Refused(config.TypeClass),
		Default: "io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory",
		Help:    "Rowtide cannot load Java classes.",
	}}, Finish: func(*config.Report) {
		if sanitizeFields && s.FieldNames == AdjustNone {
			s.FieldNames = AdjustAvro
		}
		if skipTruncates {
			s.Skipped = append(s.Skipped, change.Truncate)
		}
	}}
}
