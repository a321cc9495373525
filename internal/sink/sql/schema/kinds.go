package schema

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
)

// kindTypes gives the type that holds every value of a kind. Where it is empty, the values are stored as text.
type kindTypes struct {
	// name is stored in the registry, and so never changes.
	name                    string
	postgres, mySQL, sqlite string
}

var kinds = map[change.Kind]kindTypes{
	change.Boolean:        {"boolean", "boolean", "tinyint(1)", "BOOLEAN"},
	change.Int8:           {"int8", "smallint", "tinyint", "INTEGER"},
	change.Int16:          {"int16", "smallint", "smallint", "INTEGER"},
	change.Int32:          {"int32", "integer", "int", "INTEGER"},
	change.Int64:          {"int64", "bigint", "bigint", "INTEGER"},
	change.Float32:        {"float32", "real", "float", "REAL"},
	change.Float64:        {"float64", "double precision", "double", "REAL"},
	change.Decimal:        {"decimal", "numeric", "decimal(65,30)", ""},
	change.Money:          {"money", "numeric", "decimal(65,30)", ""},
	change.Text:           {"text", "", "", ""},
	change.Enum:           {"enum", "", "", ""},
	change.JSON:           {"json", "json", "json", ""},
	change.XML:            {"xml", "xml", "", ""},
	change.UUID:           {"uuid", "uuid", "", ""},
	change.LabelPath:      {"label path", "ltree", "", ""},
	change.TextSearch:     {"text search", "tsvector", "", ""},
	change.Opaque:         {"opaque", "", "", ""},
	change.Binary:         {"binary", "bytea", "longblob", "BLOB"},
	change.Bits:           {"bits", "bit varying", "", ""},
	change.Date:           {"date", "date", "date", ""},
	change.Time:           {"time", "time(6) without time zone", "time(6)", ""},
	change.ZonedTime:      {"zoned time", "time(6) with time zone", "", ""},
	change.Timestamp:      {"timestamp", "timestamp(6) without time zone", "datetime(6)", ""},
	change.ZonedTimestamp: {"zoned timestamp", "timestamp(6) with time zone", "datetime(6)", ""},
	change.Interval:       {"interval", "interval", "", ""},
	change.Point:          {"point", "point", "", ""},
	change.Line:           {"line", "line", "", ""},
	change.Segment:        {"segment", "lseg", "", ""},
	change.Box:            {"box", "box", "", ""},
	change.Path:           {"path", "path", "", ""},
	change.Polygon:        {"polygon", "polygon", "", ""},
	change.Circle:         {"circle", "circle", "", ""},
	change.Geometry:       {"geometry", "geometry", "longblob", "BLOB"},
	change.Geography:      {"geography", "geography", "longblob", "BLOB"},
	change.Array:          {"array", "", "json", ""},
	change.Map:            {"map", "hstore", "json", ""},
	change.Vector:         {"vector", "vector", "json", ""},
	change.SparseVector:   {"sparse vector", "sparsevec", "", ""},
	change.Unknown:        {"unknown", "", "", ""},
}

// plainType returns the type for a kind, whatever its parameters.
func (d Dialect) plainType(kind change.Kind) string {
	switch types := kinds[kind]; {
	case d == PostgreSQL:
		return cmp.Or(types.postgres, "text")
	case d == SQLite:
		return cmp.Or(types.sqlite, "TEXT")
	case d == MariaDB && kind == change.JSON:
		return "longtext" // Its json is the same, with a check that refuses a deep document.
	default:
		return cmp.Or(types.mySQL, "longtext")
	}
}

func modifiers(length, scale int) string {
	switch {
	case length == 0:
		return ""
	case scale == 0:
		return strconv.Itoa(length)
	default:
		return fmt.Sprintf("%d,%d", length, scale)
	}
}

// withModifier returns a type with one parameter in place of any that it had.
func withModifier(sql string, modifier int) string {
	spelled := parseSpelling(sql)
	spelled.modifiers = strconv.Itoa(modifier)
	return spelled.String()
}

// The limits of the dialects' types.
const (
	postgresDecimalDigits = 1000
	postgresVarcharLength = 10485760
	mySQLDecimalDigits    = 65
	mySQLDecimalScale     = 30
	mySQLBits             = 64
	mySQLCharLength       = 255
	// These two count characters of four bytes. The first leaves room in a row for other columns.
	mySQLRowLength = 15000
	mySQLKeyLength = 768
)

// decimalType holds a number of digits, some of them after the point.
func (d Dialect) decimalType(digits, scale int) string {
	// Only the newest PostgreSQL takes a scale that is negative or above the precision.
	digits, scale = max(digits-min(scale, 0), scale), max(scale, 0)
	switch {
	case d == PostgreSQL && digits <= postgresDecimalDigits:
		return fmt.Sprintf("numeric(%d,%d)", digits, scale)
	case d == PostgreSQL:
		return "numeric"
	case d.IsMySQL() && digits <= mySQLDecimalDigits && scale <= mySQLDecimalScale:
		return fmt.Sprintf("decimal(%d,%d)", digits, scale)
	default:
		return d.plainType(change.Text)
	}
}

// keyType replaces a MySQL type that cannot be part of a key with one of the given length.
func keyType(sql string, length int) string {
	switch sql {
	case "longtext", "json":
		return withModifier("varchar", length)
	case "longblob":
		return withModifier("varbinary", length)
	default:
		return sql
	}
}

// keyShare is the length that each string in a MySQL key may have. Those that are known to be short leave more room
// for the others.
func keyShare(t *change.Table, length func(*change.Column) int) int {
	const otherLength = 8 // No number or time takes more than 32 bytes.
	room, fair, shares := mySQLKeyLength, mySQLKeyLength/len(t.Key), 0
	for _, index := range t.Key {
		column := &t.Columns[index]
		switch sql, known := MySQL.plainType(column.Type.Kind), length(column); {
		case keyType(sql, 0) == sql:
			room -= otherLength
		case known > 0 && known <= fair:
			room -= known
		default:
			shares++
		}
	}
	if shares == 0 {
		return fair
	}
	return room / shares
}
