// Package avro writes and reads what Confluent's AvroConverter does: a zero byte, the id of a schema in a registry,
// and a value in Avro's binary encoding.
//
// To write, a Connect schema is mapped to an Avro schema (derive.go), which is spelled as Java would (spell.go), so
// that the registry recognises it. The plan is then compiled against that schema, or against the one that the
// registry says to use (program.go). To read, a schema is parsed (parse.go) and mapped back (restore.go).
package avro

import (
	"github.com/rowtide/rowtide/internal/format/registry"
)

// headerSize is that of the zero byte and the id.
const headerSize = 5

// Converter is the Avro converter for keys or for values.
type Converter struct {
	Registry *registry.Client
	// Key is set if it converts keys.
	Key      bool
	Subjects Strategy
	// Register adds a schema to its subject. Otherwise the schema has to be there already, or UseLatest be set.
	Register bool
	// UseLatest writes in the subject's last version, unless Register is set.
	UseLatest bool
	// ReplaceNull puts a field's default in place of null.
	ReplaceNull bool
	Mapping
}

// Mapping holds the options that shape schemas.
type Mapping struct {
	// Metadata keeps in properties what Avro has no place for, such as the name of a logical type.
	Metadata bool
	// Scrub replaces whatever Avro does not allow in a name.
	Scrub bool
	// OptionalMapKeys writes a map with optional string keys as a map, and not as an array of entries.
	OptionalMapKeys bool
	// FullNames names the members of a union that is read with their namespaces.
	FullNames bool
}

// Strategy says how subjects are named.
type Strategy uint8

// The strategies.
const (
	ByTopic Strategy = iota
	ByRecord
	ByTopicAndRecord
)
