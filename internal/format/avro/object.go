package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	connectjson "github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// object is a JSON object that keeps its order, by which a registry tells schemas apart. The values are in JSON.
type object []member

type member struct{ name, value string }

// add appends a member, unless its value is empty.
func (o *object) add(name, value string) {
	if value != "" {
		*o = append(*o, member{name, value})
	}
}

// addText appends a string, unless it is empty.
func (o *object) addText(name, text string) {
	if text != "" {
		o.add(name, quote(text))
	}
}

// get returns a member's value, or "".
func (o object) get(name string) string {
	for _, member := range o {
		if member.name == name {
			return member.value
		}
	}
	return ""
}

// text returns a member that is a string, or "".
func (o object) text(name string) string {
	text, _ := unmarshal[string](o.get(name))
	return text
}

func (o object) String() string {
	members := make([]string, len(o))
	for i, member := range o {
		members[i] = quote(member.name) + ":" + member.value
	}
	return "{" + strings.Join(members, ",") + "}"
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *object) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return errors.New("an object is expected")
	}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		name, _ := token.(string)
		o.add(name, string(value))
	}
	return nil
}

func unmarshal[T any](text string) (value T, err error) {
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }

var spellString = connectjson.Format{}.Spelling(plan.Required(plan.String))

func quote(text string) string { return string(spellString(nil, change.String(text))) }
