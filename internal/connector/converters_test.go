package connector

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
)

func TestConverterRefusalSaysWhy(t *testing.T) {
	const (
		apicurio    = "io.apicurio.registry.utils.converter.AvroConverter"
		cloudEvents = "io.debezium.converters.CloudEventsConverter"
		registry    = "http://127.0.0.1:1"
	)
	for want, values := range map[string]config.Values{
		"Protobuf is not supported":                       {"value.converter": "io.confluent.connect.protobuf.ProtobufConverter"},
		"JSON Schema is not supported":                    {"key.converter": "JsonSchemaConverter"},
		"header.converter is " + avroConverter:            {"header.converter": avroConverter},
		"value.converter.schema.registry.url is required": {"value.converter": avroConverter},
		"value.converter.use.schema.id is not supported": {
			"value.converter": avroConverter, "value.converter.schema.registry.url": registry, "value.converter.use.schema.id": "7",
		},
		"value.converter.schema.registry.ssl.truststore.location": {
			"value.converter": avroConverter, "value.converter.schema.registry.url": registry,
			"value.converter.schema.registry.ssl.truststore.location": "missing.jks",
		},
		"as-confluent is required: only Apicurio's Confluent mode": {
			"value.converter": apicurio, "value.converter.apicurio.registry.url": registry,
			"value.converter.apicurio.registry.use-id": "contentId", "value.converter.apicurio.registry.headers.enabled": "false",
		},
		"only in JSON": {"value.converter": cloudEvents, "value.converter.data.serializer.type": "avro"},
		"value.converter.delegate.converter.type.schemas.enable cannot be": {
			"value.converter": "BinaryDataConverter", "value.converter.delegate.converter.type": jsonConverter,
			"value.converter.delegate.converter.type.schemas.enable": "maybe",
		},
	} {
		_, report := newWorker(t, nil).Parse(with(values))
		if len(report.Problems) != 1 || !strings.Contains(report.Problems[0].Message, want) {
			t.Errorf("got %v, want %q", report.Problems, want)
		}
	}
}

func TestRegistrySecretsAreMasked(t *testing.T) {
	values := config.Values{
		"value.converter.schema.registry.url":              "https://a:hunter2@one,https://a:hunter2@two",
		"value.converter.basic.auth.user.info":             "a:hunter2",
		"value.converter.bearer.auth.token":                "hunter2",
		"value.converter.request.header.X-Key":             "hunter2",
		"value.converter.schema.registry.ssl.key.password": "hunter2",
		"value.converter.apicurio.auth.password":           "hunter2",
	}
	for name, shown := range classes[0].Properties().Masked(values) {
		if strings.Contains(shown, "hunter2") {
			t.Errorf("%s shows as %s", name, shown)
		}
	}
}
