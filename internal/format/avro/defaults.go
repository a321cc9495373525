package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	connectjson "github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// defaultStyle is the JSON of a default, in which each of a value's bytes is one character.
var defaultStyle = connectjson.Style{Scalar: func(connect *plan.Schema) format.Spelling {
	if connect.Type != plan.Bytes {
		return connectjson.Format{}.Spelling(connect)
	}
	return func(buffer []byte, value change.Value) []byte {
		var text strings.Builder
		for _, each := range value.Bytes() {
			text.WriteRune(rune(each))
		}
		return append(buffer, quote(text.String())...)
	}
}}

// fieldDefault returns the default of a field with a schema, or "".
func fieldDefault(connect *plan.Schema) string {
	switch {
	case connect.Optional && (connect.Default == nil || connect.Type == plan.Struct):
		return "null"
	case connect.Default == nil:
		return ""
	case connect.Type == plan.Float32:
		// Java widens it here, though not in connect.default.
		return defaultStyle.Default(&plan.Schema{Type: plan.Float64, Default: connect.Default})
	default:
		return defaultStyle.Default(connect)
	}
}

// appendDefault turns a default's JSON into the binary encoding.
func appendDefault(buffer []byte, s *schema, text string) ([]byte, error) {
	// Each item of a default can call for the defaults of all of its fields.
	if len(buffer) > format.MostGrowth(0) {
		return nil, format.ErrGrowth
	}
	if (text == "null") != (s.kind == nullKind) && s.kind != unionKind {
		return nil, fmt.Errorf("%.40s is no %s", text, s.kind)
	}
	switch s.kind {
	case nullKind:
		return buffer, nil
	case booleanKind:
		truth, err := unmarshal[bool](text)
		return spellBoolean(buffer, change.Bool(truth)), err
	case intKind, longKind:
		number, err := unmarshal[int64](text)
		return appendLong(buffer, number), err
	case floatKind, doubleKind:
		number, err := strconv.ParseFloat(strings.Trim(text, `"`), 64)
		return spellings[s.kind](buffer, change.Float(number)), err
	case unionKind:
		for index, branch := range s.branches {
			if extended, err := appendDefault(append(buffer, s.tag(index)...), branch, text); err == nil {
				return extended, nil
			}
		}
		return nil, fmt.Errorf("%.40s is no %s", text, s)
	case arrayKind, mapKind:
		return appendDefaultList(buffer, s, text)
	case recordKind:
		members, err := unmarshal[object](text)
		for i := 0; i < len(s.fields) && err == nil; i++ {
			field := s.fields[i]
			buffer, err = appendDefault(buffer, field.schema, cmp.Or(members.get(field.name), field.fallback))
		}
		return buffer, err
	default:
		return appendDefaultText(buffer, s, text)
	}
}

func appendDefaultList(buffer []byte, s *schema, text string) ([]byte, error) {
	var elements object
	var err error
	if s.kind == mapKind {
		elements, err = unmarshal[object](text)
	} else {
		var items []json.RawMessage
		items, err = unmarshal[[]json.RawMessage](text)
		for _, item := range items {
			elements.add("", string(item))
		}
	}
	if len(elements) > 0 {
		buffer = appendLong(buffer, int64(len(elements)))
	}
	for i := 0; i < len(elements) && err == nil; i++ {
		if s.kind == mapKind {
			buffer = spellBytes(buffer, change.String(elements[i].name))
		}
		buffer, err = appendDefault(buffer, s.items, elements[i].value)
	}
	return appendLong(buffer, 0), err
}

func appendDefaultText(buffer []byte, s *schema, spelled string) ([]byte, error) {
	text, err := unmarshal[string](spelled)
	if err != nil || s.kind == stringKind {
		return spellBytes(buffer, change.String(text)), err
	}
	var data []byte
	for _, character := range text {
		data = append(data, byte(character))
	}
	switch symbol := slices.Index(s.symbols, text); {
	case s.kind == bytesKind:
		return spellBytes(buffer, change.Bytes(data)), nil
	case s.kind == fixedKind && len(data) == s.size:
		return append(buffer, data...), nil
	case symbol >= 0:
		return appendLong(buffer, int64(symbol)), nil
	default:
		return nil, errors.New("it does not fit its type")
	}
}
