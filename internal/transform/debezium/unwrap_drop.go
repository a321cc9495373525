package debezium

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
)

// fieldDrop leaves out the fields that a header lists.
type fieldDrop struct {
	header                string
	fromKey, onlyOptional bool
}

func (d fieldDrop) apply(shape plan.Shape) ([]plan.Shape, error) {
	index := plan.IndexOf(shape.Headers, d.header)
	if d.header == "" || index < 0 {
		return transform.Unchanged(shape)
	}
	header := shape.Headers[index]
	on := header.Expr
	each, isList := on.(plan.Each)
	if isList {
		on = each.Of
	} else if header.Schema == nil || header.Schema.Type != plan.String {
		return nil, fmt.Errorf("header %s is not a list of names", d.header)
	}
	return plan.Given(on, func(list change.Value) ([]plan.Shape, error) {
		var names []string
		if isList {
			names = textsOf(list, each.Value)
		} else if list.State == change.Present && json.Unmarshal(list.Bytes(), &names) != nil { // As a topic holds it.
			return nil, fmt.Errorf("header %s is not a list of names", d.header)
		}
		trimmed := shape
		if trimmed.Value = d.without(shape.Value, names); d.fromKey {
			trimmed.Key = d.without(shape.Key, names)
		}
		return transform.Unchanged(trimmed)
	})
}

func textsOf(list change.Value, item plan.Expr) (texts []string) {
	var env plan.Env
	eval := plan.Compile(item)
	for rest := list.Bytes(); len(rest) > 0; {
		env.Item, rest = change.CutItem(rest)
		texts = append(texts, string(eval(&env).Bytes()))
	}
	return texts
}

func (d fieldDrop) without(node plan.Node, names []string) plan.Node {
	if !isStruct(node) || isNull(node) {
		return node
	}
	kept := slices.DeleteFunc(withDefaults(node).Members(), func(member plan.Member) bool {
		return slices.Contains(names, member.Name) && (member.Schema.Optional || !d.onlyOptional)
	})
	if len(kept) == len(node.Schema.Fields) {
		return node
	}
	return node.Rebuild(basics(node.Schema), kept...)
}
