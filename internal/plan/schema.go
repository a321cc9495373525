package plan

import "strconv"

// Type is one of Kafka Connect's data types. Beside each is the form that its values take.
type Type uint8

// The types.
const (
	Boolean Type = iota // Number is 0 or 1.
	Int8                // Number.
	Int16               // Number.
	Int32               // Number.
	Int64               // Number.
	Float32             // Number holds the bits of the equal float64.
	Float64             // Number holds the bits.
	String              // Bytes, in UTF-8.
	Bytes               // Bytes.
	Array               // Only an Each produces one.
	Map                 // Only an Each produces one.
	Struct              // Only a Record produces one.
)

// IsInteger reports whether the type is one of the whole numbers.
func (t Type) IsInteger() bool { return t >= Int8 && t <= Int64 }

// Schema is a Kafka Connect schema. It is not modified once an expression refers to it.
type Schema struct {
	Type       Type
	Optional   bool
	Name       string
	Version    int // Zero for none.
	Doc        string
	Parameters []Parameter
	// Default is an expression that refers to no change, or nil.
	Default Expr

	Fields []Field // Of a Struct.
	Keys   *Schema // Of a Map.
	Items  *Schema // An Array's items or a Map's values.
}

// Parameter is one entry of a schema's ordered parameters.
type Parameter struct{ Name, Value string }

// Field is one field of a struct's schema.
type Field struct {
	Name   string
	Schema *Schema
}

// Required returns the plain schema of a type whose values are never null.
func Required(t Type) *Schema { return &Schema{Type: t} }

// Optional returns the plain schema of a type whose values may be null.
func Optional(t Type) *Schema { return &Schema{Type: t, Optional: true} }

// Parameter returns the value of the named parameter, or "".
func (s *Schema) Parameter(name string) string {
	for _, parameter := range s.Parameters {
		if parameter.Name == name {
			return parameter.Value
		}
	}
	return ""
}

// Scale returns that of a decimal. Whatever made the schema has checked it.
func (s *Schema) Scale() int {
	scale, _ := strconv.Atoi(s.Parameter("scale"))
	return scale
}
