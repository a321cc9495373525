package sql

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/document"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// Inspect implements sink.Tables. As with Peek and Save, its error is the writer's own, since it ends the transaction.
func (w *writer) Inspect(write *row.Write) (target document.Target, err error) {
	if err := w.acquire(); err != nil {
		return target, err
	}
	target, w.failure = w.ddlLedger().inspect(w.ctx, w.catalog, write)
	return target, w.failure
}

// inspect finds the table that a write leads to, with its stored layout.
func (l ledger) inspect(ctx context.Context, catalog *schema.Catalog, write *row.Write) (document.Target, error) {
	target, err := catalog.Existing(ctx, write)
	if err != nil {
		return target, err
	}
	if l.conn.Dialect().IsMySQL() {
		// MySQL's type for a time with a zone ends in 2038.
		target.Restarts, target.Types = true, map[change.Kind]change.Type{change.ZonedTimestamp: {Kind: change.Timestamp, Scale: 3}}
	}
	if exists, err := l.exists(ctx, document.LayoutTable); !exists {
		return target, err
	}
	rows, err := l.query(ctx, "SELECT layout FROM "+document.LayoutTable+" WHERE target = ?", target.Name)
	if len(rows) > 0 {
		target.Layout = rows[0][0]
	}
	return target, err
}

// Peek implements sink.Tables.
func (w *writer) Peek(table, column string) ([]string, error) {
	if err := w.acquire(); err != nil {
		return nil, err
	}
	text := "text"
	if w.conn.Dialect().IsMySQL() {
		text = "binary"
	}
	var rows [][]string
	rows, w.failure = w.conn.Query(w.ctx, fmt.Sprintf("SELECT CAST(%s AS %s) FROM %s WHERE %[1]s IS NOT NULL LIMIT %[4]d",
		w.conn.Dialect().Quote(column), text, table, document.PeekSize))
	return slices.Concat(rows...), w.failure
}

// Save implements sink.Tables.
func (w *writer) Save(table, layout string) error {
	if err := w.acquire(); err != nil {
		return err
	}
	if err := w.saveLayout(table, layout); err != nil {
		w.failure = fmt.Errorf("store the columns of table %s in %s: %w", table, document.LayoutTable, err)
	}
	return w.failure
}

func (w *writer) saveLayout(table, layout string) error {
	if err := w.ledger().confirm(w.ctx, w.claim); err != nil {
		return err
	}
	l := w.ddlLedger() // A layout has to last as its columns do.
	if err := l.createTable(w.ctx, document.LayoutTable, "target %s PRIMARY KEY, layout %s NOT NULL"); err != nil {
		return err
	}
	found, err := l.run(w.ctx, "UPDATE "+document.LayoutTable+" SET layout = ? WHERE target = ?", layout, table)
	if err == nil && found == 0 {
		_, err = l.run(w.ctx, "INSERT INTO "+document.LayoutTable+" VALUES (?, ?)", table, layout)
	}
	return err
}
