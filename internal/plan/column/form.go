package column

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// form is how the values of one logical type appear.
type form struct {
	schema plan.Schema
	// convert turns a canonical value into the scalar that is shown, or into the one that build starts from. It
	// returns null for a value that it refuses. Nil changes nothing.
	convert plan.Func
	// build makes a struct, an array or a map from the converted value. It is nil for a scalar.
	build func(value plan.Expr) plan.Expr
	// zero is shown for a required value that is absent, if that differs from the type's zero in this form.
	zero plan.Expr
}

// of returns the form of a canonical value, which is null unless the value is present.
func (f form) of(value plan.Expr) plan.Expr {
	if f.schema.Type == plan.Struct {
		return f.choice(value)
	}
	return f.present(value)
}

// choice returns a Case with only the branch for a present value. A Record has no way to be null by itself, so
// the Case also watches for a struct's refusal.
func (f form) choice(value plan.Expr) plan.Case {
	if f.schema.Type == plan.Struct {
		return plan.Case{On: call(value, f.convert), Present: f.present(value)}
	}
	return plan.Case{On: value, Present: f.present(value)}
}

func (f form) present(value plan.Expr) plan.Expr {
	if f.build == nil {
		return call(value, f.convert)
	}
	return f.build(call(value, f.convert))
}

func call(value plan.Expr, function plan.Func) plan.Expr {
	if function == nil {
		return value
	}
	return plan.Call{Of: value, Func: function}
}

func (p planner) form(logical change.Type) form {
	switch logical.Kind {
	case change.Boolean:
		return plain(plan.Boolean, nil)
	case change.Int8:
		return plain(plan.Int8, nil)
	case change.Int16:
		return plain(plan.Int16, nil)
	case change.Int32:
		return plain(plan.Int32, nil)
	case change.Int64:
		return plain(plan.Int64, nil)
	case change.Float32:
		return plain(plan.Float32, nil)
	case change.Float64:
		return plain(plan.Float64, nil)
	case change.Decimal, change.Money:
		return p.decimal(logical)
	case change.Enum:
		return enum(logical.Labels)
	case change.JSON:
		return named(plan.String, plan.JSONName, nil)
	case change.XML:
		return named(plan.String, plan.XMLName, nil)
	case change.UUID:
		return named(plan.String, plan.UUIDName, nil)
	case change.LabelPath:
		return named(plan.String, plan.LabelPathName, nil)
	case change.TextSearch:
		return named(plan.String, plan.TextSearchName, nil)
	case change.Binary, change.Opaque:
		return p.binary()
	case change.Bits:
		return bits(logical.Length)
	case change.Date, change.Time, change.ZonedTime, change.Timestamp, change.ZonedTimestamp, change.Interval:
		return p.temporal(logical)
	case change.Point, change.Line, change.Segment, change.Box, change.Path, change.Polygon, change.Circle,
		change.Geometry, change.Geography:
		return spatial(logical.Kind)
	case change.Array:
		return p.array(logical)
	case change.Map:
		return p.hstore()
	case change.Vector:
		return vector(logical.Element.Kind)
	case change.SparseVector:
		return p.sparseVector(logical)
	default:
		return plain(plan.String, nil)
	}
}

func plain(shown plan.Type, convert plan.Func) form {
	return form{schema: plan.Schema{Type: shown}, convert: convert}
}

func named(shown plan.Type, name string, convert plan.Func) form {
	return form{schema: plan.Schema{Type: shown, Name: name, Version: 1}, convert: convert}
}

// after puts a step before the conversion.
func (f form) after(first plan.Func) form {
	f.convert = chain(first, f.convert)
	return f
}

// chain joins two conversions, either of which may be nil. The second is spared what the first refuses.
func chain(first, next plan.Func) plan.Func {
	switch {
	case first == nil:
		return next
	case next == nil:
		return first
	}
	return func(env *plan.Env, value change.Value) change.Value {
		if value = first(env, value); value.State != change.Present {
			return value
		}
		return next(env, value)
	}
}

func (f form) withParameter(name, value string) form {
	f.schema.Parameters = append(f.schema.Parameters, plan.Parameter{Name: name, Value: value})
	return f
}

// part is a field of a struct. All the parts of one struct start from the same value.
type part struct {
	name string
	form
}

func record(name, doc string, parts ...part) form {
	whole := named(plan.Struct, name, nil)
	whole.schema.Doc = doc
	for _, part := range parts {
		whole.schema.Fields = append(whole.schema.Fields, plan.Field{Name: part.name, Schema: &part.schema})
	}
	whole.build = func(value plan.Expr) plan.Expr {
		fields := make(plan.Record, len(parts))
		for i, part := range parts {
			fields[i] = part.present(value)
		}
		return fields
	}
	return whole
}

func optional(f form) form {
	f.schema.Optional = true
	return f
}

// constant returns a conversion that ignores its argument.
func constant(value change.Value) plan.Func {
	return func(*plan.Env, change.Value) change.Value { return value }
}

func numberOf(_ *plan.Env, value change.Value) change.Value { return change.Int(value.Number) }

func bytesOf(_ *plan.Env, value change.Value) change.Value { return change.Bytes(value.Bytes()) }
