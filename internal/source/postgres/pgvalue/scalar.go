package pgvalue

import (
	"math"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// mapping is all that follows from a type and its modifier.
type mapping struct {
	change.Type
	decode Decoder
	// declared has no Name. Its numbers are those of PostgreSQL's JDBC driver, which Debezium passes on.
	declared change.Declaration
	// unknown is set if Debezium has no mapping.
	unknown bool
}

// headerSize is what PostgreSQL adds to the modifier of numeric and of the character types.
const headerSize = 4

// scalar maps a type that is no array, domain or enum. An extension's type is known by its name, in any schema.
func scalar(name string, modifier int32) mapping {
	switch name {
	case "bool":
		return sized(change.Boolean, decodeBoolean, 1, 0)
	case "int2":
		return sized(change.Int16, decodeInteger, 5, 0)
	case "int4":
		return sized(change.Int32, decodeInteger, 10, 0)
	case "int8":
		return sized(change.Int64, decodeInteger, 19, 0)
	case "oid":
		return sized(change.Int64, decodeInteger, 10, 0)
	case "float4":
		return sized(change.Float32, floatDecoder(32), 8, 8)
	case "float8":
		return sized(change.Float64, floatDecoder(64), 17, 17)
	case "numeric":
		return numeric(modifier)

	case "varchar", "bpchar":
		return verbatim(change.Text).limit(modifier - headerSize)
	case "char":
		return verbatim(change.Text).limit(1)
	case "text", "name", "citext", "isbn", "inet", "cidr", "macaddr", "macaddr8",
		"int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange":
		return verbatim(change.Text)
	case "json", "jsonb":
		return verbatim(change.JSON)
	case "xml":
		return verbatim(change.XML)
	case "uuid":
		return verbatim(change.UUID)
	case "ltree":
		return verbatim(change.LabelPath)
	case "tsvector":
		return verbatim(change.TextSearch)
	case "bytea":
		return unbounded(change.Binary, decodeBytes)
	case "bit", "varbit":
		return unbounded(change.Bits, decodeBits).limit(modifier)
	case "hstore":
		return unbounded(change.Map, decodeHstore)

	case "date":
		return sized(change.Date, decodeDate, 13, 0)
	case "time":
		return clocked(change.Time, decodeTime, 8, modifier)
	case "timetz":
		return clocked(change.ZonedTime, decodeZonedTime, 14, modifier)
	case "timestamp":
		return clocked(change.Timestamp, decodeTimestamp, 22, modifier)
	case "timestamptz":
		return clocked(change.ZonedTimestamp, decodeTimestamp, 28, modifier)
	case "interval":
		return interval(modifier)

	case "point":
		return figure(change.Point, 2)
	case "line":
		return figure(change.Line, 3)
	case "circle":
		return figure(change.Circle, 3)
	case "lseg":
		return figure(change.Segment, 4)
	case "box":
		return figure(change.Box, 4)
	case "path":
		return figure(change.Path, anyPoints)
	case "polygon":
		return figure(change.Polygon, anyPoints)
	case "geometry":
		return unbounded(change.Geometry, decodeGeometry)
	case "geography":
		return unbounded(change.Geography, decodeGeometry)

	case "vector":
		return vector(change.Float64, 64, modifier)
	case "halfvec":
		return vector(change.Float32, 32, modifier)
	case "sparsevec":
		return sized(change.SparseVector, decodeSparseVector, int(modifier), 0)
	default:
		return opaque()
	}
}

func sized(kind change.Kind, decode Decoder, length, scale int) mapping {
	return mapping{
		Type:     change.Type{Kind: kind},
		decode:   decode,
		declared: change.Declaration{Length: length, Scale: scale, HasScale: true},
	}
}

func unbounded(kind change.Kind, decode Decoder) mapping {
	return sized(kind, decode, math.MaxInt32, 0)
}

// verbatim maps a type whose text is its canonical form.
func verbatim(kind change.Kind) mapping {
	return unbounded(kind, func(text, scratch []byte) (change.Value, []byte, error) {
		return change.Bytes(text), scratch, nil
	})
}

func opaque() mapping {
	mapped := verbatim(change.Opaque)
	mapped.unknown = true
	return mapped
}

// limit sets the length, if there is one.
func (m mapping) limit(length int32) mapping {
	if length > 0 {
		m.Length, m.declared.Length = int(length), int(length)
	}
	return m
}

// unconstrainedLength is the length that the driver gives a numeric with no precision.
const unconstrainedLength = 131089

func numeric(modifier int32) mapping {
	if modifier < headerSize {
		return sized(change.Decimal, decodeNumeric, unconstrainedLength, 0)
	}
	// The precision is in the high half, and the scale is a signed number in the low 11 bits.
	modifier -= headerSize
	precision, scale := modifier>>16, int(modifier<<21>>21)
	mapped := sized(change.Decimal, fixedDecoder(scale), 0, scale).limit(precision)
	mapped.Scale = scale
	return mapped
}

// mostDigits is the most digits that follow the point in a count of seconds.
const mostDigits = 6

// clocked maps a type that has seconds, and whose text is length long without their fraction.
func clocked(kind change.Kind, decode Decoder, length int, modifier int32) mapping {
	digits := int(modifier)
	if modifier == noModifier {
		digits = mostDigits
	}
	if digits > 0 {
		length += 1 + max(digits, 2)
	}
	mapped := sized(kind, decode, length, digits)
	mapped.Scale = digits
	return mapped
}

func interval(modifier int32) mapping {
	// The high half names the fields, and the low half is all ones if only they were declared.
	digits := int(modifier & math.MaxUint16)
	if modifier == noModifier {
		digits = mostDigits
	}
	mapped := sized(change.Interval, decodeInterval, 49, digits)
	mapped.Scale = min(digits, mostDigits)
	return mapped
}

func figure(kind change.Kind, coordinates int) mapping {
	return unbounded(kind, figureDecoder(kind, coordinates))
}

func vector(element change.Kind, bits int, dimensions int32) mapping {
	mapped := sized(change.Vector, vectorDecoder(bits), int(dimensions), 0)
	mapped.Element = &change.Type{Kind: element}
	return mapped
}

var serialNames = map[string]string{"int2": "smallserial", "int4": "serial", "int8": "bigserial"}

// declare completes a declaration for a column of the named type that has the given default.
func declare(name, expression string, declared change.Declaration) change.Declaration {
	declared.Name = name
	if serial, found := serialNames[name]; found && strings.Contains(expression, "nextval(") {
		declared.Name = serial
	}
	return declared
}
