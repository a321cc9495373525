package row

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

func isNull(node plan.Node) bool {
	constant, isConstant := node.Expr.(plan.Const)
	return node.Expr == nil || isConstant && constant.State == change.Null || node.Schema.Name == plan.UnknownName
}

// isStruct reports whether a node has fields that may be present.
func isStruct(node plan.Node) bool {
	return !isNull(node) && envelope.HasParts(node.Schema)
}

// field returns the zero Node if there is no such field.
func field(node plan.Node, name string) plan.Node {
	found, _ := node.Field(name)
	return found
}

func has(node plan.Node, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return field(node, name).Schema == nil })
}

func isBlob(node plan.Node) bool {
	return !isNull(node) && (node.Schema.Type == plan.String || node.Schema.Type == plan.Bytes)
}

func indexOf(fields []plan.Member, name string) int {
	return slices.IndexFunc(fields, func(field plan.Member) bool { return field.Name == name })
}
