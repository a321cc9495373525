package envelope

import (
	"strings"

	"github.com/rowtide/rowtide/internal/plan"
)

// The headers by which each half of a change of key names the other's key.
const (
	OldKeyHeader = "__debezium.oldkey"
	NewKeyHeader = "__debezium.newkey"
)

// Likeness says how much a value looks like one of Debezium's events, whoever wrote it.
type Likeness uint8

// The likenesses.
const (
	NoEvent      Likeness = iota
	OnlyOp                // It may as well be a row that has a column named op.
	MessageEvent          // A logical message, which has a source but concerns no row.
	ChangeEvent
)

// LikenessOf goes by the schema's name where that tells, and otherwise by its fields.
func LikenessOf(schema *plan.Schema) Likeness {
	field := func(name string) *plan.Schema { return plan.Node{Schema: schema}.At(name).Schema }
	switch op := field("op"); {
	case op == nil, op.Type != plan.String, strings.HasSuffix(schema.Name, ".Value"):
		return NoEvent
	case strings.HasSuffix(schema.Name, ".Envelope"), mayBeRow(field("before")), mayBeRow(field("after")):
		return ChangeEvent
	case !HasParts(field("source")):
		return OnlyOp
	case field("message") != nil:
		return MessageEvent
	default:
		return ChangeEvent
	}
}

// HasParts tells the struct of a row or a block from that of one column's values, such as a decimal's. The schema may be nil.
func HasParts(schema *plan.Schema) bool {
	return schema != nil && schema.Type == plan.Struct &&
		!strings.HasPrefix(schema.Name, plan.DebeziumData) && !strings.HasPrefix(schema.Name, plan.DebeziumTime)
}

func mayBeRow(schema *plan.Schema) bool {
	return HasParts(schema) || schema != nil && schema.Name == plan.UnknownName
}
