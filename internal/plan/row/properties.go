package row

import (
	"cmp"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/column"
)

// Properties declares the properties that fill the settings.
func (s *Settings) Properties() config.Declarations {
	return config.Declarations{s.nameProperties(), s.rowProperties()}
}

// MirrorProperties declares those of a sink that is a mirror unless told otherwise, and that takes flattened rows too.
func (s *Settings) MirrorProperties() config.Declarations {
	s.mirror = &topicTables{}
	names, rows := s.nameProperties(), s.rowProperties()
	format := names.Properties[0]
	format.Default = ""
	format.Help += " By default a table has the name of its source."
	names.Properties = []config.Property{format}
	defaults := map[string]string{"primary.key.mode": string(RecordKey), "delete.enabled": "true"}
	for i, property := range rows.Properties {
		rows.Properties[i].Default = cmp.Or(defaults[property.Name], property.Default)
	}
	return config.Declarations{names, rows}
}

const (
	defaultTableNaming  = "io.debezium.sink.naming.DefaultCollectionNamingStrategy"
	verbatimTableNaming = "io.debezium.sink.naming.PassthroughCollectionNamingStrategy"
	defaultColumnNaming = "io.debezium.connector.jdbc.naming.DefaultColumnNamingStrategy"
)

func (s *Settings) nameProperties() config.Group {
	format := config.NewParser(config.TypeString, "a table's name, which may hold ${topic} and ${source.FIELD}", checkFormat)
	tableNaming := config.Named(config.As(defaultTableNaming, false), config.As(verbatimTableNaming, true)).
		Also(defaultTableNaming, "io.debezium.connector.jdbc.naming.DefaultTableNamingStrategy")
	columnNaming := config.OneOf(defaultColumnNaming).
		Also(defaultColumnNaming, "io.debezium.sink.naming.DefaultColumnNamingStrategy")
	return config.Group{Title: "Table and column names", Properties: []config.Property{{
		Name: "collection.name.format", OldNames: []string{"table.name.format"},
		Default: "${topic}", Importance: config.Medium, Value: format.Into(&s.TableFormat),
		Help: "The table that a record goes to, as `table` or `schema.table`. `${topic}` stands for the record's topic, " +
			"and `${source.table}` for that field of an event's `source`. Put a name that has a dot in double quotes.",
	}, {
		Name: "collection.naming.strategy", OldNames: []string{"table.naming.strategy"},
		Default: defaultTableNaming, Value: tableNaming.Typed(config.TypeClass).Into(&s.VerbatimTopic),
		Help: "The default turns the dots of `${topic}` into underscores, and the passthrough strategy keeps them. " +
			"Other Java classes cannot run here.",
	}, {
		Name: "column.naming.strategy", Default: defaultColumnNaming, Value: columnNaming.Typed(config.TypeClass).Checked(),
		Help: "A column has the name of its field, or the name that `column.propagate.source.type` passed on. " +
			"Other Java classes cannot run here.",
	},
		config.NoEffect("collection.table.format", config.Text, "Debezium's sink declares it, but never reads it."),
	}}
}

func (s *Settings) rowProperties() config.Group {
	truncatesStated := false
	return config.Group{Title: "Rows and keys", Properties: []config.Property{{
		Name: "primary.key.mode", OldNames: []string{"pk.mode"}, Default: string(NoKey), Importance: config.High,
		Value: config.OneOf(NoKey, Coordinates, RecordKey, RecordValue, RecordHeader).Into(&s.KeyMode),
		Help: "Where a row's key comes from. With `none` each record adds a row, and so it does with `kafka`, " +
			"whose key is the record's topic, partition and offset.",
	}, {
		Name: "primary.key.fields", OldNames: []string{"pk.fields"}, Importance: config.Medium,
		Value: config.List.Into(&s.KeyFields),
		Help: "The fields of the record's key, value or headers that make the row's key. By default all do. " +
			"If the record's key is a single value, this names its column.",
	}, {
		Name: "delete.enabled", Default: "false", Importance: config.Medium, Value: config.Bool.Into(&s.Deletes),
		Help: "Whether a delete event or a tombstone deletes its row.",
	}, {
		Name:  "truncate.enabled",
		Value: config.Bool.Then(func(enabled bool) { s.Truncates, truncatesStated = enabled, true }),
		Help:  "Whether a truncate event empties its table. The default is the value of `delete.enabled`.",
	}, {
		Name: "field.include.list", OldNames: []string{"fields.whitelist"}, Excludes: "field.exclude.list",
		Value: config.List.Into(&s.Include),
		Help:  "The only fields to write, each as `field` or `topic:field`. Those in `primary.key.fields` are always written.",
	}, {
		Name: "field.exclude.list", Value: config.List.Into(&s.Exclude),
		Help: "The fields to leave out, each as `field` or `topic:field`.",
	}, {
		Name: "cloud.events.schema.name.pattern", Default: `.*CloudEvents\.Envelope$`, Value: config.Regex.Into(&s.CloudEvents),
		Help: "Matches the schema names of CloudEvents, whose field `data` is read in place of the value.",
	}, column.PlaceholderProperty(&s.Placeholder,
		"What the source writes for a large value that an update left unchanged. The stored value is then kept."),
	}, Finish: func(report *config.Report) {
		if !truncatesStated {
			s.Truncates = s.Deletes
		}
		if s.Deletes && !s.KeyMode.identifies() {
			report.Reject("delete.enabled", "delete.enabled=true needs a key to find the row by; "+
				"set primary.key.mode to record_key, record_value or record_header")
		}
	}}
}
