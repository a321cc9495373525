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

func has(node plan.Node, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return node.At(name).Schema == nil })
}

func isBlob(node plan.Node) bool {
	return !isNull(node) && (node.Schema.Type == plan.String || node.Schema.Type == plan.Bytes)
}
