package schema

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// debeziumType is the type that Debezium's sink gives one of the request's columns, unless that would lose data.
// Besides the logical type it heeds only the declaration, which a record has if the source propagates it.
func (p *planner) debeziumType(index int) string {
	source := &p.Table.Columns[index]
	declared := source.Declared
	declared.Name = strings.ToLower(declared.Name)
	if declared.Length == math.MaxInt32 {
		declared.Length = 0
	}
	switch {
	case p.Dialect == SQLite:
		return SQLite.plainType(source.Type.Kind)
	case p.Dialect == PostgreSQL && p.isKey(index) && source.Type.Kind == change.Text && textLength(declared) > 0:
		return "text"
	case p.Dialect == PostgreSQL:
		return debeziumPostgresType(source.Type, declared)
	case p.isKey(index):
		longest := min(debeziumKeyLength, keyShare(p.Table, debeziumLength))
		return keyType(p.Dialect.debeziumMySQLType(source.Type, declared, longest), longest)
	default:
		longest := varcharLimit(p.Table, debeziumLength)
		return p.Dialect.debeziumMySQLType(source.Type, declared, longest)
	}
}

const debeziumKeyLength = 255

// namedTypes lists the declarations that PostgreSQL gets as they are, by the kind that their values travel as.
var namedTypes = map[change.Kind][]string{
	change.Text: {
		"cidr", "inet", "macaddr", "macaddr8", "citext", "xml",
		"int4range", "int8range", "numrange", "tsrange", "tstzrange", "daterange",
	},
	change.Int16:   {"smallserial"},
	change.Int32:   {"serial"},
	change.Int64:   {"bigserial", "oid"},
	change.Float64: {"money"},
	change.JSON:    {"jsonb", "hstore"},
	change.Map:     {"hstore"},
}

// serial reports whether a column gets its default from a sequence.
func (p *planner) serial(index int) bool {
	return p.Dialect == PostgreSQL && strings.HasSuffix(strings.ToLower(p.Table.Columns[index].Declared.Name), "serial")
}

func debeziumPostgresType(t change.Type, declared change.Declaration) string {
	sql := PostgreSQL.plainType(t.Kind)
	switch {
	case slices.Contains(namedTypes[t.Kind], declared.Name):
		return declared.Name
	case t.Kind == change.Array:
		return debeziumPostgresType(*t.Element, change.Declaration{}) + "[]"
	case t.Kind == change.Decimal, t.Kind == change.Money:
		return PostgreSQL.debeziumDecimal(t)
	case t.Kind == change.Text && textLength(declared) > 0 && declared.Length <= postgresVarcharLength:
		if fixedText(declared) {
			return withModifier("character", declared.Length)
		}
		return withModifier("character varying", declared.Length)
	case t.Kind == change.Boolean && (declared.Name == "bit" || declared.Name == "varbit"):
		return "bit(1)"
	case t.Kind == change.Bits && t.Length > 0 && t.Length < math.MaxInt32:
		if declared.Name == "varbit" {
			return withModifier(sql, t.Length)
		}
		return withModifier("bit", t.Length)
	case t.Kind == change.Vector || t.Kind == change.SparseVector:
		if t.Kind == change.Vector && t.Element.Kind == change.Float32 && declared.Name != "vector" {
			sql = "halfvec"
		}
		if declared.Length > 0 {
			return withModifier(sql, declared.Length)
		}
	}
	return withDigits(sql, declared)
}

// debeziumMySQLType makes text that is declared longer than longest a longtext.
func (d Dialect) debeziumMySQLType(t change.Type, declared change.Declaration, longest int) string {
	switch {
	case t.Kind == change.Decimal, t.Kind == change.Money:
		return d.debeziumDecimal(t)
	case t.Kind == change.Text && textLength(declared) > 0 && declared.Length <= longest:
		if fixedText(declared) && declared.Length <= mySQLCharLength {
			return withModifier("char", declared.Length)
		}
		return withModifier("varchar", declared.Length)
	case nativeEnum(t):
		labels := make([]string, len(t.Labels))
		for i, label := range t.Labels {
			labels[i] = d.Text(label)
		}
		return "enum(" + strings.Join(labels, ",") + ")"
	case t.Kind == change.Binary && slices.Contains([]string{"tinyblob", "blob", "mediumblob"}, declared.Name):
		return declared.Name
	case t.Kind == change.Binary && declared.Length > 0 && declared.Length <= longest:
		return withModifier("varbinary", declared.Length)
	case t.Kind == change.Bits && t.Length > 0 && t.Length <= mySQLBits:
		return withModifier("bit", t.Length)
	case t.Kind == change.Int32 && (declared.Name == "mediumint" || declared.Name == "year"):
		return declared.Name
	case t.Kind == change.Int16 && declared.Name == "tinyint":
		return declared.Name
	case t.Kind == change.ZonedTimestamp:
		return withDigits("timestamp(6)", declared)
	case t.Kind == change.Interval:
		return "bigint"
	case t.Kind == change.Point:
		return "point"
	case t.Kind == change.Geometry, t.Kind == change.Geography:
		return "geometry"
	default:
		return withDigits(d.plainType(t.Kind), declared)
	}
}

// debeziumLength returns the characters' worth of room that a column takes in MySQL, or 0 if it has no limit.
func debeziumLength(c *change.Column) int {
	if nativeEnum(c.Type) {
		return 1
	}
	return textLength(c.Declared)
}

func nativeEnum(t change.Type) bool {
	return t.Kind == change.Enum && len(t.Labels) > 0 && !slices.ContainsFunc(t.Labels, unfitLabel)
}

// unfitLabel finds the labels that MySQL's enum would alter.
func unfitLabel(label string) bool {
	return strings.HasSuffix(label, " ") || strings.Contains(label, `\`) || MySQL.clip(label, 0) != label
}

// debeziumDecimalDigits is the precision of a decimal whose schema states only a scale.
const debeziumDecimalDigits = 38

func (d Dialect) debeziumDecimal(t change.Type) string {
	if t.Length == 0 && t.Scale == 0 {
		return d.plainType(change.Decimal)
	}
	return d.decimalType(cmp.Or(t.Length, debeziumDecimalDigits), t.Scale)
}

// textLength returns the length that a character type is declared with, or 0.
func textLength(declared change.Declaration) int {
	name := strings.ToLower(declared.Name)
	varying := slices.Contains([]string{"varchar", "varchar2", "nvarchar", "nvarchar2", "character varying"}, name)
	if !varying && !fixedText(declared) || declared.Length == math.MaxInt32 {
		return 0
	}
	return max(declared.Length, 0)
}

func fixedText(declared change.Declaration) bool {
	return slices.Contains([]string{"char", "character", "bpchar", "nchar"}, strings.ToLower(declared.Name))
}

// withDigits gives a type that counts microseconds the declared digits instead. Debezium takes 0 for not stated.
func withDigits(sql string, declared change.Declaration) string {
	digits := declared.Length
	if declared.HasScale {
		digits = declared.Scale
	}
	if !strings.Contains(sql, "(6)") || digits <= 0 || digits > mostDigits {
		return sql
	}
	return withModifier(sql, digits)
}
