package connector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/header"
	"github.com/rowtide/rowtide/internal/format/json"
)

const (
	jsonConverter   = "org.apache.kafka.connect.json.JsonConverter"
	headerConverter = "org.apache.kafka.connect.storage.SimpleHeaderConverter"
)

// part is a part of a record that has a converter of its own.
type part struct {
	property string
	// classes are the converters that it may have. The first is the default.
	classes []string
}

const (
	keyPart = iota
	valuePart
	headerPart
)

var parts = [...]part{
	keyPart:    {"key.converter", []string{jsonConverter}},
	valuePart:  {"value.converter", []string{jsonConverter}},
	headerPart: {"header.converter", []string{headerConverter, jsonConverter}},
}

// converters holds what a worker or a connector says about each part.
type converters [len(parts)]converter

type converter struct {
	class string // Empty if none is named.
	json  json.Format
}

func (c converter) format(class string) format.Format {
	if class == headerConverter {
		return header.Simple{}
	}
	return c.json
}

// workerProperties takes any class, so that a worker whose default is not supported can still run the connectors
// that name their own.
func (c *converters) workerProperties() config.Group {
	return c.properties("Default converters", func(p part, class *string) config.Property {
		return config.Property{
			Value: config.Class.Into(class),
			Help:  "The converter of connectors that name none. Without it, `" + p.classes[0] + "`.",
		}
	})
}

func (c *Connector) converterProperties() config.Group {
	group := c.converters.properties("Converters", func(p part, class *string) config.Property {
		parser := config.OneOf(p.classes...).Typed(config.TypeClass)
		for _, class := range p.classes {
			parser = parser.Also(class, aliases(class, "Converter")...)
		}
		return config.Property{
			Value: parser.Into(class),
			Help:  "Replaces the worker's converter, together with all of its options. Other converters are refused.",
		}
	})
	group.Finish = func(report *config.Report) {
		c.sink.Key = c.format(keyPart, report)
		c.sink.Value = c.format(valuePart, report)
		c.sink.Header = c.format(headerPart, report)
	}
	return group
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

// format picks the connector's converter or the worker's. As in Connect, the options of the two never mix.
func (c *Connector) format(index int, report *config.Report) format.Format {
	part, own, inherited := parts[index], c.converters[index], c.worker.converters[index]
	options := c.namesUnder(part.property + ".")
	if own.class != "" || inherited.class == "" && len(options) > 0 {
		return own.format(cmp.Or(own.class, part.classes[0]))
	}
	for _, option := range options {
		report.Warn("%s is ignored, as in Kafka Connect, because the connector does not set %s too", option, part.property)
	}
	name := cmp.Or(inherited.class, part.classes[0])
	for _, class := range part.classes {
		if slices.Contains(aliases(class, "Converter"), name) {
			return inherited.format(class)
		}
	}
	report.Reject(part.property, "%s is %s in the worker file, which is not supported; set it to %s",
		part.property, name, strings.Join(part.classes, " or "))
	return nil
}

func (c *Connector) namesUnder(prefix string) []string {
	var names []string
	for name := range c.values {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
