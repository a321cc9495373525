package connector

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
)

// A Notation is what a key or a value looks like.
type Notation string

// The notations.
const (
	JSONWithSchema    Notation = "json-with-schema"
	JSONWithoutSchema Notation = "json"     // An object.
	Registered        Notation = "registry" // It starts with the id of a schema.
	StructText        Notation = "struct-text"
	OtherNotation     Notation = "other"
)

// Conversions is what a worker can tell of converters. It holds no secret, and nothing of any record's content.
type Conversions struct {
	// Worker has the converters that the worker's file names, with their options.
	Worker config.Values `json:"worker"`
	// Notations has those of some topics' latest records, under key.converter and value.converter.
	Notations map[string][]Notation `json:"notations"`
}

// Conversions looks at the worker's file, and at the ends of some topics.
func (d *Defaults) Conversions(ctx context.Context, topics []string) (Conversions, error) {
	named := config.Values{}
	for part, converter := range d.converters {
		if converter.class == "" {
			continue
		}
		named[parts[part].property] = d.secrets.Redact(converter.class)
		for option, value := range converter.options {
			named[option] = d.secrets.Redact(value)
		}
	}
	found := Conversions{Worker: config.Declarations(nil).Masked(named), Notations: map[string][]Notation{}}
	err := d.readTopics(topics, func(client *kgo.Client, topic string) error {
		var latest [headerPart][]byte
		err := broker.ReadRecent(ctx, client, topic, func(record *kgo.Record) {
			for part, content := range [...][]byte{keyPart: record.Key, valuePart: record.Value} {
				if len(content) > 0 {
					latest[part] = content
				}
			}
		})
		for part, content := range latest {
			property, notation := parts[part].property, notationOf(content)
			if content != nil && !slices.Contains(found.Notations[property], notation) {
				found.Notations[property] = append(found.Notations[property], notation)
			}
		}
		return err
	})
	return found, err
}

func notationOf(content []byte) Notation {
	var members map[string]json.RawMessage
	switch err := json.Unmarshal(content, &members); {
	case err == nil && len(members) == 2 && members["schema"] != nil && members["payload"] != nil:
		return JSONWithSchema
	case err == nil:
		return JSONWithoutSchema
	case len(content) >= 5 && content[0] == 0:
		return Registered
	case bytes.HasPrefix(content, []byte("Struct{")):
		return StructText
	default:
		return OtherNotation
	}
}
