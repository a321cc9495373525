package json

import (
	"encoding/base64"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/javanum"
	"github.com/rowtide/rowtide/internal/plan"
)

// Quoted puts quotes around a spelling that needs no escapes.
func Quoted(spell format.Spelling) format.Spelling {
	return func(buffer []byte, value change.Value) []byte { return append(spell(append(buffer, '"'), value), '"') }
}

// Bare spells a schema's values as Java does, with bytes in base64 and no quotes.
func Bare(schema *plan.Schema) format.Spelling {
	if schema.Name == plan.DecimalName {
		scale := schema.Scale()
		return func(buffer []byte, value change.Value) []byte {
			return javanum.AppendDecimal(buffer, value.Bytes(), scale)
		}
	}
	switch schema.Type {
	case plan.Boolean:
		return func(buffer []byte, value change.Value) []byte { return strconv.AppendBool(buffer, value.Number != 0) }
	case plan.Float32:
		return func(buffer []byte, value change.Value) []byte { return javanum.AppendFloat(buffer, value.Float(), 32) }
	case plan.Float64:
		return func(buffer []byte, value change.Value) []byte { return javanum.AppendFloat(buffer, value.Float(), 64) }
	case plan.String:
		return format.Verbatim
	case plan.Bytes:
		return func(buffer []byte, value change.Value) []byte {
			return base64.StdEncoding.AppendEncode(buffer, value.Bytes())
		}
	default:
		return func(buffer []byte, value change.Value) []byte { return strconv.AppendInt(buffer, value.Number, 10) }
	}
}
