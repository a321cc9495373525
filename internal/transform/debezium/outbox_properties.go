package debezium

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
)

var placements = config.ListOf(config.NewParser(config.TypeString,
	"a field, a colon, one of header, envelope and partition, and perhaps a colon and a name", parsePlacement))

func parsePlacement(text string) (placement, error) {
	parts := config.Split(text, ":")
	if len(parts) == 2 {
		parts = append(parts, parts[0])
	}
	if len(parts) != 3 || !slices.Contains([]string{inHeader, inEnvelope, asPartition}, strings.ToLower(parts[1])) {
		return placement{}, fmt.Errorf("%.100q is not", text)
	}
	return placement{field: parts[0], place: strings.ToLower(parts[1]), name: parts[2]}, nil
}

func (o *outbox) Properties() config.Group {
	return o.properties("id", func() {}, []config.Property{{
		Name: "table.expand.json.payload", OldNames: []string{"debezium.expand.json.payload"}, Default: "false",
		Value: config.Bool.Into(&o.expands), Help: "Sends a JSON object as a struct, rather than as a string.",
	}, {
		Name: "table.json.payload.null.behavior", Default: "ignore",
		Value: config.Named(config.As("ignore", false), config.As("optional_bytes", true)).Into(&o.expansion.NullsAsBytes),
		Help:  "Whether the struct leaves out a null, or keeps it.",
	}, {
		Name: "table.json.payload.empty.array.behavior", Default: "ignore",
		Value: config.Named(config.As("ignore", false), config.As("optional_string", true)).Into(&o.expansion.EmptyArraysAsStrings),
		Help:  "Whether it leaves out an empty array, or keeps it.",
	}, {
		Name: "field.name.adjustment.mode", Default: string(envelope.AdjustNone),
		Value: envelope.Adjustments.Then(func(mode envelope.Adjustment) { o.expansion.FieldName = mode.FieldName }),
		Help:  "Makes the names of its fields fit for Avro.",
	}}...)
}

// properties declares the options that both routers have, and then one router's own.
func (o *outbox) properties(idField string, finish func(), own ...config.Property) config.Group {
	var routes pattern.List
	var replacement string
	const untraced = "Rowtide has no OpenTelemetry agent, without which Debezium does not trace either."
	return config.Group{Properties: append([]config.Property{{
		Name: o.holder + ".field.event.id", Default: idField, Value: config.Text.Into(&o.idField),
		Help: "The field that becomes the header `id`.",
	}, {
		Name: o.holder + ".field.event.key", OldNames: []string{o.holder + ".field.event.payload.id"}, Default: "aggregateid",
		Value: config.Text.Into(&o.keyField), Help: "The field that becomes the key.",
	}, {
		Name: o.holder + ".field.event.payload", Default: "payload", Value: config.Text.Into(&o.payloadField),
		Help: "The field that becomes the value.",
	}, {
		Name: o.holder + ".field.event.timestamp", Value: config.Text.Into(&o.timeField),
		Help: "The field that becomes the record's timestamp. It must have no time zone.",
	}, {
		Name: o.holder + ".field.event.schema.version", Value: config.Text.Into(&o.versionField),
		Help: "The field that becomes the version of the envelope's schema.",
	}, {
		Name: o.holder + ".fields.additional.placement", Value: placements.Into(&o.placements),
		Help: "Further fields to send, as in `type:header:eventType`. With any in the `envelope`, the payload is its field `payload`.",
	}, {
		Name: o.holder + ".field.additional.missing", OldNames: []string{o.holder + ".fields.additional.error.on.missing"}, Default: "error",
		Value: config.Named(config.As("error", false), config.As("ignore", true)).
			Also("error", "true").Also("ignore", "false").Into(&o.ignoresMissing),
		Help: "What to do if an event lacks one of them.",
	}, {
		Name: "table.op.invalid.behavior", OldNames: []string{"debezium.op.invalid.behavior"}, Default: "warn",
		Value: config.OneOf("warn", "error", "fatal").Into(&o.onUpdate),
		Help:  "`fatal` stops at an update. The others leave updates out, and log that once.",
	}, {
		Name: "route.by.field", Default: "aggregatetype", Value: config.Text.Into(&o.routeField),
		Help: "The field that chooses the topic.",
	}, {
		Name: "route.topic.regex", Default: "(?<routedByValue>.*)", Value: config.Regex.Into(&routes),
		Help: "Matches that field's value. A value that does not match is the topic as it is.",
	}, {
		Name: "route.topic.replacement", Default: "outbox.event.${routedByValue}", Value: config.Text.Into(&replacement),
		Help: "The topic, which may refer to the expression's groups.",
	}, {
		Name: "route.tombstone.on.empty.payload", Default: "false", Value: config.Bool.Into(&o.emptyIsTombstone),
		Help: "Sends a tombstone for a payload that is null or blank.",
	},
		config.NoEffect(o.holder+".field.event.type", config.Text, "Debezium does not read it either."),
		config.NoEffect("tracing.span.context.field", config.Text, untraced),
		config.NoEffect("tracing.operation.name", config.Text, untraced),
		config.NoEffect("tracing.with.context.field.only", config.Bool, untraced),
	}, own...), Finish: func(report *config.Report) {
		finish()
		o.router = transform.Rewriter(routes, replacement, "route.topic.replacement", report)
	}}
}
