// Package sql is the sink for PostgreSQL, MySQL, MariaDB and SQLite.
//
// A record takes four steps. A binding converts its values for the target's columns and adds an operation to a
// buffer. A full buffer is scheduled into steps, each of which is one bulk statement. An applier runs those in the
// open transaction, on its own goroutine, while the next buffer fills. Commit then stores the checkpoint in the same
// transaction, if the writer still has the latest epoch.
//
// Scheduling only ever does what is equivalent to applying the operations one by one, and a buffer stays as it was
// filled. So when the server rejects a statement, the applier can go back to a savepoint and try each half of the
// buffer, until it has the one record that is to blame.
package sql

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/document"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// Sink writes to one database. Once fenced it stays so, until Reclaim.
type Sink struct {
	settings Settings
	// owner tells this sink's claims from those of every other.
	owner string
	// patience belongs to the writer, of which there is one at a time.
	patience document.Patience

	wholeCopies atomic.Bool

	mutex   sync.Mutex
	claimed bool
}

// New returns a sink, without connecting.
func New(settings Settings) *Sink {
	if settings.Log == nil {
		settings.Log = slog.Default()
	}
	return &Sink{settings: settings, owner: rand.Text()}
}

// Open implements sink.Sink.
func (s *Sink) Open(ctx context.Context) (sink.Writer, change.Checkpoint, error) {
	conn, err := s.settings.address.Connect(ctx, server.Writing)
	if err != nil {
		return nil, nil, err
	}
	w := newWriter(ctx, &s.settings, conn, &s.patience)
	checkpoint, err := s.open(ctx, w)
	if err == nil {
		return w, checkpoint, nil
	}
	w.Close()
	return nil, nil, racing(err)
}

// racing takes a conflict over one of the sink's own tables for what it is.
func racing(err error) error {
	if fault.ClassOf(err) == fault.BadRecord || server.Duplicate(err) {
		return fault.Transient.Errorf("another writer is setting up the same tables: %w", err)
	}
	return err
}

func (s *Sink) open(ctx context.Context, w *writer) (checkpoint change.Checkpoint, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if w.claim, checkpoint, err = s.ledger(w.conn).claim(ctx, s.owner, s.claimed); err != nil {
		return nil, err
	}
	s.claimed = true
	if checkpoint, err = w.ledger().resume(ctx, checkpoint); err != nil {
		return nil, err
	}
	position, digest := checkpoint.Split()
	w.digest = digest
	if err := w.openCatalog(ctx, position); err != nil {
		return nil, err
	}
	whole, err := w.needsWholeCopies(ctx)
	if err != nil {
		return nil, err
	}
	s.wholeCopies.Store(whole)
	return w.ledger().reattach(ctx, checkpoint)
}

// Reclaim implements sink.Reclaimer.
func (s *Sink) Reclaim() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.claimed = false
}

// NeedsWholeCopies reports whether the last Open found that part of a copy would do harm.
func (s *Sink) NeedsWholeCopies() bool { return s.wholeCopies.Load() }

// Checkpoint returns the position that the pipeline last committed, or nil. It changes nothing and fences nobody.
func (s *Sink) Checkpoint(ctx context.Context) (change.Checkpoint, error) {
	_, checkpoint, err := s.look(ctx)
	position, _ := checkpoint.Split()
	return position, err
}

func (s *Sink) look(ctx context.Context) (claim, change.Checkpoint, error) {
	conn, err := s.settings.address.Connect(ctx, server.Looking)
	if err != nil {
		return claim{}, nil, err
	}
	defer conn.Close()
	if exists, err := s.ledger(conn).exists(ctx, ledgerTable); !exists {
		return claim{}, nil, err
	}
	return s.ledger(conn).readWhole(ctx)
}

// SetCheckpoint fences the pipeline's writer and stores a checkpoint. Nil removes the stored one.
func (s *Sink) SetCheckpoint(ctx context.Context, checkpoint change.Checkpoint) error {
	if held, whole, err := s.look(ctx); err != nil || checkpoint == nil && held.epoch == 0 && whole == nil {
		return err
	}
	conn, err := s.settings.address.Connect(ctx, server.Writing)
	if err != nil {
		return err
	}
	defer conn.Close()
	held, stored, err := s.ledger(conn).claim(ctx, rand.Text(), false)
	if err != nil {
		return err
	}
	if err := s.ledger(conn).replaceWhole(ctx, held, sink.Patched(stored, checkpoint)); err != nil || checkpoint != nil {
		return err
	}
	return s.ledger(conn).detach(ctx)
}

func (s *Sink) ledger(conn server.Conn) ledger { return s.settings.ledger(conn) }
