package avro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

var types = map[kind]plan.Type{
	booleanKind: plan.Boolean, intKind: plan.Int32, longKind: plan.Int64, floatKind: plan.Float32, doubleKind: plan.Float64,
	stringKind: plan.String, enumKind: plan.String, bytesKind: plan.Bytes, fixedKind: plan.Bytes,
	arrayKind: plan.Array, mapKind: plan.Map, recordKind: plan.Struct,
}

// reader reads the values of one schema into cells, as format.Layout lays them out. It belongs to one goroutine.
type reader struct {
	schema *plan.Schema
	width  int
	read   read
	// fallback holds the cells of the schema's default, if it has one.
	fallback []change.Value
}

// read fills cells that are all null.
type read func(in *input, into []change.Value)

// restore maps an Avro schema to Connect's, and prepares its reader. The field is the zero one outside a record.
func (c Converter) restore(s *schema, of field) (*reader, error) {
	members := s.nonNull()
	switch {
	case len(members) == 0:
		return nil, errors.New("its only value is null")
	case len(members) > 1:
		return c.restoreUnion(s)
	}
	r, err := c.restoreMember(members[0], of)
	if err != nil || s.kind != unionKind {
		return r, err
	}
	r.schema.Optional = len(s.branches) > 1
	var null []change.Value
	if c.ReplaceNull {
		null = r.fallback
	}
	r.read = optionalReader(r.read, slices.Index(s.branches, members[0]), len(s.branches), null)
	return r, nil
}

// restoreUnion maps a choice of several types to a struct with an optional field for each.
func (c Converter) restoreUnion(s *schema) (*reader, error) {
	r := &reader{schema: &plan.Schema{Type: plan.Struct, Name: unionName}, width: 1}
	branches := make([]*placed, len(s.branches))
	for i, branch := range s.branches {
		if branch.kind == nullKind {
			r.schema.Optional = true
			continue
		}
		name := cmp.Or(branch.name, string(branch.kind))
		if !c.FullNames {
			_, name = splitName(name)
		}
		member, err := c.restoreMember(branch, field{})
		if err != nil {
			return nil, err
		}
		member.schema.Optional = true
		if branches[i], err = r.addField(name, member); err != nil {
			return nil, err
		}
	}
	r.read = unionReader(branches)
	return r, nil
}

func (r *reader) addField(name string, child *reader) (*placed, error) {
	if slices.ContainsFunc(r.schema.Fields, func(earlier plan.Field) bool { return earlier.Name == name }) {
		return nil, fmt.Errorf("field %s comes twice", name)
	}
	r.schema.Fields = append(r.schema.Fields, plan.Field{Name: name, Schema: child.schema})
	r.width += child.width
	return &placed{name: name, read: child.read, cell: r.width - child.width}, nil
}

func (c Converter) restoreMember(s *schema, of field) (*reader, error) {
	r := &reader{schema: c.attributes(s, of), width: 1}
	var err error
	switch s.kind {
	case recordKind:
		err = c.restoreRecord(r, s)
	case arrayKind, mapKind:
		err = c.restoreList(r, s)
	default:
		r.read = scalarReader(s, r.schema)
	}
	if err = cmp.Or(err, format.CheckName(r.schema)); err != nil {
		return nil, err
	}
	r.setDefault(s, cmp.Or(s.properties.get(defaultProperty), of.fallback))
	return r, nil
}

func (c Converter) restoreRecord(r *reader, s *schema) error {
	fields := make([]*placed, len(s.fields))
	for i, field := range s.fields {
		child, err := c.restore(field.schema, field)
		if err != nil {
			return fmt.Errorf("field %s: %w", field.name, err)
		}
		if fields[i], err = r.addField(field.name, child); err != nil {
			return err
		}
	}
	r.read = recordReader(fields)
	return nil
}

func (c Converter) restoreList(r *reader, s *schema) error {
	parts := []*schema{s.items}
	if s.kind == mapKind {
		parts = []*schema{keySchema, s.items}
	} else if s.holdsEntries() {
		parts = []*schema{s.items.fields[0].schema, s.items.fields[1].schema}
	}
	list := &listReader{}
	for _, part := range parts {
		child, err := c.restore(part, field{})
		if err != nil {
			return err
		}
		list.parts = append(list.parts, child)
	}
	if len(parts) == 2 {
		r.schema.Type, r.schema.Keys = plan.Map, list.parts[0].schema
	}
	r.schema.Items, r.read = list.parts[len(parts)-1].schema, list.read
	return nil
}

// attributes returns a Connect schema that has no children and no default yet.
func (m Mapping) attributes(s *schema, of field) *plan.Schema {
	connect := &plan.Schema{Type: types[s.kind], Name: cmp.Or(s.properties.text(nameProperty), s.logicalName(), s.name)}
	if strings.HasPrefix(connect.Name, defaultName) {
		connect.Name = ""
	}
	for narrow, name := range narrowTypes {
		if s.kind == intKind && s.properties.text(typeProperty) == name {
			connect.Type = narrow
		}
	}
	connect.Version, _ = strconv.Atoi(s.properties.get(versionProperty))
	if m.Metadata {
		connect.Doc = s.properties.text(docProperty)
		declared, _ := unmarshal[object](cmp.Or(of.properties.get(parametersProperty), s.properties.get(parametersProperty)))
		for _, parameter := range declared {
			connect.Parameters = append(connect.Parameters, plan.Parameter{Name: parameter.name, Value: declared.text(parameter.name)})
		}
	}
	if s.logicalName() == plan.DecimalName {
		supply(connect, "scale", s.scale())
		if precision := s.properties.get("precision"); precision != "" && precision != defaultPrecision {
			supply(connect, plan.PrecisionParameter, precision)
		}
	}
	return connect
}

func supply(connect *plan.Schema, name, value string) {
	if connect.Parameter(name) == "" {
		connect.Parameters = append(connect.Parameters, plan.Parameter{Name: name, Value: value})
	}
}

// setDefault passes over a default that is missing, null or invalid, as Confluent does.
func (r *reader) setDefault(s *schema, text string) {
	encoded, err := appendDefault(nil, s, text)
	if err != nil {
		return
	}
	in := input{rest: encoded, cells: &format.Cells{}, allowance: format.MostGrowth(len(encoded))}
	cells := make([]change.Value, r.width)
	if r.read(&in, cells); in.err == nil {
		r.schema.Default, r.fallback = format.Constant(r.schema, cells), cells
	}
}
