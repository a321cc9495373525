package history

import (
	"cmp"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

func defineTable(ddl string, c catalog.Change) envelope.Definition {
	name := nameOf(c)
	definition := envelope.Definition{
		Database: name.Database, Tables: change.String(name.Table), DDL: ddl,
		Type: "ALTER", ID: doubleQuote(name.Database) + "." + doubleQuote(name.Table),
	}
	switch {
	case c.After == nil:
		definition.Type = "DROP"
	case c.Before == nil && !renameTables.MatchString(ddl):
		definition.Type = "CREATE"
	}
	if table := c.After; table != nil && table.Unknown == "" {
		definition.Table = &envelope.TableDefinition{Charset: textOrNull(table.Charset), Key: table.Key()}
		for i := range table.Columns {
			definition.Table.Columns = append(definition.Table.Columns, defineColumn(&table.Columns[i]))
		}
	}
	return definition
}

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// The numbers of java.sql.Types, by the name that a statement gives a type or else by the server's own.
var jdbcTypes = map[string]int{
	"BIT": -7, "TINYINT": -6, "SMALLINT": 5, "MEDIUMINT": 4, "INT": 4, "YEAR": 4, "BIGINT": -5, "BOOL": 16, "BOOLEAN": 16,
	"FLOAT": 6, "REAL": 7, "DOUBLE": 8, "NUMERIC": 2, "DECIMAL": 3,
	"CHAR": 1, "ENUM": 1, "SET": 1, "VARCHAR": 12, "TINYTEXT": 12, "TEXT": 12, "MEDIUMTEXT": 12, "LONGTEXT": 12,
	"BINARY": -2, "VARBINARY": -3, "TINYBLOB": 2004, "BLOB": 2004, "MEDIUMBLOB": 2004, "LONGBLOB": 2004,
	"DATE": 91, "TIME": 92, "DATETIME": 93, "TIMESTAMP": 2014,
}

const jdbcNChar, jdbcNVarChar, jdbcOther = -15, -9, 1111

func defineColumn(column *catalog.Column) envelope.ColumnDefinition {
	dataType := strings.ToUpper(column.DataType)
	written, automatic := cmp.Or(column.Written, dataType), column.AutoIncrement || column.OnUpdate
	defined := envelope.ColumnDefinition{
		Name: column.Name, TypeName: typeName(written, column), JDBCType: cmp.Or(jdbcTypes[written], jdbcTypes[dataType], jdbcOther),
		Optional: column.Nullable, AutoIncremented: automatic, Generated: automatic, Default: defaultOf(column.Default),
	}
	if dataType != "JSON" {
		defined.Charset = textOrNull(column.Charset)
	}
	if national := written[0] == 'N' && column.Charset != ""; national {
		if defined.JDBCType, defined.Charset = jdbcNVarChar, change.String("utf8"); dataType == "CHAR" {
			defined.JDBCType = jdbcNChar
		}
	}
	switch {
	case dataType == "ENUM":
		defined.Length = change.Int(1)
	case dataType == "SET":
		defined.Length = change.Int(int64(2*len(column.Members) - 1))
	case strings.HasPrefix(written, "BOOL"):
	case column.HasLength || dataType == "DECIMAL" || dataType == "BIT":
		defined.Length = change.Int(int64(column.Length))
	}
	if column.HasScale || dataType == "DECIMAL" {
		defined.Scale = change.Int(int64(column.Scale))
	}
	for _, member := range column.Members {
		defined.EnumValues = append(defined.EnumValues, catalog.Literal(member))
	}
	return defined
}

func typeName(written string, column *catalog.Column) string {
	switch {
	case written == "SERIAL":
		return "BIGINT UNSIGNED"
	case column.Zerofill:
		return written + " UNSIGNED ZEROFILL"
	case column.Unsigned:
		return written + " UNSIGNED"
	default:
		return written
	}
}

func defaultOf(value catalog.Default) change.Value {
	switch value.Kind {
	case catalog.String, catalog.Number, catalog.Bits:
		return change.String(catalog.Escape(value.Text)) // Debezium passes the escapes on.
	case catalog.Hex:
		return change.String("0x" + value.Text)
	case catalog.Now:
		return change.String("1970-01-01 00:00:00")
	default:
		return change.Value{}
	}
}

func textOrNull(text string) change.Value {
	if text == "" {
		return change.Value{}
	}
	return change.String(text)
}
