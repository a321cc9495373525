package myvalue

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// dataType is what a type's name alone tells.
type dataType struct {
	kind change.Kind
	// logged is the type that a table map gives it, as layoutOf names it.
	logged byte
	// size counts the bytes of an integer or an address, or those of a large value's length.
	size int
}

var dataTypes = map[string]dataType{
	"tinyint":   {change.Int8, typeTiny, 1},
	"smallint":  {change.Int16, typeShort, 2},
	"mediumint": {change.Int32, typeInt24, 3},
	"int":       {change.Int32, typeLong, 4},
	"bigint":    {change.Int64, typeLongLong, 8},
	"float":     {change.Float32, typeFloat, 0},
	"double":    {change.Float64, typeDouble, 0},
	"decimal":   {change.Decimal, typeDecimal, 0},
	"bit":       {change.Bits, typeBit, 0},

	"year":      {change.Int32, typeYear, 0},
	"date":      {change.Date, typeDate, 0},
	"time":      {change.Time, typeTime, 0},
	"datetime":  {change.Timestamp, typeDatetime, 0},
	"timestamp": {change.ZonedTimestamp, typeTimestamp, 0},

	"char":       {change.Text, typeString, 0},
	"varchar":    {change.Text, typeVarchar, 0},
	"tinytext":   {change.Text, typeBlob, 1},
	"text":       {change.Text, typeBlob, 2},
	"mediumtext": {change.Text, typeBlob, 3},
	"longtext":   {change.Text, typeBlob, 4},
	"enum":       {change.Enum, typeEnum, 0},
	"set":        {change.Text, typeSet, 0},
	"json":       {change.JSON, typeJSON, 4},
	"uuid":       {change.UUID, typeString, 16},
	"inet4":      {change.Text, typeString, 4},
	"inet6":      {change.Text, typeString, 16},

	"binary":     {change.Binary, typeString, 0},
	"varbinary":  {change.Binary, typeVarchar, 0},
	"tinyblob":   {change.Binary, typeBlob, 1},
	"blob":       {change.Binary, typeBlob, 2},
	"mediumblob": {change.Binary, typeBlob, 3},
	"longblob":   {change.Binary, typeBlob, 4},
	"vector":     {change.Vector, typeVector, 0},

	"point":              {change.Point, typeGeometry, 0},
	"geometry":           {change.Geometry, typeGeometry, 0},
	"linestring":         {change.Geometry, typeGeometry, 0},
	"polygon":            {change.Geometry, typeGeometry, 0},
	"multipoint":         {change.Geometry, typeGeometry, 0},
	"multilinestring":    {change.Geometry, typeGeometry, 0},
	"multipolygon":       {change.Geometry, typeGeometry, 0},
	"geometrycollection": {change.Geometry, typeGeometry, 0},
}

// typeOf knows that MariaDB's JSON, which alone has a character set, is a LONGTEXT.
func typeOf(stored *catalog.Column) (dataType, bool) {
	known, found := dataTypes[stored.DataType]
	if known.logged == typeJSON && stored.Charset != "" {
		known.logged = typeBlob
	}
	return known, found
}

// Column describes a column of the catalog, which must not change afterwards.
func (s Settings) Column(stored *catalog.Column) (*Column, error) {
	const remedy = "; put it in column.exclude.list"
	known, found := typeOf(stored)
	if !found {
		return nil, fault.Operator.Errorf("column %s has the type %s, which Rowtide cannot read"+remedy, stored.Name, stored.DataType)
	}
	charset, err := CharsetNamed(cmp.Or(stored.Charset, "utf8mb4"))
	if err != nil {
		return nil, fault.Operator.Errorf("column %s: %w"+remedy, stored.Name, err)
	}
	column := &Column{stored: stored, settings: s, charset: charset, Column: change.Column{
		Name: stored.Name, ID: stored.ID, Nullable: stored.Nullable, Type: logicalType(stored, known), Declared: declaration(stored),
	}}
	column.Default, column.Initial = column.schemaDefault(), column.literal(stored.Initial)
	return column, nil
}

func logicalType(stored *catalog.Column, known dataType) change.Type {
	logical := change.Type{Kind: known.kind, Labels: stored.Members}
	switch kind := known.kind; {
	case kind == change.Int64 && stored.Unsigned:
		return change.Type{Kind: change.Decimal, Length: len("18446744073709551615"), Unsigned: 64}
	case kind.IsInteger() && stored.Unsigned && known.logged != typeYear:
		if logical.Unsigned = 8 * known.size; known.logged != typeInt24 {
			logical.Kind++
		}
	case kind == change.Decimal:
		logical.Length, logical.Scale = stored.Length, stored.Scale
	case kind == change.Bits, stored.DataType == "char", stored.DataType == "varchar":
		logical.Length = stored.Length
	case kind == change.Time, kind == change.Timestamp, kind == change.ZonedTimestamp:
		logical.Scale = stored.Length
	case kind == change.Vector:
		logical.Element = &change.Type{Kind: change.Float32}
	}
	return logical
}

// declaration names the type as its statement did, and has the lengths that Debezium makes up for ENUM and SET.
func declaration(stored *catalog.Column) change.Declaration {
	declared := change.Declaration{Name: stored.Written, Length: -1, Scale: stored.Scale, HasScale: stored.HasScale, Charset: stored.Charset}
	if declared.Name == "" || declared.Name == "SERIAL" {
		declared.Name = strings.ToUpper(stored.DataType)
	}
	if stored.HasLength || stored.Length > 0 {
		declared.Length = stored.Length
	}
	switch stored.DataType {
	case "decimal":
		declared.HasScale = true
	case "enum":
		declared.Length = 1
	case "set":
		declared.Length = 2*len(stored.Members) - 1
	}
	attributes := ""
	if stored.Unsigned {
		attributes = " unsigned"
	}
	if stored.Zerofill {
		attributes += " zerofill"
	}
	declared.Name += strings.ToUpper(attributes)
	declared.SQL = stored.DataType + parameters(stored) + attributes
	return declared
}

// parameters spells what follows a type's name as information_schema does.
func parameters(stored *catalog.Column) string {
	switch {
	case len(stored.Members) > 0:
		quoted := make([]string, len(stored.Members))
		for i, member := range stored.Members {
			quoted[i] = catalog.Literal(member)
		}
		return "(" + strings.Join(quoted, ",") + ")"
	case stored.HasScale, stored.DataType == "decimal":
		return fmt.Sprintf("(%d,%d)", stored.Length, stored.Scale)
	case stored.Length > 0, stored.HasLength && strings.HasSuffix(stored.DataType, "char"),
		stored.HasLength && strings.HasSuffix(stored.DataType, "binary"):
		return fmt.Sprintf("(%d)", stored.Length)
	default:
		return ""
	}
}
