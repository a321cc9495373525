package avro

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var (
	// validName is as lenient as Java's Avro, which takes the letters of any script.
	validName = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)
	notInName = regexp.MustCompile(`\W`)
)

// scrub returns a name as it is in Avro. Confluent encodes it for a URL, then replaces all that is no word.
func (m Mapping) scrub(name string) string {
	if !m.Scrub || name == "" {
		return name
	}
	// Java and Go differ on these two characters.
	name = url.QueryEscape(strings.ReplaceAll(name, "*", "_"))
	name = strings.ReplaceAll(name, "~", "%7E")
	if name[0] >= '0' && name[0] <= '9' {
		name = "x" + name
	}
	return notInName.ReplaceAllString(name, "_")
}

func (m Mapping) fieldName(name string) (string, error) {
	if name = m.scrub(name); !validName.MatchString(name) {
		return "", fmt.Errorf("%q is not a valid name for a field in Avro; set field.name.adjustment.mode to avro", name)
	}
	return name, nil
}

const schemaNameRemedy = "set schema.name.adjustment.mode to avro"

// recordName leaves the namespace to the registry, since versions of Avro differ on what it may hold.
func (m Mapping) recordName(full string) (string, error) {
	parts := strings.Split(full, ".")
	for i, part := range parts {
		parts[i] = m.scrub(part)
	}
	if !validName.MatchString(parts[len(parts)-1]) {
		return "", fmt.Errorf("%q is not a valid name for a record in Avro; %s", full, schemaNameRemedy)
	}
	return strings.Join(parts, "."), nil
}
