package transform

import (
	"errors"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform/document"
)

// isSchemaless goes by the form that a schema has if it was inferred from a topic's JSON.
func isSchemaless(shape plan.Shape, part plan.Node) bool {
	table := shape.Variant.Table
	return table != nil && table.Topic != "" && part.Schema.Type == plan.Struct && part.Schema.Name == "" && part.Schema.Optional
}

// untyped is a null that came with no schema, or a field that a schemaless record lacks.
var untyped = plan.Node{Schema: &plan.Schema{Type: plan.String, Optional: true, Name: plan.UnknownName}, Expr: plan.Null}

// isFraction reports whether a field is a schemaless number that is not whole. It is held exactly, as a struct of a
// scale and an unscaled value, where Connect would have a double.
func (s structure) isFraction(field plan.Node) bool {
	return s.schemaless && field.Schema.Name == plan.VariableDecimalName
}

// isDocument reports whether a field is a schemaless object or array, which is held as its text.
func (s structure) isDocument(field plan.Node) bool {
	return s.schemaless && field.Schema.Name == plan.JSONName
}

// scalar returns a field with the type that Connect would see.
func (s structure) scalar(field plan.Node) plan.Node {
	if !s.isFraction(field) {
		return field
	}
	parts := field.Members()
	double := plan.Combine{Of: []plan.Expr{parts[0].Expr, parts[1].Expr}, Func: func(_ *plan.Env, of []change.Value) change.Value {
		scale, unscaled := of[0], of[1]
		if unscaled.State != change.Present {
			return unscaled
		}
		return change.Float(decimalToFloat(unscaled.Bytes(), int(scale.Number), 64))
	}}
	return plan.Node{Schema: plan.Optional(plan.Float64), Expr: double}
}

// givenObject continues planning with a field, which becomes a struct if it is the text of an object.
func (s structure) givenObject(field plan.Node, then func(plan.Node) ([]plan.Shape, error)) ([]plan.Shape, error) {
	if !s.isDocument(field) {
		return then(field)
	}
	parsed, text := new(document.Document), plan.Compile(field.Expr)
	outline := plan.Computed(func(env *plan.Env) change.Value {
		content := text(env).Bytes()
		if len(content) == 0 || content[0] != '{' {
			return change.Value{}
		}
		if outline, ok := parsed.Parse(content); ok {
			return change.Bytes(outline)
		}
		return change.Bytes(nil)
	})
	return plan.Given(outline, func(outline change.Value) ([]plan.Shape, error) {
		if outline.State != change.Present {
			return then(field)
		}
		if len(outline.Bytes()) > 0 {
			rules := document.Rules{NullsAsBytes: true, EmptyArraysAsStrings: true, FieldName: func(name string) string { return name }}
			if object, fits := parsed.Plan(outline.Bytes(), "", rules); fits {
				return then(asInferred(object))
			}
		}
		return nil, errors.New("a nested object holds an array of mixed types, or a whole number of more than 64 bits")
	})
}

// asInferred gives an expanded object the types that the fields of a schemaless record have.
func asInferred(node plan.Node) plan.Node {
	switch node.Schema.Type {
	case plan.Bytes:
		return untyped
	case plan.Int32:
		return plan.Node{Schema: plan.Optional(plan.Int64), Expr: node.Expr}
	case plan.Struct:
		members := node.Members()
		for i := range members {
			members[i].Node = asInferred(members[i].Node)
		}
		return node.Rebuild(plan.Schema{Optional: true}, members...)
	default:
		return node
	}
}
