package connector

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
)

// direction says which way records cross between a connector and Kafka.
type direction uint8

const (
	writing direction = iota
	reading
)

// The parts of a record, each of which has a converter of its own.
const (
	keyPart = iota
	valuePart
	headerPart
)

var parts = [...]struct{ property, defaultClass string }{
	keyPart:    {"key.converter", jsonConverter},
	valuePart:  {"value.converter", jsonConverter},
	headerPart: {"header.converter", headerConverter},
}

// converters holds what a worker or a connector says about each part.
type converters [len(parts)]converterChoice

// workerProperties takes any class and options, so that a worker whose default is not supported can still run the
// connectors that name their own.
func (c *converters) workerProperties() config.Group {
	return c.properties("Default converters", func(class string) string {
		return "The converter of connectors that name none. Without it, `" + class + "`."
	})
}

// connectorProperties passes on the converters, the connector's own or its worker's, once they are known.
func (c *converters) connectorProperties(in scope, use func(key, value, header format.Converter)) config.Group {
	group := c.properties("Converters", func(string) string {
		return "Replaces the worker's [converter](converters.md), together with all of its options."
	})
	group.Finish = func(report *config.Report) {
		use(c.choose(keyPart, in, report), c.choose(valuePart, in, report), c.choose(headerPart, in, report))
	}
	return group
}

func (c *converters) properties(title string, help func(defaultClass string) string) config.Group {
	group := config.Group{Title: title}
	for i, part := range parts {
		group.Properties = append(group.Properties, c[i].properties(part.property, help(part.defaultClass))...)
		group.Properties = append(group.Properties, config.NoEffect(part.property+".plugin.version", config.Text, builtIn))
	}
	return group
}

// choose builds the connector's converter or the worker's. As in Connect, the options of the two never mix.
func (c *converters) choose(part int, in scope, report *config.Report) format.Converter {
	use, chosen := converterUse{part: part, property: parts[part].property}, c[part]
	inherited := in.worker.converters[part]
	if chosen.class == "" && (inherited.class != "" || len(chosen.options) == 0) {
		for _, option := range slices.Sorted(maps.Keys(chosen.options)) {
			report.Warn("%s is ignored, as in Kafka Connect, because the connector does not set %s too", option, use.property)
		}
		chosen, use.inherited = inherited, true
		report.Secrets = report.Secrets.With(in.worker.secrets)
	}
	chosen.class = cmp.Or(chosen.class, parts[part].defaultClass)
	return chosen.build(use, report)
}

// converterChoice is a class and its options, whose meaning is not known until the class is.
type converterChoice struct {
	class string // Empty if none is named.
	// options has their full names.
	options config.Values
}

// converterUse says where a converter is named.
type converterUse struct {
	part     int
	property string
	// inherited is set if that is in the worker file.
	inherited bool
}

func (u converterUse) prefix() string { return u.property + "." }

func (c *converterChoice) properties(property, help string) []config.Property {
	return []config.Property{
		{Name: property, Value: config.Class.Into(&c.class), Importance: config.Medium, Help: help},
		{Name: property + ".<option>", Value: config.Collect(&c.options, property+"."), Help: "An option of that converter."},
	}
}

// build returns nil, and reports why, if the class is not supported.
func (c *converterChoice) build(use converterUse, report *config.Report) format.Converter {
	for _, class := range converterClasses() {
		if !class.answersTo(c.class) || !slices.Contains(class.parts, use.part) {
			continue
		}
		options, converter := class.declare(use)
		outcome := options.Apply(c.options, config.Providers{})
		// The options have been resolved already, so Apply cannot tell which of them are secrets.
		for _, problem := range outcome.Problems {
			report.Reject(problem.Property, "%s%s", report.Secrets.Redact(problem.Message), use.origin())
		}
		for _, warning := range outcome.Warnings {
			report.Warn("%s%s", report.Secrets.Redact(warning), use.origin())
		}
		return converter()
	}
	reason := "which is not supported there"
	for class, notation := range refusedConverters {
		if slices.Contains(aliases(class, "Converter"), c.class) {
			reason = "and " + notation + " is not supported"
		}
	}
	report.Reject(use.property, "%s is %.200s%s, %s; set it to one of %s",
		use.property, report.Secrets.Redact(c.class), use.origin(), reason, strings.Join(convertersOf(use.part), ", "))
	return nil
}

func (u converterUse) origin() string {
	if u.inherited {
		return " (in the worker file)"
	}
	return ""
}
