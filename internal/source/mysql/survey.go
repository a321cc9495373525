package mysql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// survey lists the captured databases and their tables, as far as the login can see them, in order of name.
type survey struct {
	databases []surveyedDatabase
	tables    []surveyedTable
}

type surveyedDatabase struct{ name, charset, collation string }

type surveyedTable struct {
	name     catalog.Name
	captured bool
	engine   string
	// rows and bytes are the server's estimates.
	rows, bytes int64
}

// hasReadViews reports whether a transaction sees the table as it was when the transaction began.
func (t *surveyedTable) hasReadViews() bool {
	return strings.EqualFold(t.engine, "InnoDB") || strings.EqualFold(t.engine, "RocksDB")
}

func (s *Source) survey(ctx context.Context, conn *myconnect.Conn) (found survey, err error) {
	rows, err := conn.Query(ctx, "SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME "+
		"FROM information_schema.SCHEMATA ORDER BY CAST(SCHEMA_NAME AS BINARY)")
	if err != nil {
		return found, err
	}
	if !conn.Server.MariaDB && conn.Server.AtLeast(8, 0, 3) {
		// Otherwise the sizes may be a day old.
		if err := conn.Exec(ctx, "SET SESSION information_schema_stats_expiry = 0"); err != nil {
			return found, err
		}
	}
	for _, row := range rows {
		if !s.settings.Tracks(row[0]) {
			continue
		}
		tables, err := s.surveyTables(ctx, conn, row[0])
		if err != nil {
			return found, err
		}
		found.databases = append(found.databases, surveyedDatabase{row[0], row[1], row[2]})
		found.tables = append(found.tables, tables...)
	}
	return found, nil
}

// surveyTables names one database, which spares the older servers a walk through the folders of the others.
func (s *Source) surveyTables(ctx context.Context, conn *myconnect.Conn, database string) ([]surveyedTable, error) {
	rows, err := conn.Query(ctx, "SELECT TABLE_SCHEMA, TABLE_NAME, ENGINE, TABLE_ROWS, DATA_LENGTH FROM information_schema.TABLES "+
		"WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED', 'SEQUENCE') AND TABLE_SCHEMA = "+myconnect.Literal(database))
	if err != nil {
		return nil, err
	}
	var tables []surveyedTable
	for _, row := range rows {
		if row[0] != database {
			continue // The server compared the names without regard to case.
		}
		table := surveyedTable{name: catalog.Name{Database: database, Table: row[1]}, engine: row[2]}
		table.rows, table.bytes = numberOrZero(row[3]), numberOrZero(row[4])
		if table.captured, err = s.captures(table.name); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	slices.SortFunc(tables, func(a, b surveyedTable) int { return cmp.Compare(a.name.Table, b.name.Table) })
	return tables, nil
}

// sameTables reports whether another survey found the same captured tables.
func (s survey) sameTables(other survey) bool {
	return slices.EqualFunc(s.captured(), other.captured(), func(a, b surveyedTable) bool {
		return a.name == b.name && a.engine == b.engine
	})
}

func (s survey) hasDatabase(name string) bool {
	return slices.ContainsFunc(s.databases, func(database surveyedDatabase) bool { return database.name == name })
}

func (s survey) captured() []surveyedTable {
	return slices.DeleteFunc(slices.Clone(s.tables), func(table surveyedTable) bool { return !table.captured })
}

func (s *session) listCaptured(ctx context.Context) (names []catalog.Name, err error) {
	rows, err := s.conn.Query(ctx, `SELECT table_schema, table_name FROM information_schema.tables
		WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')`)
	for _, row := range rows {
		name := catalog.Name{Database: row[0], Table: row[1]}
		captured, err := s.captures(name)
		if err != nil {
			return nil, err
		}
		if captured {
			names = append(names, name)
		}
	}
	return names, err
}
