package sql

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/document"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// audit is a session that only looks. It has no claim, and so fences nobody.
type audit struct {
	settings Settings
	conn     server.Conn
	// mender is the session that writes. It is opened for the first repair.
	mender server.Conn
}

// postgresAudit makes a policy that hides rows an error rather than a difference, and keeps a table that has no statistics
// from being sorted for each page.
const postgresAudit = `SET bytea_output = hex; SET row_security = off; SET enable_sort = off; SET default_transaction_read_only = on`

// OpenAudit implements sink.Auditable.
func (s *Sink) OpenAudit(ctx context.Context) (sink.Audit, error) {
	conn, err := s.settings.address.Connect(ctx, server.Auditing)
	if err != nil {
		return nil, err
	}
	a := &audit{settings: s.settings, conn: conn}
	a.settings.rows.ZeroDates = conn.Dialect().IsMySQL()
	if conn.Dialect() != schema.PostgreSQL {
		return a, nil
	}
	if err := conn.Exec(ctx, postgresAudit); err != nil {
		conn.Close()
		return nil, err
	}
	return a, nil
}

func (a *audit) Close() {
	a.conn.Close()
	if a.mender != nil {
		a.mender.Close()
	}
}

func (a *audit) Mapping() (*row.Settings, *document.Settings) {
	return &a.settings.rows, &a.settings.documents
}

func (a *audit) Checkpoint(ctx context.Context) (change.Checkpoint, error) {
	l := a.settings.ledger(a.conn)
	if exists, err := l.exists(ctx, ledgerTable); !exists {
		return nil, err
	}
	for attempt := 0; ; attempt++ {
		held, stored, err := l.readWhole(ctx)
		if err != nil {
			return nil, err
		}
		if stored == nil {
			return nil, a.refuseFirstCopy(ctx, held)
		}
		// The writer may replace the attachment between the two reads.
		const mostAttempts = 5
		if stored, err = l.reattach(ctx, stored); err == nil || attempt == mostAttempts {
			return stored, err
		}
	}
}

// refuseFirstCopy fails if a writer that has committed nothing is at work, whose rows would all count as missing.
func (a *audit) refuseFirstCopy(ctx context.Context, held claim) error {
	running, err := a.conn.Marked(ctx, held.mark())
	if running {
		return fault.Transient.Errorf("pipeline %s has yet to commit its first copy; verify again when it has", a.settings.Name)
	}
	return err
}

func (a *audit) Inspect(ctx context.Context, write *row.Write) (document.Target, error) {
	catalog, err := a.settings.catalog(a.conn).Surveyor(ctx, write.Source)
	if err != nil {
		return document.Target{}, err
	}
	return a.settings.ledger(a.conn).inspect(ctx, catalog, write)
}

func (a *audit) Find(ctx context.Context, write *row.Write) (sink.Table, error) {
	switch keyMode := a.settings.rows.KeyMode; {
	case keyMode == row.NoKey || keyMode == row.Coordinates:
		return nil, fault.BadRecord.Errorf("with primary.key.mode=%s each change adds a row, so the table is a history and no copy", keyMode)
	case a.settings.mode == alwaysUpdate:
		return nil, fault.BadRecord.Errorf("with insert.mode=update no row is ever added, so the table is no copy")
	}
	catalog, err := a.settings.catalog(a.conn).Surveyor(ctx, write.Source)
	if err != nil {
		return nil, err
	}
	target, err := catalog.Survey(ctx, schema.Request{Table: write.Table, Source: write.Source})
	if err != nil {
		return nil, err
	}
	return a.newTable(target, write.Table), nil
}
