package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/human"
)

// style is the parameter of a terminal's Select Graphic Rendition sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

var operations = map[string]struct {
	label string
	style style
}{
	"r": {"snapshot", cyan}, "c": {"insert", green}, "u": {"update", yellow},
	"d": {"delete", red}, "t": {"truncate", red},
}

// display writes for a person at a terminal.
type display struct {
	output io.Writer
	colour bool
}

func (d display) print(text string) error {
	_, err := io.WriteString(d.output, text)
	return err
}

func (d display) paint(style style, text string) string {
	if !d.colour {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// change prints an event on one line. A record that is no change event, such as a tombstone, prints nothing.
func (d display) change(record *kgo.Record) error {
	var event struct {
		Op            string
		Before, After row
	}
	_ = json.Unmarshal(record.Value, &event) // Anything else has no known operation.
	operation, known := operations[event.Op]
	if !known {
		return nil
	}
	return d.print(fmt.Sprintf("%s  %s  %-24s  %s\n", d.paint(faint, record.Timestamp.Format(time.TimeOnly)),
		d.paint(operation.style, fmt.Sprintf("%-8s", operation.label)), record.Topic, d.columns(event.Before, event.After)))
}

func (d display) columns(before, after row) string {
	if after == nil {
		before, after = nil, before
	}
	var parts []string
	for _, column := range after {
		if column.name == "created_at" {
			continue // The line starts with a time already.
		}
		value := column.value
		if old := slices.IndexFunc(before, column.replaces); old >= 0 {
			value = d.paint(bold, before[old].value+" → "+value)
		}
		parts = append(parts, d.paint(faint, column.name+"=")+value)
	}
	return strings.Join(parts, " ")
}

// row is a JSON object, in the order of its members.
type row []column

type column struct{ name, value string }

func (c column) replaces(old column) bool { return c.name == old.name && c.value != old.value }

func (r *row) UnmarshalJSON(object []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, err := decoder.Token(); opening != json.Delim('{') {
		return err
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		*r = append(*r, column{human.Line(fmt.Sprint(name)), human.Line(plain(value))})
	}
	return nil
}

// plain returns a JSON string's content, and any other value as it is written.
func plain(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // Leaves text alone unless the value is a string.
	return text
}
