package column

import (
	"math"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

func (p planner) array(logical change.Type) form {
	element := p.form(*logical.Element)
	element.schema.Optional = element.schema.Optional || allowsNull(logical.Element.Kind)
	const remedy = "; store it as another type, such as jsonb"
	refuseNested := p.refusal(logical, "an array of several dimensions, which an event cannot carry"+remedy)
	refuseNull := p.refusal(logical, "but Debezium's schema for its type allows no NULL element"+remedy)
	return form{
		schema: plan.Schema{Type: plan.Array, Items: &element.schema},
		convert: func(env *plan.Env, value change.Value) change.Value {
			switch {
			case value.Number > 1:
				return refuseNested(env, value)
			case !element.schema.Optional && holdsNull(value.Bytes()):
				return refuseNull(env, value)
			default:
				return change.Bytes(value.Elements())
			}
		},
		build: func(list plan.Expr) plan.Expr { return plan.Each{Of: list, Value: element.of(plan.Item{})} },
	}
}

// allowsNull reports whether Debezium's arrays of a kind have optional elements.
func allowsNull(element change.Kind) bool {
	switch element {
	case change.Enum, change.Opaque, change.TextSearch, change.Vector, change.SparseVector:
		return false
	default:
		return true
	}
}

func holdsNull(list []byte) bool {
	for len(list) > 0 {
		var item change.Value
		if item, list = change.CutItem(list); item.State == change.Null {
			return true
		}
	}
	return false
}

// items returns the array of a list's items, as they are.
func items(list plan.Expr) plan.Expr { return plan.Each{Of: list, Value: plan.Item{}} }

// entries returns the map of a list's keys and values, as they are.
func entries(list plan.Expr) plan.Expr {
	return plan.Each{Of: list, Key: plan.Item{}, Value: plan.Item{}}
}

func dictionary(keys, values *plan.Schema, convert plan.Func) form {
	return form{schema: plan.Schema{Type: plan.Map, Keys: keys, Items: values}, convert: convert, build: entries}
}

func vector(element change.Kind) form {
	name, number := plan.DoubleVectorName, plan.Float64
	if element == change.Float32 {
		name, number = plan.FloatVectorName, plan.Float32
	}
	shown := named(plan.Array, name, nil)
	shown.schema.Items, shown.build = plan.Required(number), items
	return shown
}

func (p planner) sparseVector(logical change.Type) form {
	refuse := p.refusal(logical, "but an event counts a sparse vector's dimensions only up to 32767; store it as text")
	shown := record(plan.SparseVectorName, "Sparse double vector",
		part{"dimensions", plain(plan.Int16, numberOf)},
		part{"vector", dictionary(plan.Required(plan.Int16), plan.Required(plan.Float64), nil)})
	shown.convert = func(env *plan.Env, value change.Value) change.Value {
		if value.Number > math.MaxInt16 {
			return refuse(env, value)
		}
		return value
	}
	return shown
}

func (s *Settings) hstore() form {
	if s.Hstore == "map" {
		return dictionary(plan.Required(plan.String), plan.Optional(plan.String), nil)
	}
	return named(plan.String, plan.JSONName, spellObject)
}

func spellObject(env *plan.Env, value change.Value) change.Value {
	return env.Keep(change.AppendJSONObject(env.Scratch, value.Bytes()))
}
