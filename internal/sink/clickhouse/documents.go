package clickhouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// Inspect implements sink.Tables.
func (w *writer) Inspect(write *row.Write) (document.Target, error) {
	if err := w.acquire(); err != nil {
		return document.Target{}, err
	}
	return w.inspect(w.ctx, w.catalog, write)
}

func (n *inserter) inspect(ctx context.Context, catalog *schema.Catalog, write *row.Write) (document.Target, error) {
	target, err := catalog.Existing(ctx, write)
	if err != nil {
		return target, err
	}
	// A decimal of no stated size would be a String. This one holds all 34 digits of MongoDB's on either side of the point.
	target.Types = map[change.Kind]change.Type{change.Decimal: {Kind: change.Decimal, Length: 76, Scale: 38}}
	if exists, err := hasTable(ctx, n.conn, n.settings, document.LayoutTable); !exists {
		return target, err
	}
	if err := catchUp(ctx, n.conn, n.settings, n.settings.qualified(document.LayoutTable)); err != nil {
		return target, err
	}
	rows, err := n.conn.Strings(ctx, "SELECT layout "+n.layoutRows(target.Name))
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
	rows, err := w.conn.Strings(w.ctx, fmt.Sprintf("SELECT toString(assumeNotNull(%s)) FROM %s WHERE %[1]s IS NOT NULL LIMIT %[3]d",
		server.Quote(column), table, document.PeekSize))
	return slices.Concat(rows...), err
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

// saveLayout goes by the table's own versions rather than the ledger's, which start again if that is lost. It confirms the
// claim after reading the last, so that a stale writer cannot outrank what a later one goes on to store.
func (w *writer) saveLayout(table, layout string) error {
	err := createOwnTable(w.ctx, w.conn, w.settings, document.LayoutTable, "target String, version UInt64, layout String",
		"ReplacingMergeTree(version)", "ORDER BY target")
	if err != nil {
		return err
	}
	last, err := numbers(w.ctx, w.conn, "SELECT toString(max(version)) "+w.layoutRows(table))
	if err != nil {
		return err
	}
	if err := w.ledger.confirm(w.ctx); err != nil {
		return err
	}
	return w.conn.Insert(w.ctx, w.settings.qualified(document.LayoutTable), proto.Input{
		{Name: "target", Data: texts(table)},
		{Name: "version", Data: proto.ColUInt64{max(last[0]+1, w.ledger.nextVersion())}},
		{Name: "layout", Data: texts(layout)},
	})
}

func (n *inserter) layoutRows(table string) string {
	return "FROM " + n.settings.qualified(document.LayoutTable) + " FINAL WHERE target = " + server.Literal(table)
}
