package migrate

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/transform"
)

const (
	jsonConverter = "org.apache.kafka.connect.json.JsonConverter"
	// mostSampled is how many of a connector's topics are looked at.
	mostSampled = 20
)

var converterParts = []string{"key.converter", "value.converter", "header.converter"}

func inherits(values config.Values, part string) bool { return strings.TrimSpace(values[part]) == "" }

func removeOptions(values config.Values, part string) {
	maps.DeleteFunc(values, func(property, _ string) bool { return strings.HasPrefix(property, part+".") })
}

// carryConverters writes out the converters that the connector inherits, since the new worker's may be others.
func (m *Move) carryConverters(ctx context.Context) error {
	var seen connector.Conversions
	if m.operator.WorkerFile == nil && (inherits(m.Source, "key.converter") || inherits(m.Source, "value.converter") || m.From.Rowtide) {
		var err error
		if seen, err = m.observeConversions(ctx); err != nil {
			return err
		}
	}
	for _, part := range converterParts {
		if inherits(m.Source, part) {
			inherited, err := m.inherited(part, seen)
			if err != nil {
				return err
			}
			removeOptions(m.Target, part)
			for _, property := range sortedProperties(inherited) {
				m.set(property, inherited[property])
			}
		}
		m.pinNulls(part)
	}
	return nil
}

// observeConversions asks a Rowtide side, which can read the topics, for its own converters and for what the records look like.
func (m *Move) observeConversions(ctx context.Context) (connector.Conversions, error) {
	if m.From.Rowtide {
		return get[connector.Conversions](ctx, m.From, "/converters")
	}
	topics, err := m.From.topics(ctx, m.Name)
	if err != nil {
		return connector.Conversions{}, err
	}
	if len(topics) == 0 {
		topics = config.Split(m.Source["topics"], ",")
	}
	slices.Sort(topics)
	query := url.Values{"topic": topics[:min(len(topics), mostSampled)]}
	return get[connector.Conversions](ctx, m.To, "/converters?"+query.Encode())
}

// converterIn returns a converter's class and options.
func converterIn(values config.Values, part string) config.Values {
	converter := maps.Clone(values)
	maps.DeleteFunc(converter, func(property, _ string) bool { return property != part && !strings.HasPrefix(property, part+".") })
	return converter
}

func (m *Move) inherited(part string, seen connector.Conversions) (config.Values, error) {
	file := m.operator.WorkerFile
	if file == nil {
		file = seen.Worker
	}
	converter := converterIn(file, part)
	switch {
	case part == "header.converter": // Hardly any worker sets it, and both products have the same default.
		return converter, nil
	case m.From.Rowtide && converter[part] == "":
		if own := converterIn(m.Source, part); len(own) > 0 {
			converter = own
		}
		return with(converter, part, jsonConverter), nil
	case m.From.Rowtide, m.operator.WorkerFile != nil && converter[part] != "":
		return converter, nil
	case m.operator.WorkerFile != nil:
		return nil, fault.Operator.Errorf("the file in --worker-file does not set %s", part)
	}
	return m.deduce(part, converter, seen.Notations[part])
}

func with(values config.Values, property, value string) config.Values {
	extended := config.Values{}
	maps.Copy(extended, values)
	extended[property] = value
	return extended
}

// deduce finds Kafka Connect's converter, which its API does not disclose, from the records that it made. Rowtide's
// worker is believed wherever they bear it out, since it usually runs on a copy of the same file.
func (m *Move) deduce(part string, own config.Values, notations []connector.Notation) (config.Values, error) {
	if len(notations) == 0 && own[part] != "" {
		m.note("assumes that both workers have the same %s, since no record shows it", part)
		return own, nil
	}
	if len(notations) != 1 {
		return m.askConverter(part)
	}
	// The bare text of a column can look like JSON under any converter.
	notation, mayBeText := notations[0], connector.HasTransform(m.Source, transform.BaresText)
	switch {
	case own[part] != "" && slices.Contains(notationsOf(part, own), notation):
		return own, nil
	case notation == connector.JSONWithSchema, notation == connector.JSONWithoutSchema && !mayBeText:
		m.note("takes %s from the records; if Kafka Connect's file gives it further options, name that in --worker-file", part)
		schemas := strconv.FormatBool(notation == connector.JSONWithSchema)
		return config.Values{part: jsonConverter, part + ".schemas.enable": schemas}, nil
	default:
		return m.askConverter(part)
	}
}

// notationsOf returns what a converter's records may look like.
func notationsOf(part string, converter config.Values) []connector.Notation {
	switch class := converter[part]; {
	case isJSON(class) && setting(converter, part+".schemas.enable", "true") == "true":
		return []connector.Notation{connector.JSONWithSchema}
	case strings.Contains(class, "Avro"):
		return []connector.Notation{connector.Registered}
	case strings.Contains(class, "String"):
		return []connector.Notation{connector.StructText, connector.OtherNotation}
	default:
		return []connector.Notation{connector.JSONWithoutSchema, connector.OtherNotation}
	}
}

func isJSON(class string) bool {
	return slices.Contains([]string{jsonConverter, "JsonConverter", "Json"}, strings.TrimSpace(class))
}

func (m *Move) askConverter(part string) (config.Values, error) {
	if m.operator.Ask == nil {
		return nil, fault.Operator.Errorf("it inherits %s from its worker, and its topics do not show which that is; "+
			"name that worker's properties file in --worker-file", part)
	}
	converter := config.Values{}
	ask := func(property string) error {
		answer, err := m.operator.Ask(m.Name+": "+property+" in the file of "+m.From.Label, false)
		if converter[property] = strings.TrimSpace(answer); err == nil && converter[property] == "" {
			return fault.Operator.Errorf("%s is needed", property)
		}
		return err
	}
	err := ask(part)
	switch class := converter[part]; {
	case err != nil:
	case isJSON(class):
		err = ask(part + ".schemas.enable")
	case strings.Contains(class, "apicurio"):
		err = ask(part + ".apicurio.registry.url")
	case strings.Contains(class, "Avro"):
		err = ask(part + ".schema.registry.url")
	}
	return converter, err
}

// pinNulls keeps what a converter does with NULL in a column that has a default.
func (m *Move) pinNulls(part string) {
	switch class := m.Target[part]; {
	case isJSON(class):
		m.pin(part+".replace.null.with.default", "true", "false")
	case strings.Contains(class, "CloudEvents"):
		m.pin(part+".json.replace.null.with.default", "true", "false")
	case strings.Contains(class, "Avro") && !strings.Contains(class, "apicurio"):
		m.pin(part+".ignore.default.for.nullables", "false", "true")
	}
}
