package schema

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// storage is what a database's type name means.
type storage struct {
	kind     change.Kind
	base     string // If it is not the name itself.
	bits     int    // Of an integer.
	maxBytes int64
	unsigned bool
	fixed    bool
}

var postgresStorage = map[string]storage{
	"boolean":                     {kind: change.Boolean, base: "bool"},
	"smallint":                    {kind: change.Int16, base: "int2", bits: 16},
	"integer":                     {kind: change.Int32, base: "int4", bits: 32},
	"bigint":                      {kind: change.Int64, base: "int8", bits: 64},
	"oid":                         {kind: change.Int64, bits: 32, unsigned: true},
	"real":                        {kind: change.Float32, base: "float4"},
	"double precision":            {kind: change.Float64, base: "float8"},
	"numeric":                     {kind: change.Decimal},
	"money":                       {kind: change.Money},
	"text":                        {kind: change.Text},
	"citext":                      {kind: change.Text},
	"character varying":           {kind: change.Text, base: "varchar"},
	"character":                   {kind: change.Text, base: "bpchar", fixed: true},
	"bpchar":                      {kind: change.Text},
	`"char"`:                      {kind: change.Text, base: "char", maxBytes: 1},
	"name":                        {kind: change.Text, maxBytes: 63},
	"json":                        {kind: change.JSON},
	"jsonb":                       {kind: change.JSON},
	"xml":                         {kind: change.XML},
	"uuid":                        {kind: change.UUID},
	"ltree":                       {kind: change.LabelPath},
	"tsvector":                    {kind: change.TextSearch},
	"bytea":                       {kind: change.Binary},
	"bit":                         {kind: change.Bits, fixed: true},
	"bit varying":                 {kind: change.Bits, base: "varbit"},
	"date":                        {kind: change.Date},
	"time without time zone":      {kind: change.Time, base: "time"},
	"time with time zone":         {kind: change.ZonedTime, base: "timetz"},
	"timestamp without time zone": {kind: change.Timestamp, base: "timestamp"},
	"timestamp with time zone":    {kind: change.ZonedTimestamp, base: "timestamptz"},
	"interval":                    {kind: change.Interval},
	"point":                       {kind: change.Point},
	"line":                        {kind: change.Line},
	"lseg":                        {kind: change.Segment},
	"box":                         {kind: change.Box},
	"path":                        {kind: change.Path},
	"polygon":                     {kind: change.Polygon},
	"circle":                      {kind: change.Circle},
	"geometry":                    {kind: change.Geometry},
	"geography":                   {kind: change.Geography},
	"hstore":                      {kind: change.Map},
	"vector":                      {kind: change.Vector},
	"halfvec":                     {kind: change.Vector},
	"sparsevec":                   {kind: change.SparseVector},
}

var mySQLStorage = map[string]storage{
	"tinyint":    {kind: change.Int16, bits: 8},
	"smallint":   {kind: change.Int16, bits: 16},
	"mediumint":  {kind: change.Int32, bits: 24},
	"int":        {kind: change.Int32, bits: 32},
	"bigint":     {kind: change.Int64, bits: 64},
	"year":       {kind: change.Int16, bits: 16},
	"float":      {kind: change.Float32},
	"double":     {kind: change.Float64},
	"decimal":    {kind: change.Decimal},
	"char":       {kind: change.Text, fixed: true},
	"varchar":    {kind: change.Text},
	"tinytext":   {kind: change.Text, maxBytes: 1<<8 - 1},
	"text":       {kind: change.Text, maxBytes: 1<<16 - 1},
	"mediumtext": {kind: change.Text, maxBytes: 1<<24 - 1},
	"longtext":   {kind: change.Text},
	"enum":       {kind: change.Enum},
	"set":        {kind: change.Text},
	"json":       {kind: change.JSON},
	"uuid":       {kind: change.UUID},
	"binary":     {kind: change.Binary, fixed: true},
	"varbinary":  {kind: change.Binary},
	"tinyblob":   {kind: change.Binary, maxBytes: 1<<8 - 1},
	"blob":       {kind: change.Binary, maxBytes: 1<<16 - 1},
	"mediumblob": {kind: change.Binary, maxBytes: 1<<24 - 1},
	"longblob":   {kind: change.Binary},
	"bit":        {kind: change.Bits, fixed: true},
	"date":       {kind: change.Date},
	"time":       {kind: change.Time},
	"datetime":   {kind: change.Timestamp},
	"timestamp":  {kind: change.ZonedTimestamp},
	"vector":     {kind: change.Vector},

	"geometry": {kind: change.Geometry}, "geomcollection": {kind: change.Geometry}, "geometrycollection": {kind: change.Geometry},
	"point": {kind: change.Geometry}, "linestring": {kind: change.Geometry}, "polygon": {kind: change.Geometry},
	"multipoint": {kind: change.Geometry}, "multilinestring": {kind: change.Geometry}, "multipolygon": {kind: change.Geometry},
}

// sqliteStorage is in the order of SQLite's own rules, which look for a part of the declared name.
var sqliteStorage = []struct {
	pattern *regexp.Regexp
	storage
}{
	{regexp.MustCompile(`(?i)int`), storage{kind: change.Int64, base: "integer", bits: 64}},
	{regexp.MustCompile(`(?i)char|clob|text`), storage{kind: change.Text, base: "text"}},
	{regexp.MustCompile(`(?i)blob`), storage{kind: change.Binary, base: "blob"}},
	{regexp.MustCompile(`^$`), storage{kind: change.Text, base: "blob"}},
	{regexp.MustCompile(`(?i)real|floa|doub`), storage{kind: change.Float64, base: "real"}}, //nolint:misspell // SQLite looks for this.
	{regexp.MustCompile(`(?i)bool`), storage{kind: change.Boolean, base: "numeric"}},
	{regexp.MustCompile(`(?i)num|dec`), storage{kind: change.Decimal, base: "numeric"}},
	{regexp.MustCompile(``), storage{kind: change.Text, base: "numeric"}},
}

var quotedLabel = regexp.MustCompile(`'((?:[^'\\]|''|\\.)*)'`)

var labelEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")

// describe says what a column can hold, given its type as the database's catalog spells it. PostgreSQL's spelling
// does not show an enum, so its labels come separately.
func (d Dialect) describe(sql string, labels []string) Column {
	spelled := parseSpelling(sql)
	stored, defaultDigits := storage{kind: change.Opaque}, 0
	first, _, _ := strings.Cut(spelled.name, " ")
	switch {
	case d == SQLite:
		for _, rule := range sqliteStorage {
			if rule.pattern.MatchString(sql) {
				return rule.column(sql, spelling{}, 0)
			}
		}
	case d.IsMySQL():
		stored = cmp.Or(mySQLStorage[first], stored)
		stored.base, stored.unsigned = first, strings.Contains(spelled.words(), "unsigned")
		for _, label := range quotedLabel.FindAllStringSubmatch(spelled.modifiers, -1) {
			labels = append(labels, labelEscapes.Replace(label[1]))
		}
	case labels != nil:
		stored.kind = change.Enum
	default:
		stored, defaultDigits = cmp.Or(postgresStorage[spelled.words()], postgresStorage[first], stored), mostDigits
	}

	column := stored.column(sql, spelled, defaultDigits)
	column.Type.Labels = labels
	if spelled.array {
		element := column.Type
		column.Base, column.Type = "_"+column.Base, change.Type{Kind: change.Array, Element: &element}
	}
	return column
}

// mostDigits is the most digits that any dialect keeps after the point in a count of seconds.
const mostDigits = 6

func (s storage) column(sql string, spelled spelling, defaultDigits int) Column {
	column := Column{
		SQL: sql, Base: cmp.Or(s.base, spelled.name), Type: change.Type{Kind: s.kind}, MaxBytes: s.maxBytes, Fixed: s.fixed,
	}
	switch s.kind {
	case change.Int16, change.Int32, change.Int64:
		column.Max = math.MaxUint64 >> (64 - s.bits)
		if !s.unsigned {
			column.Min, column.Max = -1<<(s.bits-1), column.Max>>1
		}
	case change.Decimal:
		column.Type.Length, column.Type.Scale = spelled.number(0, 0), spelled.number(1, 0)
	case change.Money:
		column.Type.Scale = 2
	case change.Text, change.Bits, change.SparseVector:
		column.Type.Length = spelled.number(0, 0)
	case change.Binary:
		column.Type.Length = spelled.number(0, int(s.maxBytes))
	case change.Vector:
		column.Type.Length, column.Type.Element = spelled.number(0, 0), &change.Type{Kind: change.Float32}
	case change.Time, change.ZonedTime, change.Timestamp, change.ZonedTimestamp, change.Interval:
		column.Type.Scale = spelled.number(0, defaultDigits)
	}
	return column
}
