package transform

import (
	"strconv"

	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/javanum"
	"github.com/rowtide/rowtide/internal/plan"
)

var (
	dateSchema      = plan.Schema{Type: plan.Int32, Name: plan.DateName, Version: 1}
	timeSchema      = plan.Schema{Type: plan.Int32, Name: plan.TimeName, Version: 1}
	timestampSchema = plan.Schema{Type: plan.Int64, Name: plan.TimestampName, Version: 1}
)

var typeNames = [...]string{
	plan.Boolean: "boolean", plan.Int8: "int8", plan.Int16: "int16", plan.Int32: "int32", plan.Int64: "int64",
	plan.Float32: "float32", plan.Float64: "float64", plan.String: "string", plan.Bytes: "bytes",
	plan.Array: "array", plan.Map: "map", plan.Struct: "struct",
}

var bitsOf = [...]int{plan.Int8: 8, plan.Int16: 16, plan.Int32: 32, plan.Int64: 64, plan.Float32: 32, plan.Float64: 64}

func isFloat(t plan.Type) bool { return t == plan.Float32 || t == plan.Float64 }

func isTemporal(schema *plan.Schema) bool {
	return schema.Name == plan.DateName || schema.Name == plan.TimeName || schema.Name == plan.TimestampName
}

// millisEach is the length of a temporal type's unit.
func millisEach(schema *plan.Schema) int64 {
	if schema.Name == plan.DateName {
		return javadate.DayMillis
	}
	return 1
}

// decimalToFloat rounds once, to a float of some bits.
func decimalToFloat(unscaled []byte, scale, bits int) float64 {
	var space [48]byte
	number, _ := strconv.ParseFloat(string(javanum.AppendDecimal(space[:0], unscaled, scale)), bits) // Too large is infinite.
	return number
}
