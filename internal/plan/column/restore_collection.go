package column

import (
	"errors"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

func restoreArray(schema *plan.Schema, declared change.Declaration) (restoration, error) {
	element, err := restore(schema.Items, declared)
	if err != nil {
		return restoration{}, fmt.Errorf("has an element that %w", err)
	}
	if element.logical.Kind == change.Array {
		return restoration{}, errors.New("is an array of arrays, which no type of column can hold")
	}
	restored := restoration{shown: plan.Array, logical: change.Type{Kind: change.Array, Element: &element.logical}}
	if element.convert != nil {
		restored.convert = eachItem(element.convert)
	}
	return restored, nil
}

func eachItem(convert conversion) conversion {
	var list []byte
	return func(env *plan.Env, value change.Value) (change.Value, error) {
		list = list[:0]
		for rest := value.Bytes(); len(rest) > 0; {
			var item change.Value
			if item, rest = change.CutItem(rest); item.State == change.Present {
				var err error
				if item, err = convert(env, item); err != nil {
					return value, err
				}
			}
			list = change.AppendItem(list, item)
		}
		return env.Keep(append(env.Scratch, list...)), nil
	}
}

func restoreMap(schema *plan.Schema) (restoration, error) {
	if schema.Keys.Type != plan.String || schema.Items.Type != plan.String {
		return restoration{}, errors.New("is a map of something other than strings, which no type of column can hold")
	}
	return restores(plan.Map, change.Map, nil), nil
}

func restoreVector(schema *plan.Schema, _ change.Declaration) (restoration, bool) {
	switch schema.Name {
	case plan.FloatVectorName, plan.DoubleVectorName:
		if schema.Items == nil || schema.Items.Type != plan.Float32 && schema.Items.Type != plan.Float64 {
			return restoration{}, false
		}
		element := change.Type{Kind: plainKinds[schema.Items.Type]}
		return restoration{shown: plan.Array, logical: change.Type{Kind: change.Vector, Element: &element}}, true
	case plan.SparseVectorName:
		convert := func(_ *plan.Env, fields *unpacked) (change.Value, error) {
			return change.NewValue(fields.need("dimensions", plan.Int16).Number, fields.need("vector", plan.Map).Bytes()), nil
		}
		return restores(plan.Struct, change.SparseVector, unpacking(schema, convert)), true
	default:
		return restoration{}, false
	}
}
