package connector

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/avro"
	"github.com/rowtide/rowtide/internal/format/binary"
	"github.com/rowtide/rowtide/internal/format/cloudevents"
	"github.com/rowtide/rowtide/internal/format/header"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/format/text"
)

const (
	jsonConverter   = "org.apache.kafka.connect.json.JsonConverter"
	stringConverter = "org.apache.kafka.connect.storage.StringConverter"
	headerConverter = "org.apache.kafka.connect.storage.SimpleHeaderConverter"
	avroConverter   = "io.confluent.connect.avro.AvroConverter"
	connectPackage  = "org.apache.kafka.connect.converters."
)

// converterClass is one converter that a config may name.
type converterClass struct {
	name     string
	oldNames []string
	// parts are those that it can convert.
	parts []int
	// declare returns its options, and a function that gives the converter once they have been applied.
	declare func(converterUse) (config.Declarations, func() format.Converter)
}

var (
	anyPart    = []int{keyPart, valuePart, headerPart}
	keyOrValue = []int{keyPart, valuePart}
)

// converterClasses lists them all. Of two that have the same short name, the first is meant.
func converterClasses() []converterClass {
	return []converterClass{
		{name: jsonConverter, parts: anyPart, declare: declareJSON},
		{name: avroConverter, parts: keyOrValue, declare: declareAvro((*avro.Converter).Properties)},
		{
			name: "io.apicurio.registry.utils.converter.AvroConverter", parts: keyOrValue,
			declare: declareAvro((*avro.Converter).ApicurioProperties),
		},
		{name: stringConverter, parts: anyPart, declare: declareString},
		{name: headerConverter, parts: []int{headerPart}, declare: withoutOptions(header.Simple{})},
		{name: "io.debezium.converters.CloudEventsConverter", parts: []int{valuePart}, declare: declareCloudEvents},
		{
			name: "io.debezium.converters.BinaryDataConverter", oldNames: []string{"io.debezium.converters.ByteBufferConverter"},
			parts: anyPart, declare: declareBinaryData,
		},
		{name: connectPackage + "ByteArrayConverter", parts: anyPart, declare: withoutOptions(binary.Bytes{})},
		{name: connectPackage + "BooleanConverter", parts: anyPart, declare: withoutOptions(binary.Boolean)},
		{name: connectPackage + "ShortConverter", parts: anyPart, declare: withoutOptions(binary.Short)},
		{name: connectPackage + "IntegerConverter", parts: anyPart, declare: withoutOptions(binary.Integer)},
		{name: connectPackage + "LongConverter", parts: anyPart, declare: withoutOptions(binary.Long)},
		{name: connectPackage + "FloatConverter", parts: anyPart, declare: withoutOptions(binary.Float)},
		{name: connectPackage + "DoubleConverter", parts: anyPart, declare: withoutOptions(binary.Double)},
	}
}

// refusedConverters gives the notation of each converter that is known and not supported.
var refusedConverters = map[string]string{
	"io.confluent.connect.protobuf.ProtobufConverter":       "Protobuf",
	"io.confluent.connect.json.JsonSchemaConverter":         "JSON Schema",
	"io.apicurio.registry.utils.converter.ExtJsonConverter": "JSON with a schema in Apicurio",
}

func (c converterClass) answersTo(name string) bool {
	return slices.Contains(aliases(c.name, "Converter"), name) || slices.Contains(c.oldNames, name)
}

func withoutOptions(converter format.Converter) func(converterUse) (config.Declarations, func() format.Converter) {
	return func(converterUse) (config.Declarations, func() format.Converter) {
		return nil, func() format.Converter { return converter }
	}
}

func declareJSON(use converterUse) (config.Declarations, func() format.Converter) {
	var converter json.Format
	return config.Declarations{{Properties: converter.Properties(use.prefix())}}, func() format.Converter { return converter }
}

func declareString(use converterUse) (config.Declarations, func() format.Converter) {
	var converter text.Format
	return config.Declarations{{Properties: converter.Properties(use.prefix())}}, func() format.Converter { return converter }
}

func declareCloudEvents(use converterUse) (config.Declarations, func() format.Converter) {
	var converter cloudevents.Format
	return config.Declarations{{Properties: converter.Properties(use.prefix())}}, func() format.Converter { return converter }
}

func declareAvro(
	properties func(*avro.Converter, string) config.Declarations,
) func(converterUse) (config.Declarations, func() format.Converter) {
	return func(use converterUse) (config.Declarations, func() format.Converter) {
		converter := avro.Converter{Key: use.part == keyPart}
		return properties(&converter, use.prefix()), func() format.Converter { return converter }
	}
}

func declareBinaryData(use converterUse) (config.Declarations, func() format.Converter) {
	var converter binary.Bytes
	var delegate converterChoice
	use.property = use.prefix() + "delegate.converter.type"
	group := config.Group{
		Properties: delegate.properties(use.property, "The converter for whatever is not bytes, such as a heartbeat."),
		Finish: func(report *config.Report) {
			if delegate.class != "" {
				converter.Delegate = delegate.build(use, report)
			}
		},
	}
	return config.Declarations{group}, func() format.Converter { return converter }
}

func convertersOf(part int) []string {
	var names []string
	for _, class := range converterClasses() {
		if slices.Contains(class.parts, part) {
			names = append(names, class.name)
		}
	}
	return names
}

// RecordConverters lists the classes that a key or a value may have as its converter.
func RecordConverters() []string { return convertersOf(valuePart) }

// HeaderConverters lists those that a header may have.
func HeaderConverters() []string { return convertersOf(headerPart) }

// converterReference describes the options of each converter that has any.
func converterReference() string {
	var page strings.Builder
	for _, class := range converterClasses() {
		options, _ := class.declare(converterUse{part: valuePart, property: parts[valuePart].property})
		if len(options) == 0 {
			continue
		}
		for i := range options {
			options[i].Title = "Options"
		}
		page.WriteString("\n## " + class.name + "\n" + options.Reference())
	}
	return page.String()
}
