package cloudevents

import "github.com/rowtide/rowtide/internal/config"

// Properties declares the converter's options under a prefix, such as "value.converter.".
func (f *Format) Properties(prefix string) []config.Property {
	const noSchema = "An event in JSON has no schema."
	onlyJSON := config.OneOf("json").Refusing("a CloudEvent and its data are written only in JSON", "avro").Checked()
	return append(f.Data.Properties(prefix+"json."), []config.Property{{
		Name: prefix + "serializer.type", Default: "json", Value: onlyJSON, Help: "The notation of the event.",
	}, {
		Name: prefix + "data.serializer.type", Default: "json", Value: onlyJSON, Help: "The notation of its data.",
	}, {
		Name: prefix + "extension.attributes.enable", Default: "true", Value: config.Bool.Into(&f.Extensions),
		Help: "Adds the operation, the source block and the transaction block as `iodebezium*` attributes.",
	}, {
		Name: prefix + "metadata.source", Default: "value,id:generate,type:generate,traceparent:header,dataSchemaName:generate",
		Value: config.Refused(config.TypeList), Help: "Attributes come from the envelope, and never from headers.",
	}, {
		Name: prefix + "schema.data.name.source.header.enable", Default: "false",
		Value: config.Refused(config.TypeBoolean), Help: "The data's schema is named for the connector.",
	}, {
		Name: prefix + "opentelemetry.tracing.attributes.enable", Default: "false",
		Value: config.Refused(config.TypeBoolean), Help: "Traces are not propagated.",
	},
		config.NoEffect(prefix+"schema.cloudevents.name", config.Text, noSchema),
		config.NoEffect(prefix+"schema.name.adjustment.mode", config.Text, noSchema),
	}...)
}
