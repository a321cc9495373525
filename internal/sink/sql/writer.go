package sql

import (
	"bytes"
	"cmp"
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/document"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// writer is one session. While a flush is under way, the connection, the applier and the spare buffer belong to it.
type writer struct {
	settings *Settings
	conn     server.Conn
	claim    claim
	// digest is that of the stored attachment.
	digest change.Attachment
	intake *sink.Intake
	// ctx ends with the writer, since a flush outlasts the call that starts it.
	ctx    context.Context
	cancel context.CancelFunc

	filling, spare *buffer
	applier        applier
	flusher        sink.Flusher
	// failure is an error that is not about the record at hand.
	failure error

	// begun is set while a transaction is open, and dirty once it is to change rows.
	begun, dirty bool
	// creations counts the tables that the transaction has created, for as long as it has done nothing else.
	creations int
	// boundary is a checkpoint that covers just what has been written, if there is one.
	boundary change.Checkpoint
	// amidSnapshot is that of the last batch.
	amidSnapshot bool

	structure
	truncated []*schema.Target
	loads     []*load
	orphaning []*link
}

func newWriter(ctx context.Context, settings *Settings, conn server.Conn, patience *document.Patience) *writer {
	own := *settings
	own.rows.ZeroDates = conn.Dialect().IsMySQL()
	w := &writer{
		settings: &own, conn: conn, filling: &buffer{}, spare: &buffer{},
		applier: applier{conn: conn, mode: settings.mode, tolerant: settings.DeadLetters != nil},
	}
	w.ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	w.intake = sink.NewIntake(w.ctx, sink.IntakeSettings{
		Run: own.Run, Rows: &own.rows, Documents: &own.documents, Patience: patience,
	}, w, &w.failure)
	return w
}

// Write implements sink.Writer.
func (w *writer) Write(ctx context.Context, batch *change.Batch) error {
	defer context.AfterFunc(ctx, w.cancel)()
	if _, err := w.intake.Take(batch); err != nil {
		return err
	}
	w.amidSnapshot = batch.AmidSnapshot()
	if !batch.Unfinished && !batch.Joined && !w.intake.Holds() {
		w.boundary = bytes.Clone(batch.Checkpoint)
	}
	limit, operations := flushSize, w.filling.operations
	if len(operations) == 0 {
		w.filling.reset() // It may hold the cells of refused records.
	} else if operations[len(operations)-1].verb == remove {
		limit += flushSize / 2 // This may be the first half of a change of key, which rejoin needs in the same buffer.
	}
	if w.filling.size() < limit {
		return nil
	}
	return w.flush()
}

// Commit implements sink.Writer.
func (w *writer) Commit(ctx context.Context, checkpoint change.Checkpoint) error {
	defer context.AfterFunc(ctx, w.cancel)()
	if err := w.intake.Release(); err != nil {
		return err
	}
	return w.commit(checkpoint)
}

func (w *writer) commit(checkpoint change.Checkpoint) error {
	if !w.loadsGoOn() {
		if err := w.settle(); err != nil {
			return err
		}
	}
	if err := w.drain(); err != nil {
		return err
	}
	position, attachment := checkpoint.Split()
	if err := w.attach(attachment); err != nil {
		return err
	}
	if err := w.ledger().store(w.ctx, w.claim, position.With(w.digest)); err != nil {
		return err
	}
	w.catalog.Checkpoint = bytes.Clone(position)
	return w.end("COMMIT")
}

// Close implements sink.Writer.
func (w *writer) Close() {
	w.cancel()
	w.failure = w.flusher.Wait()
	w.conn.Close()
	if w.side != nil {
		w.side.Close()
	}
}

func (w *writer) ledger() ledger { return w.settings.ledger(w.conn) }

// ddlLedger is the ledger on the connection that runs DDL.
func (w *writer) ddlLedger() ledger { return w.settings.ledger(cmp.Or(w.side, w.conn)) }

// acquire waits until the connection is free, and has a transaction open on it.
func (w *writer) acquire() error {
	if w.flusher.Started() {
		w.failure = w.flusher.Wait()
		for _, rejected := range w.applier.rejected {
			if w.failure == nil {
				w.failure = w.settings.DeadLetters(w.ctx, rejected.record, rejected.cause)
			}
		}
		w.applier.rejected = nil
	}
	if w.failure != nil || w.begun {
		return w.failure
	}
	w.begun = true
	if w.conn.Dialect() == schema.SQLite {
		// It takes the lock now, since a transaction that has read may not get it.
		w.failure = w.conn.Exec(w.ctx, "BEGIN IMMEDIATE")
	} else {
		w.failure = w.conn.Send(w.ctx, "BEGIN", nil)
	}
	if w.failure == nil {
		w.failure = w.deferConstraints()
	}
	return w.failure
}

// deferConstraints has them checked at the commit, where the database allows. A source's transaction may break one
// on the way. A topic has no such boundaries, and the record to blame would be lost sight of.
func (w *writer) deferConstraints() error {
	switch dialect := w.conn.Dialect(); {
	case !w.settings.Direct || dialect.IsMySQL():
		return nil
	case dialect == schema.PostgreSQL:
		return w.conn.Send(w.ctx, "SET CONSTRAINTS ALL DEFERRED", nil)
	default:
		return w.conn.Exec(w.ctx, deferSQLiteKeys)
	}
}

func (w *writer) end(statement string) error {
	w.begun, w.dirty, w.creations = false, false, 0
	return w.conn.Exec(w.ctx, statement)
}

// flush starts to apply the buffer, once the one before it is done.
func (w *writer) flush() error {
	if err := w.acquire(); err != nil || len(w.filling.operations) == 0 {
		return err
	}
	full := w.filling
	w.filling, w.spare = w.spare, full
	w.filling.reset()
	w.flusher.Start(func() error { return w.applier.apply(w.ctx, full) })
	return nil
}

// drain applies every operation so far, and leaves the connection free.
func (w *writer) drain() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.acquire()
}

// settle finishes the cascades, the truncates or the copies that were waiting for the rest of their kind.
func (w *writer) settle() error {
	if w.failure == nil && len(w.orphaning) > 0 {
		w.failure = w.finishCascades()
	}
	if w.failure == nil && len(w.truncated) > 0 {
		w.failure = w.finishTruncates()
	}
	if w.failure == nil && len(w.loads) > 0 {
		w.failure = w.finishLoads()
	}
	return w.failure
}
