package schema

import (
	"regexp"
	"strconv"
	"strings"
)

// spelling is a SQL type taken apart, such as geo.geometry(Point,4326)[] or int(10) unsigned.
type spelling struct {
	schema, name string // As written, with any quotes.
	modifiers    string // Without their parentheses.
	trailer      string // The words after the modifiers.
	array        bool
}

var spellingPattern = regexp.MustCompile(
	`(?s)^(?:("(?:[^"]|"")+"|[^."(]+)\.)?("(?:[^"]|"")+"|[^(\[]*)(?:\((.*)\))?([^\[]*)((?:\[\])*)$`)

func parseSpelling(sql string) spelling {
	parts := spellingPattern.FindStringSubmatch(sql)
	if parts == nil {
		return spelling{name: sql}
	}
	return spelling{schema: parts[1], name: parts[2], modifiers: parts[3], trailer: parts[4], array: parts[5] != ""}
}

// words names the type without its schema or parameters.
func (s spelling) words() string { return s.name + s.trailer }

// qualified names the type, or an array's element, without parameters.
func (s spelling) qualified() string { return strings.TrimPrefix(s.schema+"."+s.words(), ".") }

// number returns one of the modifiers, or the fallback if that is not a number.
func (s spelling) number(index, fallback int) int {
	if modifiers := strings.Split(s.modifiers, ","); index < len(modifiers) {
		if number, err := strconv.Atoi(strings.TrimSpace(modifiers[index])); err == nil {
			return number
		}
	}
	return fallback
}

func (s spelling) String() string {
	sql := strings.TrimPrefix(s.schema+"."+s.name, ".")
	if s.modifiers != "" {
		sql += "(" + s.modifiers + ")"
	}
	sql += s.trailer
	if s.array {
		sql += "[]"
	}
	return sql
}
