package transform

import (
	"strconv"

	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/javanum"
	"github.com/rowtide/rowtide/internal/plan"
)

// Connect's logical types of dates and times.
const (
	dateName      = "org.apache.kafka.connect.data.Date"      // Days since 1970.
	timeName      = "org.apache.kafka.connect.data.Time"      // Milliseconds since midnight.
	timestampName = "org.apache.kafka.connect.data.Timestamp" // Milliseconds since 1970.
)

var (
	dateSchema      = plan.Schema{Type: plan.Int32, Name: dateName, Version: 1}
	timeSchema      = plan.Schema{Type: plan.Int32, Name: timeName, Version: 1}
	timestampSchema = plan.Schema{Type: plan.Int64, Name: timestampName, Version: 1}
)

var typeNames = [...]string{
	plan.Boolean: "boolean", plan.Int8: "int8", plan.Int16: "int16", plan.Int32: "int32", plan.Int64: "int64",
	plan.Float32: "float32", plan.Float64: "float64", plan.String: "string", plan.Bytes: "bytes",
	plan.Array: "array", plan.Map: "map", plan.Struct: "struct",
}

var bitsOf = [...]int{plan.Int8: 8, plan.Int16: 16, plan.Int32: 32, plan.Int64: 64, plan.Float32: 32, plan.Float64: 64}

func isInteger(t plan.Type) bool { return t >= plan.Int8 && t <= plan.Int64 }

func isFloat(t plan.Type) bool { return t == plan.Float32 || t == plan.Float64 }

func isTemporal(schema *plan.Schema) bool {
	return schema.Name == dateName || schema.Name == timeName || schema.Name == timestampName
}

// millisEach is the length of a temporal type's unit.
func millisEach(schema *plan.Schema) int64 {
	if schema.Name == dateName {
		return javadate.DayMillis
	}
	return 1
}

func scaleOf(decimal *plan.Schema) int {
	scale, _ := strconv.Atoi(decimal.Parameter("scale")) // Whatever made the schema has checked it.
	return scale
}

// decimalToFloat rounds once, to a float of some bits.
func decimalToFloat(unscaled []byte, scale, bits int) float64 {
	var space [48]byte
	number, _ := strconv.ParseFloat(string(javanum.AppendDecimal(space[:0], unscaled, scale)), bits) // Too large is infinite.
	return number
}
