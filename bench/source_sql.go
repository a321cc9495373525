package main

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strings"
)

// A dialect is how a SQL source spells types and values.
type dialect struct {
	types map[kind]string
	// bracedArrays are written {1,2}, and not as JSON.
	bracedArrays bool
}

func (l dialect) createTables(d *dataset) string {
	var columns, script strings.Builder
	for i, c := range d.shape.columns {
		fmt.Fprintf(&columns, "%s %s", c.name, l.types[c.kind])
		if i < auditedColumns {
			columns.WriteString(" NOT NULL")
		}
		columns.WriteString(", ")
	}
	for _, table := range d.tables {
		fmt.Fprintf(&script, "CREATE TABLE %s (%sPRIMARY KEY (id));\n", table, &columns)
	}
	return script.String()
}

// row joins a row's values with a separator.
func (l dialect) row(s shape, id int, separator string) string {
	values := make([]string, len(s.columns))
	for i, c := range s.columns {
		values[i] = c.value(id)
		if l.bracedArrays && (c.kind == intArrayKind || c.kind == textArrayKind) {
			values[i] = "{" + strings.Trim(values[i], "[]") + "}"
		}
	}
	return strings.Join(values, separator)
}

// A sqlWriter sends statements in long scripts.
type sqlWriter struct {
	dialect
	shape shape
	pool  *sql.DB
}

func newSQLWriter(ctx context.Context, pool *sql.DB, l dialect, d *dataset) (sqlWriter, error) {
	_, err := pool.ExecContext(ctx, l.createTables(d))
	return sqlWriter{dialect: l, shape: d.shape, pool: pool}, err
}

func (w sqlWriter) write(ctx context.Context, statements iter.Seq[statement]) error {
	const longestScript = 256 << 10
	connection, err := w.pool.Conn(ctx) // A transaction may span several scripts.
	if err != nil {
		return err
	}
	defer connection.Close()
	var script strings.Builder
	send := func() error {
		defer script.Reset()
		_, err := connection.ExecContext(ctx, script.String())
		return err
	}
	for s := range statements {
		if script.Len() > longestScript {
			if err := send(); err != nil {
				return err
			}
		}
		w.spell(&script, s)
	}
	return send()
}

func (w sqlWriter) spell(script *strings.Builder, s statement) {
	if s.begins {
		script.WriteString("BEGIN;")
	}
	switch s.operation {
	case updated:
		fmt.Fprintf(script, "UPDATE %s SET status = '%s' WHERE id IN %s;", s.table, s.status, w.shape.keyList(s.span))
	case deleted:
		fmt.Fprintf(script, "DELETE FROM %s WHERE id IN %s;", s.table, w.shape.keyList(s.span))
	default:
		var rows []string
		for id := range s.ids() {
			rows = append(rows, w.row(w.shape, id, "','"))
		}
		fmt.Fprintf(script, "INSERT INTO %s VALUES ('%s');", s.table, strings.Join(rows, "'),('"))
	}
	if s.commits {
		script.WriteString("COMMIT;")
	}
}
