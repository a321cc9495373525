package json

import (
	"strconv"

	"github.com/rowtide/rowtide/internal/plan"
)

var typeNames = [...]string{
	plan.Boolean: "boolean",
	plan.Int8:    "int8",
	plan.Int16:   "int16",
	plan.Int32:   "int32",
	plan.Int64:   "int64",
	plan.Float32: "float",
	plan.Float64: "double",
	plan.String:  "string",
	plan.Bytes:   "bytes",
	plan.Array:   "array",
	plan.Map:     "map",
	plan.Struct:  "struct",
}

// schema writes a schema with its attributes in Connect's order, which is part of a key's bytes and so decides its
// partition. The field name is empty outside a struct.
func (p *program) schema(schema *plan.Schema, field string) {
	p.literal(`{"type":`)
	p.quote(typeNames[schema.Type])
	p.children(schema)
	p.literal(`,"optional":` + strconv.FormatBool(schema.Optional))
	p.attribute("name", schema.Name)
	if schema.Version != 0 {
		p.literal(`,"version":` + strconv.Itoa(schema.Version))
	}
	p.attribute("doc", schema.Doc)
	if len(schema.Parameters) > 0 {
		p.literal(`,"parameters":{`)
		for i, parameter := range schema.Parameters {
			p.separate(i)
			p.quote(parameter.Name)
			p.literal(":")
			p.quote(parameter.Value)
		}
		p.literal("}")
	}
	if schema.Default != nil {
		p.literal(`,"default":`)
		p.defaultOf(schema)
	}
	p.attribute("field", field)
	p.literal("}")
}

func (p *program) children(schema *plan.Schema) {
	switch schema.Type {
	case plan.Array:
		p.literal(`,"items":`)
		p.schema(schema.Items, "")
	case plan.Map:
		p.literal(`,"keys":`)
		p.schema(schema.Keys, "")
		p.literal(`,"values":`)
		p.schema(schema.Items, "")
	case plan.Struct:
		p.literal(`,"fields":[`)
		for i, field := range schema.Fields {
			p.separate(i)
			p.schema(field.Schema, field.Name)
		}
		p.literal("]")
	default:
	}
}

func (p *program) attribute(name, text string) {
	if text != "" {
		p.literal(`,"` + name + `":`)
		p.quote(text)
	}
}
