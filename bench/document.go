package main

import (
	"strconv"
	"strings"
)

// A notation is a kind of JSON.
type notation bool

const (
	plainJSON notation = false
	// extendedJSON is MongoDB's, which has decimals and dates.
	extendedJSON notation = true
)

// document returns a row as a JSON object.
func (s shape) document(id int, keyName string, in notation) string {
	fields := []string{strconv.Quote(keyName) + ":" + s.columns[0].json(id, in)}
	for _, c := range s.columns[1:] {
		fields = append(fields, strconv.Quote(c.name)+":"+c.json(id, in))
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (c column) json(id int, in notation) string {
	text := c.value(id)
	switch c.kind {
	case wordKind, textKind, uuidKind:
		return strconv.Quote(text)
	case booleanKind:
		return strconv.FormatBool(text == "1")
	case moneyKind, decimalKind:
		if in == extendedJSON {
			return `{"$numberDecimal":"` + text + `"}`
		}
	case timestampKind:
		text = `"` + strings.Replace(text, " ", "T", 1) + `Z"`
		if in == extendedJSON {
			return `{"$date":` + text + `}`
		}
	}
	return text
}
