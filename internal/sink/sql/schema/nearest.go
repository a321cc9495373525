package schema

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
)

const postgresEngine = "postgresql"

// nearestType is a mirror's type for one of the request's columns.
func (p *planner) nearestType(index int) string {
	source := &p.Table.Columns[index]
	switch {
	case p.Dialect == SQLite:
		return SQLite.plainType(source.Type.Kind)
	case p.Dialect.IsMySQL():
		return p.nearestMySQLType(index)
	case p.Table.Engine == postgresEngine && source.Declared.SQL != "":
		return portable(source.Declared.SQL)
	case p.Table.FromMySQL() && source.Type.Kind == change.Time:
		return "interval" // It may be negative, or longer than a day.
	default:
		return nearestPostgresType(source.Type)
	}
}

// portable replaces the types whose values name objects of the source, such as regclass.
func portable(sql string) string {
	if spelled := parseSpelling(sql); spelled.schema == "" && objectTypes.MatchString(spelled.name) {
		return spelling{name: "text", array: spelled.array}.String()
	}
	return sql
}

var objectTypes = regexp.MustCompile(`^reg(class|collation|config|dictionary|namespace|oper|operator|proc|procedure|role|type)$`)

func nearestPostgresType(t change.Type) string {
	switch {
	case t.Kind == change.Array:
		return nearestPostgresType(*t.Element) + "[]"
	case t.Kind == change.Decimal && t.Length > 0:
		return PostgreSQL.decimalType(t.Length, t.Scale)
	case t.Kind == change.Text && t.Length > 0 && t.Length <= postgresVarcharLength:
		return withModifier("character varying", t.Length)
	default:
		return PostgreSQL.plainType(t.Kind)
	}
}

// The lengths of values that the source does not measure.
const (
	moneyDigits = 19
	uuidLength  = 36
)

func (p *planner) nearestMySQLType(index int) string {
	source := &p.Table.Columns[index]
	t, declared := source.Type, parseSpelling(source.Declared.SQL).words()
	sql, longest := p.Dialect.plainType(t.Kind), varcharLimit(p.Table, nearestLength)
	if p.isKey(index) {
		longest = keyShare(p.Table, nearestLength)
	}
	if own, usable := p.ownMySQLType(index, longest); usable {
		return own
	}
	switch {
	case t.Kind == change.Decimal && t.Length > 0:
		sql = p.Dialect.decimalType(t.Length, t.Scale)
	case t.Kind == change.Money:
		sql = p.Dialect.decimalType(moneyDigits, t.Scale)
	case t.Kind == change.Text && t.Length > 0 && t.Length <= longest:
		sql = withModifier("varchar", t.Length) // MySQL's char would drop trailing spaces.
	case t.Kind == change.UUID:
		sql = withModifier("char", uuidLength)
	case t.Kind == change.JSON && declared == "json":
		sql = "longtext" // MySQL's json would reorder it.
	case t.Kind == change.Bits && declared == "bit" && t.Length <= mySQLBits:
		sql = withModifier("bit", t.Length)
	case strings.HasSuffix(sql, "(6)") && declared != "":
		sql = withModifier(sql, t.Scale)
	}
	if p.isKey(index) {
		return keyType(sql, longest)
	}
	return sql
}

// nearestLength returns the most characters of a text, or 0.
func nearestLength(c *change.Column) int {
	if c.Type.Kind != change.Text {
		return 0
	}
	return c.Type.Length
}

// varcharLimit returns the longest varchar that a table can afford, since in MySQL they all share one row's room.
func varcharLimit(t *change.Table, length func(*change.Column) int) int {
	var lengths []int
	for i := range t.Columns {
		if column := &t.Columns[i]; column.Type.Kind == change.Text && length(column) > 0 {
			lengths = append(lengths, length(column))
		}
	}
	slices.Sort(lengths)
	room := mySQLRowLength
	for _, next := range lengths {
		if room -= next; room < 0 {
			return next - 1
		}
	}
	return mySQLRowLength
}

// longestVarbinary leaves room in a row for the varchars.
const longestVarbinary = 1024

// ownMySQLType returns a MySQL or MariaDB source's own type for a column, unless the target lacks it, or it could not
// hold the same values as utf8mb4 or as part of a key. A char or varchar may have up to the longest length.
func (p *planner) ownMySQLType(index, longest int) (sql string, usable bool) {
	source := &p.Table.Columns[index]
	sql, spelled := source.Declared.SQL, parseSpelling(source.Declared.SQL)
	name, _, _ := strings.Cut(spelled.name, " ")
	switch _, known := mySQLStorage[name]; {
	case !p.Table.FromMySQL() || !known || name == "uuid" || name == "vector":
		return "", false
	case name == "json":
		return sql, p.Dialect == MySQL && source.Declared.Charset == "" // MariaDB's is text.
	case name == "char" || name == "varchar":
		return sql, source.Type.Length <= longest
	case name == "enum" || name == "set":
		// The server's catalog shows a character of four bytes as a question mark.
		wide := func(letter rune) bool { return utf8.RuneLen(letter) == utf8.UTFMax }
		return sql, !strings.ContainsFunc(sql, wide)
	case strings.HasSuffix(name, "text"):
		return sql, !p.isKey(index) && slices.Contains([]string{"utf8mb4", "utf8mb3", "ascii"}, source.Declared.Charset)
	case name == "varbinary" && p.isKey(index):
		return sql, spelled.number(0, 0) <= utf8.UTFMax*longest
	case name == "varbinary":
		return sql, spelled.number(0, 0) <= longestVarbinary
	default:
		return sql, !p.isKey(index) || !strings.HasSuffix(name, "blob") && source.Type.Kind != change.Geometry
	}
}
