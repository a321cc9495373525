package document

import (
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// PlanBSON is Plan for an outline from ParseBSON.
func (d *Document) PlanBSON(outline []byte, name string, rules *BSON) (plan.Node, error) {
	root, _ := cutForm(outline)
	if rules.TopName != nil {
		for i, member := range root.children {
			root.children[i].name = rules.TopName(member.name)
		}
	}
	return bsonPlanner{d, rules}.value(root, name, d.top())
}

// bsonPlanner names structs as Debezium does: by their path, but for the exceptions that the methods give.
type bsonPlanner struct {
	*Document
	*BSON
}

func (p bsonPlanner) value(of form, name string, at place) (plan.Node, error) {
	switch of.kind {
	case array:
		return p.array(of, name, at)
	case regex:
		return p.object(of, "io.debezium.mongodb.regex", name, at)
	case indexed:
		planned, err := p.object(of, name, name, at)
		if len(of.children) == 0 && p.EmptyArraysAsNull {
			planned.Expr = plan.Null
		}
		return planned, err
	case object:
		if len(of.children) == 0 && !at.inIndexed {
			return p.object(of, "", name, at)
		}
		return p.object(of, name, name, at)
	case null:
		return plan.Node{Schema: plan.Optional(plan.String), Expr: plan.Null}, nil
	case instant:
		schema := &plan.Schema{Type: plan.Int64, Optional: true, Name: plan.TimestampName, Version: 1}
		return plan.Node{Schema: schema, Expr: at.scalar()}, nil
	case floatNumber:
		return plan.Node{Schema: plan.Optional(plan.Float64), Expr: at.widened()}, nil
	default:
		return plan.Node{Schema: plan.Optional(scalarTypes[of.kind]), Expr: at.scalar()}, nil
	}
}

func (p bsonPlanner) object(of form, name, path string, at place) (plan.Node, error) {
	fields, taken := make([]plan.Member, len(of.children)), map[string]string{}
	for i, member := range of.children {
		field := p.FieldName(member.name)
		if other, found := taken[field]; found {
			return plan.Node{}, fmt.Errorf("fields %.100q and %.100q would both be named %.100s; rename one with field.renames",
				other, member.name, field)
		}
		within := p.placeOf(member, at)
		within.inIndexed = of.kind == indexed || at.inIndexed && member.kind == object && len(member.children) == 0
		planned, err := p.value(member, path+"."+field, within)
		if err != nil {
			return plan.Node{}, err
		}
		fields[i], taken[field] = plan.Member{Name: field, Node: planned}, member.name
	}
	return at.object(name, fields), nil
}

func (p bsonPlanner) array(of form, name string, at place) (plan.Node, error) {
	element, fits := widening.element(of)
	switch {
	case !fits && p.MixedArraysAsText:
		return plan.Node{Schema: &plan.Schema{Type: plan.String, Optional: true, Name: plan.JSONName, Version: 1}, Expr: at.scalar()}, nil
	case !fits:
		return plan.Node{}, fmt.Errorf("the array %.300s mixes types, so no schema fits it; "+
			"set array.encoding=document on ExtractNewDocumentState, or leave an outbox's payload unexpanded", name)
	}
	item, err := p.value(element, name, p.item())
	if err != nil {
		return plan.Node{}, err
	}
	if element.kind == array && item.Schema.Type == plan.Array && item.Schema.Items.Name == name {
		item.Schema.Items.Name = "" // The documents in an array of arrays.
	}
	return list(item, at, p.EmptyArraysAsNull), nil
}

// widened reads a double, which in an array may be an Int32 too.
func (at place) widened() plan.Expr {
	return plan.Computed(func(env *plan.Env) change.Value {
		found := at.find(env)
		if found.kind == int32Number {
			return change.Float(float64(found.scalar.Number))
		}
		return found.scalar
	})
}
