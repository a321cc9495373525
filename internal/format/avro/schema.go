package avro

import (
	"slices"
	"strings"
)

// kind is one of Avro's types, by its name.
type kind string

const (
	nullKind    kind = "null"
	booleanKind kind = "boolean"
	intKind     kind = "int"
	longKind    kind = "long"
	floatKind   kind = "float"
	doubleKind  kind = "double"
	bytesKind   kind = "bytes"
	stringKind  kind = "string"
	recordKind  kind = "record"
	enumKind    kind = "enum"
	fixedKind   kind = "fixed"
	arrayKind   kind = "array"
	mapKind     kind = "map"
	unionKind   kind = "union"
)

// schema is an Avro schema. Each use of a named type points to the same one. None contains itself.
type schema struct {
	kind kind
	// name is the full name of a record, an enum or a fixed.
	name     string
	fields   []field
	items    *schema // Of an array or a map.
	branches []*schema
	symbols  []string
	size     int
	// properties are the other attributes. A parsed schema has all of its attributes here.
	properties object
}

type field struct {
	name   string
	schema *schema
	// fallback is the default in JSON, or empty.
	fallback   string
	properties object
}

var (
	nullSchema = &schema{kind: nullKind}
	// keySchema is that of a map's keys.
	keySchema = &schema{kind: stringKind}
)

// Confluent's names and properties.
const (
	confluentNamespace = "io.confluent.connect.avro"
	defaultName        = confluentNamespace + ".ConnectDefault"
	entryType          = "MapEntry"
	entryName          = confluentNamespace + "." + entryType
	unionName          = confluentNamespace + ".Union"

	nameProperty         = "connect.name"
	docProperty          = "connect.doc"
	versionProperty      = "connect.version"
	parametersProperty   = "connect.parameters"
	defaultProperty      = "connect.default"
	typeProperty         = "connect.type"
	internalTypeProperty = "connect.internal.type"
	logicalTypeProperty  = "logicalType"

	// defaultPrecision is what Confluent declares for a decimal that has none.
	defaultPrecision = "64"
)

// members returns the branches of a union, or else the schema itself.
func (s *schema) members() []*schema {
	if s.kind == unionKind {
		return s.branches
	}
	return []*schema{s}
}

// nonNull returns the members but null.
func (s *schema) nonNull() []*schema {
	return slices.DeleteFunc(slices.Clone(s.members()), func(member *schema) bool { return member.kind == nullKind })
}

// tag returns the bytes that select one of the members.
func (s *schema) tag(member int) string {
	if s.kind != unionKind {
		return ""
	}
	return string(appendLong(nil, int64(member)))
}

// holdsEntries reports whether it is an array that stands for a map whose keys are not plain strings.
func (s *schema) holdsEntries() bool {
	return s.kind == arrayKind && len(s.items.fields) == 2 &&
		s.items.fields[0].name == "key" && s.items.fields[1].name == "value" &&
		(s.items.name == entryName || s.items.properties.text(internalTypeProperty) == entryType)
}

// String names the type for a message.
func (s *schema) String() string {
	var names []string
	for _, member := range s.members() {
		name := string(member.kind)
		if meaning := member.meaning(); meaning != "" {
			name += " (" + meaning + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, " or ")
}

func splitName(full string) (namespace, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}
