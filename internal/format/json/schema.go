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
	p.Literal(`{"type":`)
	p.quote(typeNames[schema.Type])
	p.children(schema)
	p.Literal(`,"optional":` + strconv.FormatBool(schema.Optional))
	p.attribute("name", schema.Name)
	if schema.Version != 0 {
		p.Literal(`,"version":` + strconv.Itoa(schema.Version))
	}
	p.attribute("doc", schema.Doc)
	if len(schema.Parameters) > 0 {
		p.Literal(`,"parameters":{`)
		for i, parameter := range schema.Parameters {
			p.separate(i)
			p.quote(parameter.Name)
			p.Literal(":")
			p.quote(parameter.Value)
		}
		p.Literal("}")
	}
	if schema.Default != nil {
		p.Literal(`,"default":`)
		p.Literal(p.style.Default(schema))
	}
	p.attribute("field", field)
	p.Literal("}")
}

func (p *program) children(schema *plan.Schema) {
	switch schema.Type {
	case plan.Array:
		p.Literal(`,"items":`)
		p.schema(schema.Items, "")
	case plan.Map:
		p.Literal(`,"keys":`)
		p.schema(schema.Keys, "")
		p.Literal(`,"values":`)
		p.schema(schema.Items, "")
	case plan.Struct:
		p.Literal(`,"fields":[`)
		for i, field := range schema.Fields {
			p.separate(i)
			p.schema(field.Schema, field.Name)
		}
		p.Literal("]")
	default:
	}
}

func (p *program) attribute(name, text string) {
	if text != "" {
		p.Literal(`,"` + name + `":`)
		p.quote(text)
	}
}
