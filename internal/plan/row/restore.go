package row

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
)

// verbatim names the forms that Debezium's sink does not know, and so stores as the text or number that they are.
var verbatim = []string{
	plan.DebeziumTime + "Interval", plan.DebeziumTime + "NanoDuration",
	plan.DebeziumTime + "IsoDate", plan.DebeziumTime + "IsoTime", plan.DebeziumTime + "IsoTimestamp",
}

// restore recovers a field's column. Only a mirror goes further than Debezium's sink does.
func (s *Settings) restore(field plan.Member, placeholder []byte) (change.Column, plan.Eval, error) {
	if s.mirror == nil && slices.Contains(verbatim, field.Schema.Name) {
		plain := *field.Schema
		plain.Name = ""
		field.Schema = &plain
		if native, isNative := field.Expr.(plan.Native); isNative {
			field.Expr = native.Shown
		}
	}
	restored, value, err := column.Restore(field, placeholder)
	if native, isNative := field.Expr.(plan.Native); isNative && s.mirror != nil && native.Table.FromMySQL() && restored.Type.Kind == change.Point {
		restored, value = pointAsGeometry(restored, value)
	}
	if err == nil && !s.ZeroDates {
		value = column.OnCalendar(&restored, value)
	}
	return restored, value, err
}

// pointAsGeometry stores MySQL's point as its other shapes are, since a plain point has no spatial reference.
func pointAsGeometry(column change.Column, point plan.Eval) (change.Column, plan.Eval) {
	const header = "\x01\x01\x00\x00\x00" // Of a point in well-known binary.
	column.Type.Kind, column.Default = change.Geometry, change.Value{}
	return column, func(env *plan.Env) change.Value {
		value := point(env)
		if value.State != change.Present {
			return value
		}
		wellKnown := env.Keep(append(append(env.Scratch, header...), value.Bytes()...)).Bytes()
		return change.NewValue(value.Number, env.Keep(change.AppendExtended(env.Scratch, wellKnown, value.Number)).Bytes())
	}
}
