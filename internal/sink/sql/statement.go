package sql

import (
	"context"
	"database/sql/driver"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// statement builds SQL for one layout. No name or text from a record is ever spelled in it unquoted.
type statement struct {
	dialect schema.Dialect
	layout  *layout
	cells   text

	sql       strings.Builder
	arguments []driver.Value
	// size counts the bytes of the arguments.
	size int
}

func (s *statement) run(ctx context.Context, conn server.Conn) (int64, error) {
	return conn.Run(ctx, s.sql.String(), s.arguments)
}

func (s *statement) send(ctx context.Context, conn server.Conn) error {
	return conn.Send(ctx, s.sql.String(), s.arguments)
}

// full reports whether a statement should take no more rows.
func (s *statement) full() bool {
	const (
		mostBytes     = 512 << 10 // Even escaped, that is within the smallest default of max_allowed_packet.
		mostArguments = 30_000
		// SQLite's driver searches the arguments for each one.
		mostSQLiteArguments = 100
	)
	if s.dialect == schema.SQLite {
		return len(s.arguments) >= mostSQLiteArguments
	}
	return s.sql.Len()+s.size >= mostBytes || len(s.arguments) >= mostArguments
}

func (s *statement) write(parts ...string) {
	for _, part := range parts {
		s.sql.WriteString(part)
	}
}

// each writes something for each of some columns, with a separator between.
func (s *statement) each(columns []int, separator string, write func(i int, name string)) {
	for n, i := range columns {
		if n > 0 {
			s.write(separator)
		}
		write(i, s.layout.columns[i].Name)
	}
}

func (s *statement) names(columns []int) {
	s.each(columns, ", ", func(_ int, name string) { s.write(name) })
}

// value writes a cell as a value of a column.
func (s *statement) value(i int, c cell) {
	column, data := &s.layout.columns[i], s.cells.of(c)
	var argument driver.Value
	switch form := column.Form(); {
	case s.dialect.IsMySQL() && c.state == change.Present && form != convert.Text && form != convert.Raw:
		// In quotes, a number would be compared as a double. Package convert has spelled it, with digits alone.
		s.sql.Write(data)
		return
	case c.state != change.Present:
	case form == convert.Raw && s.dialect != schema.PostgreSQL:
		argument = append([]byte{}, data...)
	case form == convert.Integer && s.dialect == schema.SQLite:
		argument, _ = strconv.ParseInt(s.cells.view(c), 10, 64)
	case form == convert.Real && s.dialect == schema.SQLite && string(data) != "NaN": // SQLite stores a NaN as NULL.
		argument, _ = strconv.ParseFloat(s.cells.view(c), 64)
	default:
		argument = s.cells.view(c)
	}
	s.size += len(data)
	s.argument(argument, column.SQL)
}

func (s *statement) argument(value driver.Value, typeName string) {
	s.arguments = append(s.arguments, value)
	if s.dialect == schema.PostgreSQL {
		s.write("$", strconv.Itoa(len(s.arguments)), "::", typeName)
	} else {
		s.write("?")
	}
}

// insertInto writes what comes before the rows of an insert or an upsert.
func (s *statement) insertInto(columns []int) {
	s.write("INSERT ")
	if s.dialect == schema.SQLite {
		s.write("OR ABORT ") // The table may say to replace or to ignore.
	}
	s.write("INTO ", s.layout.table, " (")
	s.names(columns)
	s.write(") ")
	if s.dialect == schema.PostgreSQL {
		s.write("OVERRIDING SYSTEM VALUE ")
	}
}

// assigned leaves out the columns of the key, which an update of the same row cannot change.
func (s *statement) assigned(columns []int) []int {
	return slices.DeleteFunc(slices.Clone(columns), func(i int) bool {
		return slices.Contains(s.layout.key, i) && !s.layout.columns[i].Inexact
	})
}

// onConflict writes what makes an insert an upsert.
func (s *statement) onConflict(columns []int) {
	assigned := s.assigned(columns)
	switch {
	case s.dialect.IsMySQL():
		if len(assigned) == 0 {
			assigned = columns
		}
		s.write(" ON DUPLICATE KEY UPDATE ")
		s.each(assigned, ", ", func(_ int, name string) { s.write(s.layout.table, ".", name, " = VALUES(", name, ")") })
	case len(assigned) == 0:
		s.write(" ON CONFLICT (", s.layout.keyNames, ") DO NOTHING")
	default:
		s.write(" ON CONFLICT (", s.layout.keyNames, ") DO UPDATE SET ")
		s.each(assigned, ", ", func(_ int, name string) { s.write(name, " = excluded.", name) })
	}
}

// insert inserts or upserts the first of the rows, and returns how many it took.
func (s *statement) insert(rows []*operation, verb verb) (taken int) {
	columns := rows[0].written()
	s.insertInto(columns)
	for separator := "VALUES ("; taken < len(rows) && !s.full(); separator, taken = ", (", taken+1 {
		s.write(separator)
		s.each(columns, ", ", func(i int, _ string) { s.value(i, rows[taken].values[i]) })
		s.write(")")
	}
	if verb == upsert {
		s.onConflict(columns)
	}
	return taken
}

// delete deletes the first of the rows, and returns how many it took.
func (s *statement) delete(rows []*operation) (taken int) {
	s.write("DELETE FROM ", s.layout.table)
	if s.layout.keyless {
		s.where(rows[0])
		return 1
	}
	return s.whereAny(rows)
}

// whereAny picks the first of the rows by their keys, and returns how many it took.
func (s *statement) whereAny(rows []*operation) (taken int) {
	const mostAlternatives = 500 // Beyond some number, MySQL stops using the index.
	for separator := " WHERE "; taken < min(len(rows), mostAlternatives) && !s.full(); separator, taken = " OR ", taken+1 {
		s.write(separator)
		s.finds(rows[taken])
	}
	return taken
}

func (s *statement) update(o *operation) {
	columns := o.written()
	if assigned := s.assigned(columns); o.old == nil && len(assigned) > 0 {
		columns = assigned
	}
	s.write("UPDATE ")
	if s.dialect == schema.SQLite {
		s.write("OR ABORT ")
	}
	s.write(s.layout.table, " SET ")
	s.each(columns, ", ", func(i int, name string) {
		s.write(name, " = ")
		s.value(i, o.values[i])
	})
	s.where(o)
}

// where picks an operation's row. Without a key, that is any one of the rows that are alike.
func (s *statement) where(o *operation) {
	before, after := " WHERE ", ""
	switch {
	case !s.layout.keyless:
	case s.dialect == schema.PostgreSQL:
		before, after = " WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM "+s.layout.table+" WHERE ", " LIMIT 1)"
	case s.dialect == schema.SQLite:
		before, after = " WHERE _rowid_ = (SELECT _rowid_ FROM "+s.layout.table+" WHERE ", " LIMIT 1)"
	default:
		after = " LIMIT 1"
	}
	s.write(before)
	s.finds(o)
	s.write(after)
}

func (s *statement) finds(o *operation) {
	separator := ""
	for part, i := range s.layout.key {
		switch sought := o.sought(part); sought.state {
		case change.Present:
			s.write(separator)
			s.equals(i, func() { s.value(i, sought) })
		case change.Null:
			s.write(separator, s.layout.columns[i].Name, " IS NULL")
		default:
			continue
		}
		separator = " AND "
	}
}

// equals writes that a column holds the very same value as an operand, whatever its own equality says.
func (s *statement) equals(i int, operand func()) {
	column := &s.layout.columns[i]
	compare := func(before, after string) {
		s.write(before, s.layout.table, ".", column.Name, after, " = ", before)
		operand()
		s.write(after)
	}
	switch kind := column.Type.Kind; {
	case s.dialect == schema.PostgreSQL && s.layout.keyless && column.Form() != convert.Integer:
		// Some types have no equality, and for others 1.0 equals 1.00.
		compare(exactly(s.dialect))
	case s.dialect == schema.MySQL && kind == change.JSON:
		compare("CAST(", " AS JSON)")
	case column.Inexact:
		compare("", "") // This one can use an index.
		s.write(" AND ")
		compare(exactly(s.dialect))
	default:
		compare("", "")
	}
}

// exactly returns what to put around a value so that it compares by the bytes of its text.
func exactly(dialect schema.Dialect) (before, after string) {
	switch dialect {
	case schema.PostgreSQL:
		return "", `::text COLLATE "C"`
	case schema.SQLite:
		return "", " COLLATE BINARY"
	default:
		return "CAST(CONVERT(", " USING utf8mb4) AS BINARY)"
	}
}
