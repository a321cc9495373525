package avro

import (
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format/registry"
)

const strategyPackage = "io.confluent.kafka.serializers.subject."

var strategies = config.Named(
	config.As(strategyPackage+"TopicNameStrategy", ByTopic),
	config.As(strategyPackage+"RecordNameStrategy", ByRecord),
	config.As(strategyPackage+"TopicRecordNameStrategy", ByTopicAndRecord),
).Typed(config.TypeClass)

// Properties declares the options of Confluent's converter under a prefix, such as "value.converter.". Key has to be
// set before.
func (c *Converter) Properties(prefix string) config.Declarations {
	const (
		compiled = "Each schema is compiled once."
		byName   = "Choose the schema with `use.latest.version`."
		prefixed = "A schema's id is always at the start of the key or the value."
	)
	own, other := "value", "key"
	if c.Key {
		own, other = other, own
	}
	var settings registry.Settings
	options := []config.Property{{
		Name: own + ".subject.name.strategy", Default: strategyPackage + "TopicNameStrategy", Value: strategies.Into(&c.Subjects),
		Help: "Names the subject.",
	}, {
		Name: "auto.register.schemas", Default: "true", Value: config.Bool.Into(&c.Register),
		Help: "Registers each new schema. Otherwise it has to be in the registry already.",
	}, {
		Name: "use.latest.version", Default: "false", Value: config.Bool.Into(&c.UseLatest),
		Help: "Writes in the subject's latest version, if `auto.register.schemas` is `false`.",
	}, {
		Name: "normalize.schemas", Default: "false", Value: config.Bool.Into(&settings.Normalize),
		Help: "Has the registry normalize a schema when it registers it or looks it up.",
	}, {
		Name: "ignore.default.for.nullables", Default: "true", Value: config.Bool.Then(func(ignore bool) { c.ReplaceNull = !ignore }),
		Help: "Keeps NULL in a column that has a default. Confluent's default is `false`, which writes the column's default.",
	}, {
		Name: "connect.meta.data", Default: "true", Value: config.Bool.Into(&c.Metadata),
		Help: "Keeps Connect's names, versions, parameters and defaults in the schema, as `connect.*` properties.",
	}, {
		Name: "scrub.invalid.names", Default: "false", Value: config.Bool.Into(&c.Scrub),
		Help: "Replaces what Avro does not allow in the name of a field or a record.",
	}, {
		Name: "allow.optional.map.keys", Default: "false", Value: config.Bool.Into(&c.OptionalMapKeys),
		Help: "Writes a map whose keys are optional strings as a map, and not as an array of entries.",
	}, {
		Name: "enhanced.avro.schema.support", Default: "false", Value: config.Bool.Into(&c.FullNames),
		Help: "Names the members of a union that is read with their namespaces. It changes nothing that is written.",
	},
		config.NoEffect(other+".subject.name.strategy", config.Class, "It concerns the other converter."),
		config.NoEffect("latest.compatibility.strict", config.Bool, "A record that does not fit the latest version is always refused."),
		config.NoEffect("schemas.enable", config.Bool, "It is an option of the JSON converter."),
		config.NoEffect("schemas.cache.config", config.AtLeast(0), compiled),
		config.NoEffect("max.schemas.per.subject", config.AtLeast(0), compiled),
		refused("use.schema.id", "-1", byName),
		refused("use.schema.guid", "", byName),
		refused("use.latest.with.metadata", "", byName),
		refused("generalized.sum.type.support", "false", "A union is read as a struct with a field for each type."),
		refused("flatten.singleton.unions", "true", "A union of one type is read as that type."),
		refused("discard.type.doc.default", "false", "Documentation is kept in `connect.doc`."),
		refused("context.name.strategy", "io.confluent.kafka.serializers.context.NullContextNameStrategy",
			"Put the context in the registry's URL, as `/contexts/NAME`."),
		refused("rule.executors", "", "The rules of data contracts, such as field encryption, are not run."),
		refused(own+".schema.id.serializer", "io.confluent.kafka.serializers.schema.id.PrefixSchemaIdSerializer", prefixed),
	}
	return append(settings.Properties(prefix), c.group(prefix, options, &settings))
}

// ApicurioProperties declares the options of Apicurio's converter, which has to be in its Confluent mode.
func (c *Converter) ApicurioProperties(prefix string) config.Declarations {
	const javaPackage = "io.apicurio.registry.serde.strategy."
	c.Metadata = true
	var settings registry.Settings
	options := []config.Property{
		confluentMode("as-confluent", "true"),
		confluentMode("use-id", "contentId"),
		confluentMode("headers.enabled", "false"),
		{
			Name: "auto-register", Default: "false", Value: config.Bool.Into(&c.Register),
			Help: "Registers each new schema. Otherwise it has to be in the registry already.",
		}, {
			Name: "find-latest", Default: "false", Value: config.Bool.Into(&c.UseLatest),
			Help: "Writes in the subject's latest version, if `auto-register` is `false`.",
		},
		config.NoEffect("dereference-schema", config.Bool, "A schema is always registered whole."),
		config.NoEffect("check-period-ms", config.Long, "Each schema is looked up once."),
		config.NoEffect("auto-register.if-exists", config.Text, "A schema that is registered already keeps its version."),
		refused("artifact-resolver-strategy", javaPackage+"TopicIdStrategy", "A subject is named for its topic."),
		refused("artifact.<coordinate>", "", "A subject is named for its topic, in the default group."),
		refused("id-handler", "io.apicurio.registry.serde.Legacy4ByteIdHandler", "An id has four bytes."),
		refused("avro.encoding", "BINARY", "Avro is written in its binary encoding."),
	}
	return append(settings.ApicurioProperties(prefix), c.group(prefix+"apicurio.registry.", options, &settings))
}

func confluentMode(name, value string) config.Property {
	return config.Property{
		Name: name, Value: config.OneOf(value).Checked(), Required: true,
		Help: "Only Apicurio's Confluent mode is supported, in which this is `" + value + "`.",
	}
}

func refused(name, fallback, reason string) config.Property {
	return config.Property{Name: name, Default: fallback, Value: config.Refused(config.TypeString), Help: reason}
}

// group has to come after the declarations of the settings, which it needs to be finished.
func (c *Converter) group(prefix string, options []config.Property, settings *registry.Settings) config.Group {
	for i := range options {
		options[i].Name = prefix + options[i].Name
	}
	return config.Group{Properties: options, Finish: func(report *config.Report) {
		var err error
		if c.Registry, err = registry.New(*settings); err != nil {
			report.Reject(strings.TrimSuffix(prefix, "."), "%s has no client for its registry: %v", strings.TrimSuffix(prefix, "."), err)
		}
	}}
}
