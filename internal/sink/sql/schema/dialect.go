package schema

import (
	"fmt"
	"strconv"
	"strings"
)

// Dialect is a kind of target database.
type Dialect uint8

// The dialects.
const (
	PostgreSQL Dialect = iota
	MySQL
	MariaDB
	SQLite
)

func (d Dialect) String() string {
	return [...]string{"PostgreSQL", "MySQL", "MariaDB", "SQLite"}[d]
}

// IsMySQL reports whether the dialect is MySQL or MariaDB, in both of which DDL commits the open transaction.
func (d Dialect) IsMySQL() bool { return d == MySQL || d == MariaDB }

// Quote spells any name as an identifier.
func (d Dialect) Quote(name string) string {
	mark := `"`
	if d.IsMySQL() {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// Text spells any text as a constant, which means the same whether or not the session reads backslashes as escapes.
func (d Dialect) Text(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	switch {
	case d == SQLite, !strings.ContainsAny(text, "\\\x00"):
		return quoted
	case d == PostgreSQL:
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	default:
		return "(CONVERT(" + d.Bytes([]byte(text)) + " USING utf8mb4))"
	}
}

// Bytes spells binary data as a constant.
func (d Dialect) Bytes(data []byte) string {
	if d == PostgreSQL {
		return d.Text(fmt.Sprintf(`\x%x`, data))
	}
	return fmt.Sprintf("X'%x'", data)
}

// Bind turns the question marks of a statement into the dialect's marks for arguments.
func (d Dialect) Bind(statement string) string {
	for number := 1; d == PostgreSQL && strings.Contains(statement, "?"); number++ {
		statement = strings.Replace(statement, "?", "$"+strconv.Itoa(number), 1)
	}
	return statement
}
