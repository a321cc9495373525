package connector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/header"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/format/text"
)

const (
	jsonConverter   = "org.apache.kafka.connect.json.JsonConverter"
	stringConverter = "org.apache.kafka.connect.storage.StringConverter"
	headerConverter = "org.apache.kafka.connect.storage.SimpleHeaderConverter"
)

// direction says which way records cross between a connector and Kafka.
type direction uint8

const (
	writing direction = iota
	reading
)

// part is a part of a record that has a converter of its own.
type part struct {
	property string
	// classes are the converters that it may have in each direction. The first is the default.
	classes [2][]string
}

const (
	keyPart = iota
	valuePart
	headerPart
)

var parts = [...]part{
	keyPart:   {"key.converter", [2][]string{writing: {jsonConverter}, reading: {jsonConverter, stringConverter}}},
	valuePart: {"value.converter", [2][]string{writing: {jsonConverter}, reading: {jsonConverter, stringConverter}}},
	headerPart: {"header.converter", [2][]string{
		writing: {headerConverter, jsonConverter}, reading: {headerConverter, jsonConverter, stringConverter},
	}},
}

// RecordConverters lists the classes that a key or a value may have as its converter.
func RecordConverters() []string { return slices.Clone(parts[valuePart].classes[reading]) }

// HeaderConverters lists those that a header may have.
func HeaderConverters() []string { return slices.Clone(parts[headerPart].classes[reading]) }

// converters holds what a worker or a connector says about each part.
type converters [len(parts)]converter

type converter struct {
	class string // Empty if none is named.
	json  json.Format
}

func (c converter) format() format.Format {
	if c.class == headerConverter {
		return header.Simple{}
	}
	return c.json
}

func (c converter) reader() format.Reader {
	switch c.class {
	case headerConverter:
		return header.Simple{}
	case stringConverter:
		return text.Format{}
	default:
		return c.json
	}
}

// workerProperties takes any class, so that a worker whose default is not supported can still run the connectors
// that name their own.
func (c *converters) workerProperties() config.Group {
	return c.properties("Default converters", func(p part, class *string) config.Property {
		return config.Property{
			Value: config.Class.Into(class),
			Help:  "The converter of connectors that name none. Without it, `" + p.classes[writing][0] + "`.",
		}
	})
}

func (c *converters) connectorProperties(way direction) config.Group {
	return c.properties("Converters", func(p part, class *string) config.Property {
		parser := config.OneOf(p.classes[way]...).Typed(config.TypeClass)
		for _, class := range p.classes[way] {
			parser = parser.Also(class, aliases(class, "Converter")...)
		}
		return config.Property{
			Value: parser.Into(class),
			Help:  "Replaces the worker's converter, together with all of its options. Other converters are refused.",
		}
	})
}

func (c *converters) properties(title string, declareClass func(part, *string) config.Property) config.Group {
	group := config.Group{Title: title}
	for i, part := range parts {
		class := declareClass(part, &c[i].class)
		class.Name, class.Importance = part.property, config.Medium
		version := config.NoEffect(part.property+".plugin.version", config.Text, builtIn)
		group.Properties = append(group.Properties, class, version)
		group.Properties = append(group.Properties, c[i].json.Properties(part.property+".")...)
	}
	return group
}

// choose picks the connector's converter or the worker's. As in Connect, the options of the two never mix.
func (c *converters) choose(index int, way direction, in scope, report *config.Report) converter {
	part, own, inherited := parts[index], c[index], in.worker.converters[index]
	classes := part.classes[way]
	options := in.namesUnder(part.property + ".")
	if own.class != "" || inherited.class == "" && len(options) > 0 {
		return converter{cmp.Or(own.class, classes[0]), own.json}
	}
	for _, option := range options {
		report.Warn("%s is ignored, as in Kafka Connect, because the connector does not set %s too", option, part.property)
	}
	name := cmp.Or(inherited.class, classes[0])
	for _, class := range classes {
		if slices.Contains(aliases(class, "Converter"), name) {
			return converter{class, inherited.json}
		}
	}
	report.Reject(part.property, "%s is %s in the worker file, which is not supported; set it to %s",
		part.property, name, strings.Join(classes, " or "))
	return converter{}
}

func (s scope) namesUnder(prefix string) []string {
	var names []string
	for name := range s.values {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
