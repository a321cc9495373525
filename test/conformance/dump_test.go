//go:build integration

package conformance

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// dumpFormat lists a database as a recording does. The queries for columns and rows are formatted with a table's name.
type dumpFormat struct {
	tables, columns, rows string
	spellRow              func([]cell) string
}

type cell struct {
	sql.NullString
	typeName string
}

var postgresDump = dumpFormat{
	tables: `SELECT oid::regclass::text FROM pg_class
		WHERE relkind = 'r' AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'
			AND relname !~ '^(_rowtide|spatial_ref_sys$)' ORDER BY 1`,
	columns: `SELECT concat_ws(' ', attname, format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'not null' END,
			(SELECT 'key' FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY (indkey)))
		FROM pg_attribute WHERE attrelid = '%s'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
	rows:     `SELECT to_jsonb(whole)::text FROM %s whole`,
	spellRow: first,
}

var mySQLDump = dumpFormat{
	tables: `SELECT table_name FROM information_schema.tables
		WHERE table_schema = database() AND table_name NOT LIKE '_rowtide%' ORDER BY 1`,
	columns: `SELECT concat_ws(' ', column_name, column_type, if(is_nullable = 'NO', 'not null', NULL), if(column_key = 'PRI', 'key', NULL))
		FROM information_schema.columns WHERE table_schema = database() AND table_name = '%s' ORDER BY ordinal_position`,
	rows:     "SELECT * FROM `%s`",
	spellRow: pythonList,
}

func (f dumpFormat) dump(ctx context.Context, pool *sql.DB) ([]string, error) {
	tables, err := lines(ctx, pool, f.tables, "", first)
	if err != nil {
		return nil, err
	}
	var all []string
	for _, table := range tables {
		columns, err := lines(ctx, pool, fmt.Sprintf(f.columns, table), "  column ", first)
		if err != nil {
			return nil, err
		}
		rows, err := lines(ctx, pool, fmt.Sprintf(f.rows, table), "  row ", f.spellRow)
		if err != nil {
			return nil, err
		}
		slices.Sort(rows)
		all = slices.Concat(all, []string{"table " + table}, columns, rows)
	}
	return all, nil
}

func lines(ctx context.Context, pool *sql.DB, query, prefix string, spell func([]cell) string) ([]string, error) {
	rows, err := pool.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	cells, destinations := make([]cell, len(types)), make([]any, len(types))
	for i := range cells {
		cells[i].typeName, destinations[i] = types[i].DatabaseTypeName(), &cells[i]
	}
	var spelled []string
	for rows.Next() {
		if err := rows.Scan(destinations...); err != nil {
			return nil, err
		}
		spelled = append(spelled, prefix+spell(cells))
	}
	return spelled, rows.Err()
}

func first(cells []cell) string { return cells[0].String }

// pythonList spells a row as Python prints a list of its values' strings, which is how MySQL's rows were recorded.
func pythonList(cells []cell) string {
	parts := make([]string, len(cells))
	for i, value := range cells {
		text := value.String
		switch value.typeName {
		case "LONGBLOB", "BLOB", "VARBINARY", "BIT", "GEOMETRY":
			text = "b" + pythonString(text, true)
		case "TIME", "DATETIME", "TIMESTAMP":
			whole, fraction, _ := strings.Cut(text, ".")
			if text = whole; strings.Trim(fraction, "0") != "" {
				text += "." + (fraction + "00000")[:6]
			}
		}
		if parts[i] = pythonString(text, false); !value.Valid {
			parts[i] = "None"
		}
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func pythonString(text string, binary bool) string {
	quote := byte('\'')
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	spelled := []byte{quote}
	for _, next := range []byte(text) {
		switch {
		case next == quote || next == '\\':
			spelled = append(spelled, '\\', next)
		case next < ' ' || binary && next > '~':
			spelled = fmt.Appendf(spelled, `\x%02x`, next)
		default:
			spelled = append(spelled, next)
		}
	}
	return string(append(spelled, quote))
}
