package debezium

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
)

// isEvent reports whether a value is a change event. As in Debezium, one whose schema has a name is known by that alone.
func isEvent(value plan.Node) bool {
	switch {
	case value.Schema == nil || isNull(value):
		return false
	case value.Schema.Name != "":
		return strings.HasSuffix(value.Schema.Name, ".Envelope")
	default:
		return envelope.LikenessOf(value.Schema) == envelope.ChangeEvent
	}
}

func isStruct(node plan.Node) bool { return node.Schema != nil && node.Schema.Type == plan.Struct }

// isNull reports whether a node is null in every record. An event's rows are either that or never null.
func isNull(node plan.Node) bool {
	null, constant := plan.Constant(node.IsNull())
	return constant && null.Number != 0
}

// requireField returns the field that an option names, with its default in place of null.
func requireField(row plan.Node, name, option string) (plan.Node, error) {
	found, exists := row.Field(name)
	if !exists {
		return found, fmt.Errorf("the row has no field %s; set %s to one that it has, or give the transform a predicate", name, option)
	}
	return found.OrDefault(), nil
}

// requireText is requireField for a string.
func requireText(row plan.Node, name, option string) (plan.Expr, error) {
	found, err := requireField(row, name, option)
	if err == nil && found.Schema.Type != plan.String {
		err = fmt.Errorf("field %s is not a string; set %s to one that is", name, option)
	}
	return found.Expr, err
}

// givenText is plan.Given for a string, of which null counts as empty.
func givenText(text plan.Expr, shapes func(string) ([]plan.Shape, error)) ([]plan.Shape, error) {
	return plan.Given(text, func(value change.Value) ([]plan.Shape, error) { return shapes(string(value.Bytes())) })
}

// basics returns what Connect's transforms keep of a schema that they rebuild: neither optional nor a default.
func basics(schema *plan.Schema) plan.Schema {
	return plan.Schema{Type: schema.Type, Name: schema.Name, Version: schema.Version, Doc: schema.Doc, Parameters: schema.Parameters}
}

// mapFields returns a struct that has the same attributes, and whose fields a function has replaced.
func mapFields(node plan.Node, replace func(plan.Member) plan.Node) plan.Node {
	members := node.Members()
	for i, member := range members {
		members[i].Node = replace(member)
	}
	return node.Rebuild(*node.Schema, members...)
}

func withDefaults(node plan.Node) plan.Node {
	return mapFields(node, func(member plan.Member) plan.Node { return member.OrDefault() })
}

// withFields adds fields to a struct, which must not have their names yet.
func withFields(node plan.Node, like plan.Schema, added ...plan.Member) (plan.Node, error) {
	members := node.Members()
	for _, member := range added {
		if plan.IndexOf(members, member.Name) >= 0 {
			return node, fmt.Errorf("cannot add the field %s, because there is one of that name; choose another", member.Name)
		}
		members = append(members, member)
	}
	return node.Rebuild(like, members...), nil
}

// givenPresence continues planning with whether a node has a value.
func givenPresence(node plan.Node, then transform.Verdict) ([]plan.Shape, error) {
	return plan.Given(node.IsNull(), func(null change.Value) ([]plan.Shape, error) { return then(null.Number == 0) })
}

// isBlank is true of null too.
func isBlank(text change.Value) bool {
	return !slices.ContainsFunc(text.Bytes(), func(character byte) bool { return character > ' ' })
}
