// Package formattest supplies the tests of formats with schemas and values.
package formattest

import (
	"fmt"
	"math"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// Write encodes the cells of one value.
func Write(as format.Format, layout *format.Layout, cells []change.Value) ([]byte, error) {
	encode, err := as.Compile(layout.Node(plan.Column{Image: plan.After}))
	if err != nil {
		return nil, err
	}
	env := Env(cells...)
	return encode(nil, env), env.Err()
}

// Env returns an environment that is focused on a change whose new row has the cells.
func Env(cells ...change.Value) *plan.Env {
	env := &plan.Env{Batch: &change.Batch{}}
	env.Focus(&change.Change{After: env.Batch.StartRow()})
	for _, cell := range cells {
		env.Batch.Append(cell)
	}
	return env
}

// DrawSchema draws any schema, whose fields take their names from a generator.
func DrawSchema(t *rapid.T, names *rapid.Generator[string]) *plan.Schema {
	return drawSchema(t, names, 0)
}

func drawSchema(t *rapid.T, names *rapid.Generator[string], depth int) *plan.Schema {
	last := plan.Struct
	if depth == 3 {
		last = plan.Bytes
	}
	// Counting down makes compound types the likely ones.
	schema := &plan.Schema{
		Type:     last - plan.Type(rapid.IntRange(0, int(last)).Draw(t, "type")),
		Optional: rapid.Bool().Draw(t, "optional"), Doc: rapid.StringN(0, 3, -1).Draw(t, "doc"),
	}
	switch schema.Type {
	case plan.Struct:
		for _, name := range rapid.SliceOfNDistinct(names, 0, 4, rapid.ID).Draw(t, "names") {
			schema.Fields = append(schema.Fields, plan.Field{Name: name, Schema: drawSchema(t, names, depth+1)})
		}
	case plan.Map:
		schema.Keys, schema.Items = drawSchema(t, names, 3), drawSchema(t, names, depth+1)
	case plan.Array:
		schema.Items = drawSchema(t, names, depth+1)
	case plan.Bytes:
		if scale := rapid.IntRange(-3, 30).Draw(t, "scale"); scale%2 == 0 {
			schema.Name, schema.Parameters = plan.DecimalName, []plan.Parameter{{Name: "scale", Value: fmt.Sprint(scale)}}
		}
	default:
		if rapid.Bool().Draw(t, "has a default") {
			schema.Default = plan.Const(DrawCells(t, schema, true)[0])
		}
	}
	return schema
}

// DrawCells draws a value of a schema, which is not null if it is required.
func DrawCells(t *rapid.T, schema *plan.Schema, required bool) []change.Value {
	if !required && schema.Optional && rapid.Bool().Draw(t, "null") {
		return make([]change.Value, format.Width(schema))
	}
	var value change.Value
	switch schema.Type {
	case plan.Struct:
		cells := []change.Value{change.Bool(true)}
		for _, field := range schema.Fields {
			cells = append(cells, DrawCells(t, field.Schema, false)...)
		}
		return cells
	case plan.Array, plan.Map:
		var list []byte
		var scratch format.Cells
		for range rapid.IntRange(0, 3).Draw(t, "length") {
			if schema.Keys != nil {
				list = scratch.AppendItem(list, DrawCells(t, schema.Keys, false))
			}
			list = scratch.AppendItem(list, DrawCells(t, schema.Items, false))
		}
		value = change.Bytes(list)
	case plan.Boolean:
		value = change.Bool(rapid.Bool().Draw(t, "boolean"))
	case plan.Float32:
		value = change.Float(float64(rapid.Float32().Draw(t, "float")))
	case plan.Float64:
		value = change.Float(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1)})).Draw(t, "double"))
	case plan.String:
		value = change.String(rapid.String().Draw(t, "string"))
	case plan.Bytes:
		unscaled := rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "bytes")
		value = change.Bytes(change.AppendBigUnscaled(nil, change.BigUnscaled(unscaled)))
	default:
		value = change.Int(rapid.Int64().Draw(t, "integer") >> (64 - 8<<(schema.Type-plan.Int8)))
	}
	return []change.Value{value}
}
