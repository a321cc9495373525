package clickhouse

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// flushSize is the memory, over all tables, at which pending rows are inserted. As much again is on its way meanwhile.
const flushSize = 10 << 20

// writer is one session. While a flush is under way, the inserter and the blocks in flight belong to it.
type writer struct {
	inserter
	sink    *Sink
	catalog *schema.Catalog
	intake  *sink.Intake
	// digest is that of the stored attachment.
	digest change.Attachment
	// ctx ends with the writer, since a flush outlasts the call that starts it.
	ctx    context.Context
	cancel context.CancelFunc

	// version is the last that was given out.
	version   uint64
	outranked map[string]bool
	// generation counts the times that tables was emptied, which outdates every binding.
	generation int
	tables     map[string]*table
	sweeps     []sweep
	cascades   []*cascade

	pending, inFlight []*block
	// spare has empty blocks, all of one layout.
	spare   []*block
	flusher sink.Flusher
	// sequels offers the flush that is under way further blocks.
	sequels chan *block
	// failure is an error that is not about the record at hand.
	failure error
}

func newWriter(ctx context.Context, s *Sink, conn *server.Conn) *writer {
	w := &writer{
		inserter: inserter{conn: conn, settings: &s.settings, ledger: s.ledger(conn), session: rand.Text()},
		sink:     s, catalog: s.catalog(conn),
		outranked: map[string]bool{}, tables: map[string]*table{},
	}
	w.ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	w.intake = sink.NewIntake(w.ctx, sink.IntakeSettings{
		Run: s.settings.Run, Rows: &s.settings.rows, Documents: &s.settings.documents, Patience: &s.patience,
	}, w, &w.failure)
	w.catalog.Altered, w.catalog.Confirm = s.countAltered, w.ledger.confirm
	if positions := s.settings.Share.Positions; positions != nil {
		w.catalog.Within = positions.Within
	}
	w.catalog.Flush = func(context.Context) error { return w.forgetTables() }
	return w
}

func (w *writer) open(ctx context.Context) (stored change.Checkpoint, err error) {
	if w.catalog.Rules, err = w.sink.rules(ctx, w.conn); err != nil {
		return nil, err
	}
	if err := w.catalog.Open(ctx); err != nil {
		return nil, err
	}
	if stored, err = w.ledger.open(ctx); err != nil {
		return nil, err
	}
	wasReset := false
	if stored == nil {
		if wasReset, err = w.ledger.everStored(ctx); err != nil {
			return nil, err
		}
	}
	w.sink.wholeCopies.Store(wasReset)
	w.catalog.Checkpoint, w.digest = stored.Split()
	w.version = w.ledger.held.epoch << counterBits
	return w.ledger.reattach(ctx, stored)
}

// Write implements sink.Writer.
func (w *writer) Write(ctx context.Context, batch *change.Batch) error {
	defer context.AfterFunc(ctx, w.cancel)()
	copied, err := w.intake.Take(batch)
	if err != nil {
		return err
	}
	if copied && len(w.sweeps) > 0 {
		return w.finishSweeps(everySweep)
	}
	size := 0
	for _, b := range w.pending {
		size += b.size()
	}
	if size < flushSize {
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
	if err := w.finishSweeps(everySweep); err != nil {
		return err
	}
	position, attachment := checkpoint.Split()
	moved := !bytes.Equal(position, w.catalog.Checkpoint)
	w.catalog.Checkpoint = bytes.Clone(position)
	switch {
	case attachment != "" && attachment.Digest() != w.digest:
		w.digest = attachment.Digest()
		return w.ledger.storeWith(w.ctx, position, attachment)
	case moved:
		return w.ledger.store(w.ctx, position.With(w.digest))
	default:
		return w.ledger.confirm(w.ctx)
	}
}

// Close implements sink.Writer. The rows that were inserted stay, until a replay replaces them.
func (w *writer) Close() {
	w.cancel()
	w.failure = w.acquire()
	w.conn.Close()
}

func (w *writer) nextVersion() uint64 {
	w.version++
	return w.version
}

// acquire waits until the connection is free.
func (w *writer) acquire() error {
	if !w.flusher.Started() {
		return w.failure
	}
	close(w.sequels)
	w.failure = w.flusher.Wait()
	w.recycle()
	return w.failure
}

// recycle takes back the blocks in flight. Only the busiest table keeps its memory, or each would come to hold a whole
// flush's worth.
func (w *writer) recycle() {
	largest := slices.MaxFunc(w.inFlight, func(a, b *block) int { return a.size() - b.size() })
	largest.reset()
	w.spare = slices.DeleteFunc(w.spare, func(b *block) bool { return b.layout != largest.layout })
	w.spare, w.inFlight = append(w.spare, largest), nil
}

// flush starts to insert the pending blocks, once those before them are done.
func (w *writer) flush() error {
	if !w.extend() {
		if err := w.acquire(); err != nil || len(w.pending) == 0 {
			return err
		}
		blocks, sequels := w.pending, make(chan *block)
		w.sequels = sequels
		w.flusher.Start(func() error { return w.insertAll(w.ctx, blocks, sequels) })
	}
	w.pending, w.inFlight = nil, w.pending
	for _, b := range w.inFlight {
		w.tables[b.table].pending = nil
	}
	return nil
}

// extend adds the pending rows to the insert that is under way, if they are more of the same and it takes them.
func (w *writer) extend() bool {
	if len(w.pending) != 1 || len(w.inFlight) != 1 {
		return false
	}
	next := w.pending[0]
	if next.layout != w.inFlight[0].layout || len(next.gaps) > 0 || next.rows() == 0 {
		return false
	}
	select {
	case w.sequels <- next:
		w.recycle()
		return true
	case <-w.flusher.Done():
		return false
	}
}

// drain stores every row so far, and leaves the connection free.
func (w *writer) drain() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.acquire()
}

// forgetTables finishes what refers to the tables as they are, before one of them changes. A copy's sweep waits on if
// it can, since the table is to show its old rows meanwhile.
func (w *writer) forgetTables() error {
	if err := w.finishSweeps(func(s sweep) bool { return !s.waits }); err != nil {
		return err
	}
	clear(w.tables)
	w.generation++
	return nil
}
