package pgvalue

import (
	"regexp"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// standIns lists the types whose defaults Debezium states, each with the text that stands for a computed default.
var standIns = map[string]string{
	"bool": "false", "bit": "0", "varbit": "0",
	"int2": "0", "int4": "0", "int8": "0", "float4": "0", "float8": "0", "numeric": "0.0",
	"bpchar": "", "varchar": "", "text": "", "xml": "", "json": "{}", "jsonb": "{}",
	"uuid": "00000000-0000-0000-0000-000000000000",
	"date": "1970-01-01", "timestamp": "1970-01-01", "timestamptz": "1970-01-01",
	"time": "00:00:00", "interval": "00:00:00",
}

var (
	computed = regexp.MustCompile(`^\(?[\w.]+\(.*\)|^(?i:current_(date|time|timestamp)|localtime|localtimestamp)$`)
	literal  = regexp.MustCompile(`'((?:[^']|'')*)'`)
)

// readDefault returns the default that Debezium finds in an expression. It evaluates nothing: a call has its type's
// stand-in, and any other expression is taken for its first quoted literal, or else for its own text.
func readDefault(expression string, declared *entry, mapped mapping) change.Value {
	text, stated := standIns[declared.name]
	if declared.class == enumType {
		stated = strings.HasPrefix(expression, "'")
	} else if declared.class != baseType {
		stated = false
	}
	if !stated || expression == "" || strings.HasPrefix(expression, "NULL::") {
		return change.Value{}
	}
	if !computed.MatchString(expression) {
		text = firstLiteral(expression)
	}
	if mapped.Kind == change.Boolean {
		return change.Bool(text == "true")
	}
	value, _, err := mapped.decode([]byte(text), nil)
	switch {
	case err != nil,
		mapped.Kind == change.Decimal && !value.Finite(),
		mapped.Kind == change.ZonedTimestamp && value.Infinite(),
		mapped.Kind == change.Int16 && value.Number != int64(int16(value.Number)),
		mapped.Kind == change.Int32 && value.Number != int64(int32(value.Number)):
		return change.Value{}
	default:
		return value
	}
}

func firstLiteral(expression string) string {
	if match := literal.FindStringSubmatch(expression); match != nil {
		return strings.ReplaceAll(match[1], "''", "'")
	}
	return expression
}
