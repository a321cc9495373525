package avro

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/plan"
)

var kinds = [...]kind{
	plan.Boolean: booleanKind, plan.Int8: intKind, plan.Int16: intKind, plan.Int32: intKind, plan.Int64: longKind,
	plan.Float32: floatKind, plan.Float64: doubleKind, plan.String: stringKind, plan.Bytes: bytesKind,
	plan.Array: arrayKind, plan.Map: mapKind, plan.Struct: recordKind,
}

// narrowTypes names the types that Avro widens to int.
var narrowTypes = map[plan.Type]string{plan.Int8: "int8", plan.Int16: "int16"}

// logicalTypes pairs those of Connect with those of Avro.
var logicalTypes = []struct {
	connect, avro string
	kind          kind
}{
	{plan.DecimalName, "decimal", bytesKind},
	{plan.DateName, "date", intKind},
	{plan.TimeName, "time-millis", intKind},
	{plan.TimestampName, "timestamp-millis", longKind},
}

// derive maps a Connect schema to Avro. The order of properties is Confluent's, and must stay so.
func (m Mapping) derive(connect *plan.Schema) (*schema, error) {
	d := deriver{Mapping: m, records: map[string]*schema{}, fieldTypes: map[string]bool{}}
	return d.derive(connect)
}

type deriver struct {
	Mapping
	// records holds the first of each name. A later struct of that name is a reference to it.
	records map[string]*schema
	// unnamed holds the distinct structs that have no name, in the order that numbers them.
	unnamed []*plan.Schema
	// fieldTypes holds the names of the schemas that fields have had.
	fieldTypes map[string]bool
}

func (d *deriver) derive(connect *plan.Schema) (*schema, error) {
	derived, err := d.required(connect)
	switch {
	case err != nil || !connect.Optional:
		return derived, err
	case connect.Default != nil && connect.Type != plan.Struct:
		// A union's default is of its first branch.
		return &schema{kind: unionKind, branches: []*schema{derived, nullSchema}}, nil
	default:
		return &schema{kind: unionKind, branches: []*schema{nullSchema, derived}}, nil
	}
}

func (d *deriver) required(connect *plan.Schema) (derived *schema, err error) {
	derived = &schema{kind: kinds[connect.Type], properties: d.properties(connect)}
	switch {
	case connect.Type == plan.Struct:
		return d.record(d.structName(connect), connect.Fields, derived.properties)
	case connect.Type == plan.Map && (connect.Keys.Type != plan.String || connect.Keys.Optional && !d.OptionalMapKeys):
		var properties object
		if connect.Name != "" {
			properties.addText(internalTypeProperty, entryType)
		}
		entry := []plan.Field{{Name: "key", Schema: connect.Keys}, {Name: "value", Schema: connect.Items}}
		derived.kind = arrayKind
		derived.items, err = d.record(cmp.Or(connect.Name, entryName), entry, properties)
	case connect.Items != nil:
		derived.items, err = d.derive(connect.Items)
	}
	return derived, err
}

func (d *deriver) structName(connect *plan.Schema) string {
	if connect.Name != "" {
		return connect.Name
	}
	index := slices.IndexFunc(d.unnamed, func(earlier *plan.Schema) bool { return d.alike(earlier, connect) })
	if index < 0 {
		index, d.unnamed = len(d.unnamed), append(d.unnamed, connect)
	}
	if index == 0 {
		return defaultName
	}
	return defaultName + strconv.Itoa(index+1)
}

// alike reports whether two schemas differ in nothing but whether they are optional.
func (m Mapping) alike(a, b *plan.Schema) bool {
	same := func(a, b *plan.Schema) bool { return a == b || a.Optional == b.Optional && m.alike(a, b) }
	return a.Type == b.Type && a.Name == b.Name && slices.Equal(metadata(a), metadata(b)) &&
		same(a.Keys, b.Keys) && same(a.Items, b.Items) &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b plan.Field) bool { return a.Name == b.Name && same(a.Schema, b.Schema) })
}

func (d *deriver) record(name string, fields []plan.Field, properties object) (*schema, error) {
	name, err := d.recordName(name)
	if err != nil || d.records[name] != nil {
		return d.records[name], err
	}
	record := &schema{kind: recordKind, name: name, properties: properties}
	for _, connect := range fields {
		derived, err := d.field(connect)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(record.fields, func(earlier field) bool { return earlier.name == derived.name }) {
			return nil, fmt.Errorf("two fields have the name %s in Avro; set field.name.adjustment.mode to avro_unicode", derived.name)
		}
		record.fields = append(record.fields, derived)
	}
	if d.records[name] != nil {
		return nil, fmt.Errorf("a struct named %s holds another of that name, which Avro does not allow", name)
	}
	d.records[name] = record
	return record, nil
}

func (d *deriver) field(connect plan.Field) (derived field, err error) {
	if derived.name, err = d.fieldName(connect.Name); err != nil {
		return field{}, err
	}
	of := connect.Schema
	// A reference to a record has nowhere else for its own parameters.
	if d.Metadata && of.Type == plan.Struct && of.Name != "" && d.fieldTypes[of.Name] {
		derived.properties.add(parametersProperty, parameters(of))
	}
	d.fieldTypes[of.Name] = true
	derived.fallback = fieldDefault(of)
	derived.schema, err = d.derive(of)
	return derived, err
}

func (m Mapping) properties(connect *plan.Schema) object {
	var properties object
	if connect.Name == plan.DecimalName {
		properties.add("scale", connect.Parameter("scale"))
		properties.add("precision", cmp.Or(connect.Parameter(plan.PrecisionParameter), defaultPrecision))
	}
	if m.Metadata {
		properties = append(properties, metadata(connect)...)
	}
	for _, logical := range logicalTypes {
		if logical.connect == connect.Name {
			properties.addText(logicalTypeProperty, logical.avro)
		}
	}
	for _, parameter := range connect.Parameters {
		if strings.HasPrefix(parameter.Name, "avro") {
			properties.add(parameter.Name, quote(parameter.Value))
		}
	}
	return properties
}

func metadata(connect *plan.Schema) object {
	var properties object
	properties.addText(docProperty, connect.Doc)
	if connect.Version != 0 {
		properties.add(versionProperty, strconv.Itoa(connect.Version))
	}
	properties.add(parametersProperty, parameters(connect))
	if connect.Default != nil {
		properties.add(defaultProperty, defaultStyle.Default(connect))
	}
	properties.addText(nameProperty, connect.Name)
	properties.addText(typeProperty, narrowTypes[connect.Type])
	return properties
}

// parameters returns them in JSON, or "" if there are none.
func parameters(connect *plan.Schema) string {
	if len(connect.Parameters) == 0 {
		return ""
	}
	var spelled object
	for _, parameter := range connect.Parameters {
		spelled.add(parameter.Name, quote(parameter.Value))
	}
	return spelled.String()
}
