package sql

import (
	"math"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// constant spells converted data so that it compares exactly with a column.
func constant(to convert.Destination, data string) string {
	switch form := to.Form(); {
	case form == convert.Raw && to.Dialect != schema.PostgreSQL:
		return to.Dialect.Bytes([]byte(data))
	case form == convert.Text, to.Dialect == schema.PostgreSQL:
		return to.Dialect.Text(data)
	default:
		return data
	}
}

// literal spells a value as a constant that stores in a column what a statement would.
func literal(to convert.Destination, from change.Type, value change.Value) (string, error) {
	data, err := to.From(from)(nil, value)
	if err != nil {
		return "", err
	}
	switch form := to.Form(); {
	case to.Dialect == schema.PostgreSQL, form == convert.Text, form == convert.Decimal:
	case form == convert.Raw:
		return to.Dialect.Bytes(data), nil
	default:
		number, _ := strconv.ParseFloat(string(data), 64)
		if math.IsInf(number, 0) {
			return strings.Replace(string(data), "Infinity", "9e999", 1), nil
		}
		if !math.IsNaN(number) {
			return string(data), nil
		}
	}
	return to.Dialect.Text(string(data)), nil
}
