package column

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

// Restore is the inverse of Value and Key: it recovers a column, and its canonical values, from a field of an event,
// whoever wrote that. A value that equals the placeholder is Unchanged, unless the placeholder is empty. One that has
// no exact canonical form fails the env. The Eval belongs to one goroutine.
func Restore(field plan.Member, placeholder []byte) (change.Column, plan.Eval, error) {
	name := cmp.Or(field.Schema.Parameter(declaredPrefix+"name"), field.Name)
	if native, isNative := field.Expr.(plan.Native); isNative {
		column := native.Table.Columns[native.Cell.Index]
		column.Name, column.KeyOnly = name, false
		return column, plan.Compile(native.Cell), nil
	}
	column := change.Column{Name: name, Nullable: field.Schema.Optional, Declared: declaration(field.Schema)}
	restored, err := restore(field.Schema, column.Declared)
	if err != nil {
		return change.Column{}, nil, fault.BadRecord.Errorf("column %s %w; put it in field.exclude.list", name, err)
	}
	column.Type = restored.logical

	var private plan.Env
	if value := restored.of(field.Schema.Default, name, nil)(&private); private.Err() == nil {
		column.Default = value
	}
	return column, restored.of(field.Expr, name, spellings(placeholder, field.Schema)), nil
}

// declaration reads what column.propagate.source.type adds to a schema.
func declaration(schema *plan.Schema) change.Declaration {
	declared := change.Declaration{Name: schema.Parameter(declaredPrefix + "type"), Length: -1}
	if declared.Name == "" {
		return change.Declaration{}
	}
	if length, found := numberParameter(schema, declaredPrefix+"length"); found {
		declared.Length = length
	}
	declared.Scale, declared.HasScale = numberParameter(schema, declaredPrefix+"scale")
	return declared
}

func numberParameter(schema *plan.Schema, name string) (number int, found bool) {
	number, err := strconv.Atoi(schema.Parameter(name))
	if err != nil {
		return 0, false
	}
	return number, true
}

// restoration is the inverse of a form.
type restoration struct {
	shown   plan.Type
	logical change.Type
	convert conversion // Nil changes nothing.
}

// conversion turns a present value, as Pack gives it, into its canonical form.
type conversion func(*plan.Env, change.Value) (change.Value, error)

// The errors of conversions. Each continues a sentence about a value.
var (
	errMalformed = errors.New("which is not a valid value of its type")
	errTooFine   = errors.New("which would be rounded, since times are kept in microseconds")
	errRange     = errors.New("which is outside the range of its type")
)

func restores(shown plan.Type, kind change.Kind, convert conversion) restoration {
	return restoration{shown, change.Type{Kind: kind}, convert}
}

func (r restoration) of(expr plan.Expr, name string, placeholders []change.Value) plan.Eval {
	packed := Pack(expr)
	if r.convert == nil && len(placeholders) == 0 {
		return packed
	}
	return func(env *plan.Env) change.Value {
		value := packed(env)
		switch {
		case value.State != change.Present:
			return value
		case slices.Contains(placeholders, value):
			return change.Value{State: change.Unchanged}
		case r.convert == nil:
			return value
		}
		canonical, err := r.convert(env, value)
		if err != nil {
			env.Fail(fault.BadRecord.Errorf(
				"column %s holds %s, %w; correct it at the source, or put the column in field.exclude.list",
				name, describe(r.shown, value), err))
			return change.Value{}
		}
		return canonical
	}
}

func describe(shown plan.Type, value change.Value) string {
	if shown >= plan.Array {
		return "a compound value"
	}
	return change.Type{Kind: plainKinds[shown]}.Format(value)
}

var plainKinds = [...]change.Kind{
	plan.Boolean: change.Boolean,
	plan.Int8:    change.Int8,
	plan.Int16:   change.Int16,
	plan.Int32:   change.Int32,
	plan.Int64:   change.Int64,
	plan.Float32: change.Float32,
	plan.Float64: change.Float64,
	plan.String:  change.Text,
	plan.Bytes:   change.Binary,
}

// restore goes by a schema's name, or by its type if the name means nothing more, as that of a year or a set does.
func restore(schema *plan.Schema, declared change.Declaration) (restoration, error) {
	if schema.Name == plan.UnknownName {
		return restores(schema.Type, change.Unknown, nil), nil
	}
	families := [...]func(*plan.Schema, change.Declaration) (restoration, bool){
		restoreText, restoreDecimal, restoreTemporal, restoreSpatial, restoreVector,
	}
	for _, family := range families {
		restored, found := family(schema, declared)
		if !found {
			continue
		}
		if !alike(restored.shown, schema.Type) {
			return restoration{}, fmt.Errorf("has a schema that does not suit its name, %s", schema.Name)
		}
		return restored, nil
	}
	switch schema.Type {
	case plan.Array:
		return restoreArray(schema, declared)
	case plan.Map:
		return restoreMap(schema)
	case plan.Struct:
		return restoration{}, errors.New("is a struct, which no type of column can hold")
	case plan.String:
		return restoration{shown: plan.String, logical: change.Type{Kind: change.Text, Length: characters(declared)}}, nil
	default:
		return restores(schema.Type, plainKinds[schema.Type], nil), nil
	}
}
