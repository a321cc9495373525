package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ParseJSON reads a connector's config, flat or wrapped as {"name": ..., "config": {...}}. Numbers and booleans may
// be unquoted.
func ParseJSON(data []byte) (Document, error) {
	text, err := decode(data)
	if err != nil {
		return Document{}, err
	}
	var whole json.RawMessage
	if err := json.Unmarshal(text, &whole); err != nil {
		return Document{}, describeSyntax(err, text)
	}
	fields, err := objectFields(whole, "the config")
	if err != nil {
		return Document{}, err
	}
	document := Document{Values: Values{}}
	document.Wrapped = slices.ContainsFunc(fields, func(f field) bool { return f.name == "config" })
	if document.Wrapped {
		if fields, err = document.unwrap(fields); err != nil {
			return Document{}, err
		}
	}
	for _, field := range fields {
		if err := document.set(field); err != nil {
			return Document{}, err
		}
	}
	for _, name := range document.Nulls {
		if _, found := document.Values[name]; found {
			return Document{}, givenTwice(name)
		}
	}
	return document, nil
}

// describeSyntax gives the place of an error. The library's own message may quote a character of a password.
func describeSyntax(err error, text []byte) error {
	syntax, found := errors.AsType[*json.SyntaxError](err)
	switch {
	case !found:
		return err
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty; a JSON object is expected")
	case strings.Contains(syntax.Error(), "max depth"):
		return errors.New("the JSON is nested too deeply")
	case strings.Contains(syntax.Error(), "unexpected end"):
		return errors.New("the JSON ends too soon; a quote or a closing brace is missing")
	}
	before := text[:syntax.Offset]
	line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')-1
	return fmt.Errorf("it is not valid JSON at line %d, column %d; look for a missing or extra comma or quote, "+
		`a comment, or a backslash that is not doubled`, line, column)
}

type field struct {
	name  string
	value json.RawMessage
}

// objectFields lists the fields of valid JSON in order, repeated names included.
func objectFields(object json.RawMessage, subject string) ([]field, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil, fmt.Errorf("%s must be one JSON object", subject)
	}
	var fields []field
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		next := field{name: fmt.Sprint(name)}
		if err := decoder.Decode(&next.value); err != nil {
			return nil, err
		}
		fields = append(fields, next)
	}
	return fields, nil
}

// unwrap returns the properties of a wrapped document, with its name among them.
func (d *Document) unwrap(wrapper []field) ([]field, error) {
	var fields []field
	seen := map[string]bool{}
	for _, outer := range wrapper {
		if isComment(outer.name) {
			continue
		}
		if seen[outer.name] {
			return nil, fmt.Errorf("%q is given twice", shown(outer.name))
		}
		seen[outer.name] = true
		switch outer.name {
		case "name":
			fields = append(fields, outer)
		case "config":
			inner, err := objectFields(outer.value, `"config"`)
			if err != nil {
				return nil, err
			}
			fields = append(fields, inner...)
		case "initial_state":
			if json.Unmarshal(outer.value, &d.InitialState) != nil {
				return nil, errors.New(`"initial_state" must be a string`)
			}
		case "tasks", "type": // A reply of the REST API has these, and is often sent back whole.
		default:
			return nil, fmt.Errorf(`%q stands beside "config", where it has no effect; move it inside`, shown(outer.name))
		}
	}
	return fields, nil
}

func (d *Document) set(property field) error {
	text := string(property.value)
	switch text[0] {
	case '{', '[':
		return fmt.Errorf("%s must be a string, a number or a boolean; write a list as one string, with commas",
			shown(property.name))
	case 'n':
		d.Nulls = append(d.Nulls, property.name)
		return nil
	case '"':
		if err := json.Unmarshal(property.value, &text); err != nil {
			return err
		}
	}
	if earlier, found := d.Values[property.name]; found && earlier != text && !isComment(property.name) {
		return givenTwice(property.name)
	}
	d.Values[property.name] = text
	return nil
}

func givenTwice(name string) error {
	return fmt.Errorf("%s is given twice, with different values; keep one", shown(name))
}
