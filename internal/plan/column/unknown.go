package column

import (
	"crypto/md5" //nolint:gosec // A version 3 UUID is defined by MD5.
	"strings"

	"github.com/google/uuid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// This file holds what stands for a cell whose value is not known: a placeholder if it is unchanged, and a zero if
// it is absent but required.

// inlineDigits is the precision up to which a numeric is no larger than a pointer to it, and so stays in its row.
const inlineDigits = 28

// mayBeUnchanged reports whether values of the type can be stored outside their row, which is when an update
// leaves them out.
func mayBeUnchanged(logical change.Type) bool {
	switch logical.Kind {
	case change.Boolean, change.Int8, change.Int16, change.Int32, change.Int64, change.Float32, change.Float64,
		change.Money, change.Enum, change.UUID,
		change.Date, change.Time, change.ZonedTime, change.Timestamp, change.ZonedTimestamp, change.Interval,
		change.Point, change.Line, change.Segment, change.Box, change.Circle:
		return false
	case change.Decimal:
		return logical.Length == 0 || logical.Length > inlineDigits
	default:
		return true
	}
}

func (p planner) placeholder(schema *plan.Schema) plan.Expr {
	if p.column.Type.Kind == change.Map {
		return p.hstore().of(mapPlaceholder(p.Placeholder))
	}
	if placeholder := placeholderFor(schema, p.Placeholder); placeholder != nil {
		return placeholder
	}
	return p.refuseUnchanged("any placeholder of its type would pass for data")
}

// spellings returns the packed values by which a field of the schema shows a placeholder.
func spellings(placeholder []byte, schema *plan.Schema) []change.Value {
	if len(placeholder) == 0 {
		return nil
	}
	var env plan.Env
	var packed []change.Value
	if shown := placeholderFor(schema, placeholder); shown != nil {
		packed = append(packed, Pack(shown)(&env))
	}
	if schema.Name == plan.JSONName {
		packed = append(packed, Pack(call(mapPlaceholder(placeholder), spellObject))(&env))
	}
	return packed
}

// placeholderFor returns nil if the schema has no value that a reader could tell from data.
func placeholderFor(schema *plan.Schema, placeholder []byte) plan.Expr {
	switch {
	case schema.Name == plan.UUIDName:
		return plan.Text(nameUUID(placeholder))
	case schema.Type == plan.String:
		return plan.Const(textPlaceholder(placeholder))
	case schema.Type == plan.Bytes && schema.Name != plan.DecimalName:
		return plan.Const(change.Bytes(placeholder))
	case schema.Type == plan.Map:
		return entries(mapPlaceholder(placeholder))
	case (schema.Name == plan.GeometryName || schema.Name == plan.GeographyName) && len(schema.Fields) > 0:
		fields := make(plan.Record, len(schema.Fields))
		fields[0] = plan.Const(change.Bytes(placeholder))
		return fields
	case schema.Type != plan.Array:
		return nil
	case schema.Items.Type >= plan.Int8 && schema.Items.Type <= plan.Float64:
		return items(plan.Const(spellInNumbers(placeholder, schema.Items.Type)))
	}
	if item := placeholderFor(schema.Items, placeholder); item != nil {
		return plan.Each{Of: plan.Const(change.List(textPlaceholder(placeholder))), Value: item}
	}
	return nil
}

func textPlaceholder(placeholder []byte) change.Value {
	return change.String(strings.ToValidUTF8(string(placeholder), "\uFFFD"))
}

func mapPlaceholder(placeholder []byte) plan.Expr {
	text := textPlaceholder(placeholder)
	return plan.Const(change.List(text, text))
}

// spellInNumbers returns a list of the signed bytes.
func spellInNumbers(placeholder []byte, number plan.Type) change.Value {
	numbers := make([]change.Value, len(placeholder))
	for i, next := range placeholder {
		numbers[i] = change.Int(int64(int8(next)))
		if number >= plan.Float32 {
			numbers[i] = change.Float(float64(int8(next)))
		}
	}
	return change.List(numbers...)
}

// nameUUID returns the version 3 UUID of a name in no namespace.
func nameUUID(name []byte) string {
	sum := md5.Sum(name) //nolint:gosec // A version 3 UUID is defined by MD5.
	sum[6], sum[8] = sum[6]&0x0f|0x30, sum[8]&0x3f|0x80
	return uuid.UUID(sum).String()
}

// zero returns the canonical value that Debezium makes up for a required column with no default.
func zero(logical change.Type) change.Value {
	switch logical.Kind {
	case change.Decimal, change.Money:
		return change.NewValue(int64(logical.Scale), []byte{0})
	case change.ZonedTime:
		return change.NewZonedTime(nil, 0, 0)
	case change.Interval:
		return change.NewInterval(nil, change.Span{})
	case change.Point, change.Circle:
		return coordinates(0, 0, 0)
	case change.Line:
		return coordinates(0, 1, 0)
	case change.Segment, change.Path:
		return coordinates(0, 0, 1, 0)
	case change.Box:
		return coordinates(0, 0, 1, 1)
	case change.Polygon:
		return coordinates(0, 0, 1, 0, 0, 1)
	case change.Geometry, change.Geography:
		return change.Bytes(appendCount(appendHeader(nil, wkbCollection), 0))
	default:
		return change.Int(0)
	}
}

func coordinates(numbers ...float64) change.Value {
	var packed []byte
	for _, number := range numbers {
		packed = change.AppendCoordinate(packed, number)
	}
	return change.Bytes(packed)
}
