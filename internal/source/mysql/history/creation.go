package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

func createDatabase(name string, text catalog.Text) string {
	create := "CREATE DATABASE " + myconnect.Quote(name) + " CHARSET " + text.Charset
	if text.Collation != "" {
		create += " COLLATE " + text.Collation
	}
	return create
}

// createTable spells what a reader of the log needs of a table. It leaves out expressions, which no event depends on and
// which Debezium's grammar may not know.
func createTable(table *catalog.Table) string {
	var items []string
	for i := range table.Columns {
		items = append(items, declareColumn(&table.Columns[i]))
	}
	for _, index := range table.Indexes {
		switch {
		case !index.Unique || slices.Contains(index.Columns(), ""):
		case index.Name == "PRIMARY":
			items = append(items, "PRIMARY KEY "+quoteList(index.Columns()))
		default:
			items = append(items, "UNIQUE KEY "+myconnect.Quote(index.Name)+" "+quoteList(index.Columns()))
		}
	}
	for _, key := range table.ForeignKeys {
		items = append(items, fmt.Sprintf("CONSTRAINT %s FOREIGN KEY %s REFERENCES %s %s ON DELETE %s ON UPDATE %s", myconnect.Quote(key.Name),
			quoteList(key.Columns), key.Parent.Quoted(), quoteList(key.ParentColumns), cmp.Or(key.OnDelete, "RESTRICT"), cmp.Or(key.OnUpdate, "RESTRICT")))
	}
	create := "CREATE TABLE " + table.Name.Quoted() + " (\n  " + strings.Join(items, ",\n  ") + "\n)"
	if table.Charset != "" {
		create += " DEFAULT CHARSET=" + table.Charset
	}
	if table.Comment != "" {
		create += " COMMENT=" + catalog.Literal(table.Comment)
	}
	if table.Versioned {
		create += " WITH SYSTEM VERSIONING"
	}
	return create
}

func declareColumn(column *catalog.Column) string {
	words := []string{myconnect.Quote(column.Name), declareType(column)}
	if column.Charset != "" && column.DataType != "json" {
		words = append(words, "CHARACTER SET "+column.Charset)
		if column.Collation != "" {
			words = append(words, "COLLATE "+column.Collation)
		}
	}
	if !column.Nullable {
		words = append(words, "NOT")
	}
	words = append(words, "NULL")
	if value := declareDefault(column.Default); value != "" {
		words = append(words, "DEFAULT "+value)
	}
	if column.OnUpdate {
		words = append(words, "ON UPDATE CURRENT_TIMESTAMP")
	}
	if column.AutoIncrement {
		words = append(words, "AUTO_INCREMENT")
	}
	if column.Comment != "" {
		words = append(words, "COMMENT "+catalog.Literal(column.Comment))
	}
	return strings.Join(words, " ")
}

// telling holds the synonyms that show in Debezium's schemas.
var telling = []string{"INTEGER", "NUMERIC", "DEC", "FIXED"}

func declareType(column *catalog.Column) string {
	name := strings.ToUpper(column.DataType)
	if slices.Contains(telling, column.Written) || column.Written == "REAL" && name == "DOUBLE" {
		name = column.Written
	}
	switch {
	case strings.HasPrefix(column.Written, "BOOL"):
		return column.Written
	case column.Members != nil:
		name += spellList(column.Members, catalog.Literal)
	case column.HasScale:
		name += fmt.Sprintf("(%d,%d)", column.Length, column.Scale)
	case (column.HasLength || column.Length > 0) && !strings.HasSuffix(name, "TEXT") && !strings.HasSuffix(name, "BLOB"):
		name += fmt.Sprintf("(%d)", column.Length)
	}
	return typeName(name, column)
}

func declareDefault(value catalog.Default) string {
	switch value.Kind {
	case catalog.Null:
		return "NULL"
	case catalog.String:
		return catalog.Literal(value.Text)
	case catalog.Number, catalog.Now:
		return value.Text
	case catalog.Hex:
		if value.Text == "" {
			return "''"
		}
		return "0x" + value.Text
	case catalog.Bits:
		return "b'" + value.Text + "'"
	default:
		return ""
	}
}

func quoteList(names []string) string { return spellList(names, myconnect.Quote) }

func spellList(items []string, spell func(string) string) string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = spell(item)
	}
	return "(" + strings.Join(spelled, ",") + ")"
}
