package schema

import "strings"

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
