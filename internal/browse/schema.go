package browse

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/source/kafka"
)

// sampleSize is how many of the newest records are searched for one with a value.
const sampleSize = 20

// Schema is that of a topic's newest value.
type Schema struct {
	// Notation is empty if no recent record has a value that can be read. With JSON, the types are only JSON's.
	Notation Notation `json:"notation"`
	// Envelope says that the value is a Debezium event.
	Envelope bool    `json:"envelope"`
	Key      []Field `json:"key"`
	// Row has the fields of an event's row, and is Value for anything else.
	Row   []Field `json:"row"`
	Value []Field `json:"value"`
}

// Field is one of a struct's.
type Field struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Optional bool   `json:"optional"`
	// Fields is set for a struct.
	Fields []Field `json:"fields,omitempty"`
}

// Schema looks at the topic's newest records.
func (r *Reader) Schema(ctx context.Context) (Schema, error) {
	found := &sampler{Reader: r, schema: Schema{Key: []Field{}, Row: []Field{}, Value: []Field{}}}
	from, until, err := r.last(ctx, sampleSize)
	if err == nil {
		err = r.log.Read(ctx, &from, until, found)
	}
	return found.schema, err
}

// sampler implements kafka.Visitor.
type sampler struct {
	*Reader
	schema Schema
	millis int64
}

func (*sampler) Rest() error { return nil }

func (s *sampler) Visit(record kafka.Raw) error {
	op, err := s.decode(record)
	// A delete's or a truncate's JSON may show less of the row than an earlier record's.
	lesser := record.Millis < s.millis || op == deletion || op == truncation
	if err != nil || s.value.notation == "" || lesser && s.schema.Notation != "" {
		return err
	}
	declared := s.value.notation != JSON
	s.millis, s.schema = record.Millis, Schema{Notation: s.value.notation, Key: s.key.fields(), Value: s.value.fields()}
	s.schema.Row = s.schema.Value
	if event := s.value.shape; event != nil && event.envelope != nil {
		s.schema.Envelope, s.schema.Row = true, fieldsOf(cmp.Or(event.after.schema, event.before.schema, &plan.Schema{}), declared)
	}
	return nil
}

func (d *decoder) fields() []Field {
	if d.shape == nil {
		return []Field{}
	}
	return fieldsOf(d.shape.schema, d.notation != JSON)
}

func fieldsOf(schema *plan.Schema, declared bool) []Field {
	fields := make([]Field, len(schema.Fields))
	for i, field := range schema.Fields {
		fields[i] = Field{Name: field.Name, Type: typeOf(field.Schema, declared), Optional: field.Schema.Optional}
		if fields[i].Type == plainNames[plan.Struct] {
			fields[i].Fields = fieldsOf(field.Schema, declared)
		}
	}
	return fields
}

var plainNames = [...]string{
	plan.Boolean: "boolean", plan.Int8: "int8", plan.Int16: "int16", plan.Int32: "int32", plan.Int64: "int64", plan.Float32: "float32",
	plan.Float64: "float64", plan.String: "string", plan.Bytes: "bytes", plan.Array: "array", plan.Map: "map", plan.Struct: "struct",
}

var logicalNames = map[change.Kind]string{
	change.Decimal: "decimal", change.Money: "money", change.Enum: "enum", change.JSON: "json", change.XML: "xml", change.UUID: "uuid",
	change.Bits: "bits", change.Date: "date", change.Time: "time", change.ZonedTime: "time with zone", change.Timestamp: "timestamp",
	change.ZonedTimestamp: "timestamp with zone", change.Interval: "interval", change.Point: "point", change.Geometry: "geometry",
	change.Geography: "geography", change.Vector: "vector", change.SparseVector: "sparse vector", change.Unknown: "unknown",
}

// TypeNames says what a declared schema's values mean, and as which of Connect's types they travel.
func TypeNames(schema *plan.Schema) (logical, plain string) {
	return typeOf(schema, true), plainNames[schema.Type]
}

func typeOf(schema *plan.Schema, declared bool) string {
	switch logical, _ := logicalOf(schema); {
	case !declared && (schema.Type == plan.Int64 || logical.Kind == change.Decimal):
		return "number"
	case logical.Kind == change.Decimal && logical.Length > 0:
		return fmt.Sprintf("decimal(%d,%d)", logical.Length, logical.Scale)
	case logicalNames[logical.Kind] != "":
		return logicalNames[logical.Kind]
	case schema.Type == plan.Array:
		return "array of " + typeOf(schema.Items, declared)
	default:
		return plainNames[schema.Type]
	}
}
