package transform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type maskField struct {
	editor
	fields      []string
	replacement string
}

func (m *maskField) Properties() config.Group {
	return m.withDefaultsOption(nil, config.Property{
		Name: "fields", Required: true, Value: someNames.Into(&m.fields), Help: "The fields to mask. A null stays null.",
	}, config.Property{
		Name: "replacement", Value: config.Text.Into(&m.replacement),
		Help: "What text and numbers become. Without it, a value becomes zero, false or empty.",
	})
}

func (m *maskField) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return m.edit(shape, m.refuseNull, func(whole structure) ([]plan.Shape, error) {
		for i, member := range whole.members {
			if !slices.Contains(m.fields, member.Name) {
				continue
			}
			field := whole.scalar(member.Node)
			whole.members[i].Node = plan.Node{Schema: field.Schema, Expr: m.mask(member.Name, field, whole.isDocument(field))}
		}
		return m.Part.With(shape, plan.NewStruct(*whole.Schema, whole.members...)), nil
	})
}

func (m *maskField) mask(name string, field plan.Node, isDocument bool) plan.Expr {
	value, err := m.standIn(field.Schema)
	if isDocument && m.replacement != "" {
		err = errors.New("is an object or an array, which cannot hold the replacement")
	}
	masked := field.IfPresent(plan.Const(value), plan.Null)
	switch {
	case err != nil:
		// As in Connect, it is the first value that fails, since a null needs no mask. A Case suits any type.
		return plan.Case{On: field.IfPresent(m.failing(fmt.Errorf("field %s %w", name, err)), plan.Null)}
	case isDocument:
		return plan.Call{Of: field.Expr, Func: emptyDocument}
	case field.Schema.Type >= plan.Array:
		return plan.Each{Of: masked, Key: plan.Item{}, Value: plan.Null}
	default:
		return masked
	}
}

// emptyDocument keeps only the outer brackets.
func emptyDocument(env *plan.Env, document change.Value) change.Value {
	text := document.Bytes()
	return env.Keep(append(env.Scratch, text[0], text[len(text)-1]))
}

// standIn returns what each value of a schema becomes. That of an array or a map is an empty list.
func (m *maskField) standIn(schema *plan.Schema) (change.Value, error) {
	value := change.Value{}
	switch {
	case schema.Name == plan.DecimalName:
		value = parseDecimal(cmp.Or(m.replacement, "0"), schema.Scale())
	case schema.Type == plan.Bytes || schema.Type == plan.Struct:
		return value, fmt.Errorf("is of type %s, which cannot be masked; remove it with ReplaceField", typeNames[schema.Type])
	case m.replacement == "":
		value = change.Int(0) // It has no bytes either.
	case schema.Type == plan.String:
		value = change.String(m.replacement)
	case !isTemporal(schema) && (schema.Type.IsInteger() || isFloat(schema.Type)):
		value = parseScalar(m.replacement, schema.Type)
	}
	if value.State != change.Present {
		return value, fmt.Errorf("is of type %s, which cannot hold the replacement", cmp.Or(schema.Name, typeNames[schema.Type]))
	}
	return value, nil
}

// parseDecimal returns null for a text that is no number of the scale.
func parseDecimal(text string, scale int) change.Value {
	unscaled, ownScale, valid := change.AppendParsed(nil, []byte(text))
	if valid {
		unscaled, valid = change.AppendRescaled(nil, change.NewValue(int64(ownScale), unscaled), scale)
	}
	if !valid {
		return change.Value{}
	}
	return change.Bytes(unscaled)
}
