// Package groovy compiles the part of Groovy that conditions on records are commonly written in.
//
// An expression is parsed when a config is validated, and refused there if it uses anything else. It is then bound to
// each shape, where every field has a type, so that whatever depends only on the shape is computed once. Groovy
// reports a missing field only if it reaches it, so a mistake of that kind becomes a term that fails when evaluated.
package groovy

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Expression is a parsed expression.
type Expression struct{ syntax }

// Parse reads an expression over the variables key, value, topic, header, keySchema and valueSchema.
func Parse(source string) (Expression, error) {
	parsed, err := parse(source)
	return Expression{parsed}, err
}

// Condition plans the expression as a boolean that is always present. It is a Const if the shape decides it.
func (e Expression) Condition(shape plan.Shape) plan.Expr {
	result := e.bind(variablesOf(shape)).as(booleanKind)
	return choose(isNull(result), failure("the condition gives null, and not true or false"), result).expr()
}

// Text plans the expression as a string or null. It is a Const if the shape decides it.
func (e Expression) Text(shape plan.Shape) plan.Expr {
	return e.bind(variablesOf(shape)).as(textKind).expr()
}

type variables map[string]term

var variableNames = []string{"key", "value", "topic", "header", "keySchema", "valueSchema"}

func variablesOf(shape plan.Shape) variables {
	var headers []plan.Member
	for _, header := range slices.Backward(shape.Headers) { // The last of a name is the one that is found.
		holder := plan.NewStruct(plan.Schema{}, plan.Member{Name: "value", Node: header.Node})
		headers = append(headers, plan.Member{Name: header.Name, Node: holder})
	}
	return variables{
		"key":         termOf(shape.Key),
		"value":       termOf(shape.Value),
		"topic":       termOf(plan.Node{Schema: plan.Required(plan.String), Expr: shape.Topic}),
		"header":      termOf(plan.NewStruct(plan.Schema{}, headers...)),
		"keySchema":   schemaTerm(shape.Key.Schema),
		"valueSchema": schemaTerm(shape.Value.Schema),
	}
}

func schemaTerm(schema *plan.Schema) term {
	if schema == nil {
		return nullTerm
	}
	name := plan.Node{Schema: plan.Optional(plan.String), Expr: plan.Null}
	if schema.Name != "" {
		name.Expr = plan.Const(change.String(schema.Name))
	}
	return termOf(plan.NewStruct(plan.Schema{Name: "a schema"}, plan.Member{Name: "name", Node: name}))
}
