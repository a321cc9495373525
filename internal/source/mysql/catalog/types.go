package catalog

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// A family is a set of types that hold the same kind of value.
type family uint8

const (
	unknownFamily family = iota
	integerFamily
	fractionFamily
	textFamily
	bytesFamily
	memberFamily
	timeFamily
	otherFamily
)

// These are in order of size, and the last two correspond.
var (
	integerTypes = []string{"tinyint", "smallint", "mediumint", "int", "bigint"}
	textTypes    = []string{"char", "varchar", "tinytext", "text", "mediumtext", "longtext"}
	bytesTypes   = []string{"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob"}
)

// blobSizes holds the bytes that each of textTypes and bytesTypes can take, or zero where a length says.
var blobSizes = []int{0, 0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, math.MaxUint32}

const maxVarcharSize = 1<<16 - 1

func (t *Type) family() family {
	switch t.DataType {
	case "decimal", "float", "double":
		return fractionFamily
	case "enum", "set":
		return memberFamily
	case "time", "datetime", "timestamp":
		return timeFamily
	case "bit", "year", "date", "json", "vector", "uuid", "inet4", "inet6", "geometry", "point", "linestring", "polygon",
		"multipoint", "multilinestring", "multipolygon", "geometrycollection":
		return otherFamily
	}
	switch {
	case slices.Contains(integerTypes, t.DataType):
		return integerFamily
	case slices.Contains(textTypes, t.DataType):
		return textFamily
	case slices.Contains(bytesTypes, t.DataType):
		return bytesFamily
	default:
		return unknownFamily
	}
}

// rank is the type's place in textTypes or bytesTypes, or -1.
func (t *Type) rank() int {
	return max(slices.Index(textTypes, t.DataType), slices.Index(bytesTypes, t.DataType))
}

func (t *Type) isBlob() bool { return t.rank() >= 0 && blobSizes[t.rank()] > 0 }

// size is the most bytes that a text or bytes type holds.
func (t *Type) size() int {
	if t.isBlob() {
		return blobSizes[t.rank()]
	}
	return t.Length * CharacterSize(t.Charset)
}

// longSpellings are the types of several words. Where one starts another, the longer is first.
var longSpellings = []string{
	"NATIONAL CHARACTER VARYING", "NATIONAL CHAR VARYING", "NATIONAL CHARACTER", "NATIONAL CHAR", "NATIONAL VARCHAR",
	"NATIONAL VARCHARACTER", "NCHAR VARCHAR", "NCHAR VARCHARACTER", "NCHAR VARYING", "CHARACTER VARYING", "CHAR VARYING",
	"LONG CHARACTER VARYING", "LONG CHAR VARYING", "LONG VARBINARY", "LONG VARCHAR", "LONG VARCHARACTER", "DOUBLE PRECISION",
}

// synonym returns the DataType for a type's name as written.
func (p *parser) synonym(written string, oracle bool) string {
	switch written {
	case "BOOL", "BOOLEAN", "INT1":
		return "tinyint"
	case "INT2":
		return "smallint"
	case "INT3", "MIDDLEINT":
		return "mediumint"
	case "INT4", "INTEGER":
		return "int"
	case "INT8", "SERIAL":
		return "bigint"
	case "DEC", "NUMERIC", "FIXED":
		return "decimal"
	case "FLOAT4":
		return "float"
	case "FLOAT8", "DOUBLE PRECISION":
		return "double"
	case "LONG VARBINARY":
		return "mediumblob"
	case "GEOMCOLLECTION":
		return "geometrycollection"
	case "RAW":
		return "varbinary"
	case "CLOB":
		return "longtext"
	case "SQL_TSI_YEAR":
		return "year"
	}
	switch {
	case written == "REAL" && p.SQLMode&modeRealAsFloat != 0:
		return "float"
	case written == "REAL", written == "NUMBER" && !p.sees("("):
		return "double"
	case written == "NUMBER":
		return "decimal"
	case written == "DATE" && oracle, written == "TIMESTAMP" && p.SQLMode&modeMaxDB != 0:
		return "datetime"
	case written == "BLOB" && oracle && !p.sees("("):
		return "longblob"
	case written == "LONG" || strings.HasPrefix(written, "LONG "):
		return "mediumtext"
	case strings.Contains(written, "VARCHAR") || strings.HasSuffix(written, "VARYING"):
		return "varchar"
	case strings.Contains(written, "CHAR"):
		return "char"
	default:
		return strings.ToLower(written)
	}
}

// dataType reads a type's name and parentheses.
func (p *parser) dataType() Type {
	oracle := p.MariaDB && p.SQLMode&modeOracle != 0
	if schema := p.choose("mariadb_schema .", "oracle_schema ."); schema != "" {
		oracle = schema == "oracle_schema ."
	}
	t := Type{Written: p.choose(longSpellings...)}
	if t.Written == "" {
		t.Written = strings.ToUpper(p.name())
	}
	t.DataType = p.synonym(t.Written, oracle)
	switch {
	case t.family() == unknownFamily:
		p.fail("the type %s is not known", t.Written)
	case t.family() == memberFamily:
		p.list(func() { t.Members = append(t.Members, p.member()) })
	case p.accept("("):
		t.Length, t.HasLength = p.number(), true
		if p.accept(",") {
			t.Scale, t.HasScale = p.number(), true
		}
		p.expect(")")
	}
	switch {
	case t.family() == textFamily && t.Written[0] == 'N':
		t.Charset = "utf8mb3"
	case t.DataType == "json" && p.MariaDB:
		t.Text = Text{"utf8mb4", "utf8mb4_bin"}
	case strings.HasPrefix(t.Written, "BOOL"):
		t.Length, t.HasLength = 1, true
	case t.DataType == "float" && t.HasLength && !t.HasScale:
		// The one number counts bits of precision.
		if t.Length > 24 {
			t.DataType = "double"
		}
		t.Length, t.HasLength = 0, false
	case t.DataType == "decimal" && t.Length == 0:
		t.Length = 10
	case t.DataType == "vector" && !t.HasLength:
		t.Length = 2048
	case !t.HasLength && (t.DataType == "binary" || t.DataType == "bit"):
		t.Length = 1
	}
	if t.DataType == "char" && !t.HasLength {
		t.Length = 1
	}
	return t
}

func (p *parser) member() string {
	value, found := p.literal()
	if value.Kind == Hex {
		decoded, _ := hex.DecodeString(value.Text) // The server has checked the digits.
		value = Default{String, string(decoded)}
	}
	if !found || value.Kind != String || !utf8.ValidString(value.Text) {
		p.fail("a member of an ENUM or SET is not text")
	}
	return value.Text
}

// hasText reports whether the type has a character set.
func (t *Type) hasText() bool {
	return t.family() == textFamily || t.family() == memberFamily || t.DataType == "json" && t.Charset != ""
}

// settle gives a newly declared type its character set, on which the type itself can depend.
func (t *Type) settle(text Text) {
	if t.hasText() {
		t.Text = text
	} else {
		t.Text = Text{}
	}
	if t.family() == memberFamily && t.Charset != binaryCharset {
		for place, member := range t.Members {
			t.Members[place] = strings.TrimRight(member, " ")
		}
	}
	if (t.DataType == "text" || t.DataType == "blob") && t.Length > 0 {
		t.fit(t.Length * CharacterSize(t.Charset))
	}
	t.normalise()
}

// convert changes an existing type's character set, and keeps room for as many characters.
func (t *Type) convert(text Text) {
	if !t.hasText() || t.Charset == binaryCharset {
		return
	}
	if t.isBlob() {
		t.fit(max(t.size(), t.size()/CharacterSize(t.Charset)*CharacterSize(text.Charset)))
	}
	t.Text = text
	t.normalise()
}

func (t *Type) normalise() {
	// Outside strict mode, the server turns a VARCHAR that is too long into a text type.
	if t.rank() >= 0 && !t.isBlob() && t.size() > maxVarcharSize {
		t.fit(t.size())
	}
	if t.Charset != binaryCharset || t.family() == memberFamily {
		return
	}
	if t.DataType == "json" {
		t.DataType = "longtext"
	}
	t.DataType, t.Text = bytesTypes[t.rank()], Text{}
}

// fit makes the type the smallest text or blob type that holds a number of bytes.
func (t *Type) fit(size int) {
	rank := slices.IndexFunc(blobSizes, func(limit int) bool { return limit >= min(size, math.MaxUint32) })
	if t.family() == textFamily {
		t.DataType = textTypes[rank]
	} else {
		t.DataType = bytesTypes[rank]
	}
}
