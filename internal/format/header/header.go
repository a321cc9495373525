// Package header writes what Kafka Connect's SimpleHeaderConverter writes: a scalar as plain text, and anything
// else in a notation that is nearly JSON.
package header

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/plan"
)

// Simple is the default header converter.
type Simple struct{}

// Compile implements format.Format.
func (Simple) Compile(node plan.Node) (format.Encoder, error) {
	if node.Schema.Type >= plan.Array {
		return json.Style{Scalar: embedded, ReplaceNull: true}.Compile(node), nil
	}
	eval, spell := plan.Compile(node.Expr), plain(node.Schema)
	return func(buffer []byte, env *plan.Env) []byte {
		if value := eval(env); value.State == change.Present {
			return spell(buffer, value)
		}
		return buffer
	}, nil
}

// embedded spells a scalar that is inside a struct, an array or a map. Control characters are not escaped.
func embedded(schema *plan.Schema) format.Spelling {
	spell := plain(schema)
	switch {
	case schema.Type == plan.String:
		return func(buffer []byte, value change.Value) []byte {
			buffer = append(buffer, '"')
			for _, character := range value.Bytes() {
				if character == '"' || character == '\\' {
					buffer = append(buffer, '\\')
				}
				buffer = append(buffer, character)
			}
			return append(buffer, '"')
		}
	case schema.Type == plan.Bytes && schema.Name != plan.DecimalName:
		return json.Quoted(spell)
	default:
		return spell
	}
}

func plain(schema *plan.Schema) format.Spelling {
	switch schema.Name {
	case plan.DateName:
		return func(buffer []byte, value change.Value) []byte {
			return javadate.AppendISO(buffer, value.Number*javadate.DayMillis)
		}
	case plan.TimeName, plan.TimestampName:
		return func(buffer []byte, value change.Value) []byte { return javadate.AppendISO(buffer, value.Number) }
	default:
		return json.Bare(schema)
	}
}
