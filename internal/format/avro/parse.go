package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The bounds on a schema once each name has been replaced by its type, which can double the size at each level.
const mostTypes, mostDepth = 100_000, 100

// parse reads the last of some schemas. The others define the names that it uses.
func parse(texts []string) (*schema, error) {
	p := parser{named: map[string]*schema{}}
	var parsed *schema
	for _, text := range texts {
		var err error
		if parsed, err = p.parse(strings.TrimSpace(text), "", 0); err != nil {
			return nil, err
		}
	}
	if budget := mostTypes; !parsed.within(&budget, 0) {
		return nil, fmt.Errorf("it has more than %d types, or nests them more than %d deep", mostTypes, mostDepth)
	}
	return parsed, nil
}

func (s *schema) within(budget *int, depth int) bool {
	if *budget--; *budget < 0 || depth > mostDepth {
		return false
	}
	exceeds := func(part *schema) bool { return part != nil && !part.within(budget, depth+1) }
	return !exceeds(s.items) && !slices.ContainsFunc(s.branches, exceeds) &&
		!slices.ContainsFunc(s.fields, func(f field) bool { return exceeds(f.schema) })
}

type parser struct {
	// named holds nil for a record whose fields are being read.
	named map[string]*schema
}

func (p parser) parse(text, namespace string, depth int) (*schema, error) {
	switch {
	case depth > mostDepth:
		return nil, fmt.Errorf("it is nested more than %d deep", mostDepth)
	case strings.HasPrefix(text, "["):
		return p.union(text, namespace, depth)
	case strings.HasPrefix(text, `"`):
		text = `{"type":` + text + "}"
	}
	attributes, err := unmarshal[object](text)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a type", text)
	}
	s := &schema{kind: kind(attributes.text("type")), properties: attributes}
	switch s.kind {
	case nullKind, booleanKind, intKind, longKind, floatKind, doubleKind, bytesKind, stringKind:
	case arrayKind:
		s.items, err = p.parse(attributes.get("items"), namespace, depth+1)
	case mapKind:
		s.items, err = p.parse(attributes.get("values"), namespace, depth+1)
	case recordKind, enumKind, fixedKind:
		err = p.define(s, namespace, depth)
	default:
		return p.lookUp(string(s.kind), namespace)
	}
	return s, err
}

func (p parser) union(text, namespace string, depth int) (*schema, error) {
	branches, err := unmarshal[[]json.RawMessage](text)
	if err != nil || len(branches) == 0 {
		return nil, fmt.Errorf("%.40q is not a union", text)
	}
	union := &schema{kind: unionKind}
	for _, text := range branches {
		branch, err := p.parse(string(text), namespace, depth+1)
		if err != nil {
			return nil, err
		}
		if branch.kind == unionKind {
			return nil, errors.New("a union holds a union")
		}
		union.branches = append(union.branches, branch)
	}
	return union, nil
}

func (p parser) lookUp(name, namespace string) (*schema, error) {
	for _, candidate := range []string{qualify(name, namespace), name} {
		if found, known := p.named[candidate]; found != nil {
			return found, nil
		} else if known {
			return nil, fmt.Errorf("type %s contains itself, which no table can", candidate)
		}
	}
	return nil, fmt.Errorf("type %q is not defined", name)
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (p parser) define(s *schema, namespace string, depth int) (err error) {
	if s.properties.get("namespace") != "" {
		namespace = s.properties.text("namespace")
	}
	s.name = qualify(s.properties.text("name"), namespace)
	p.named[s.name] = nil
	switch s.kind {
	case enumKind:
		s.symbols, err = unmarshal[[]string](s.properties.get("symbols"))
	case fixedKind:
		if s.size, err = strconv.Atoi(s.properties.get("size")); s.size < 0 {
			err = errors.New("its size is negative")
		}
	default:
		s.fields, err = p.fields(s, depth)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", s.kind, s.name, err)
	}
	p.named[s.name] = s
	return nil
}

func (p parser) fields(record *schema, depth int) ([]field, error) {
	declared, err := unmarshal[[]object](record.properties.get("fields"))
	if err != nil {
		return nil, errors.New("it has no list of fields")
	}
	namespace, _ := splitName(record.name)
	fields := make([]field, len(declared))
	for i, attributes := range declared {
		fields[i] = field{name: attributes.text("name"), fallback: attributes.get("default"), properties: attributes}
		if fields[i].schema, err = p.parse(attributes.get("type"), namespace, depth+1); err != nil {
			return nil, fmt.Errorf("field %s: %w", fields[i].name, err)
		}
	}
	return fields, nil
}
