package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/crash"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres/pgvalue"
)

// session is one unbroken spell of reading: it prepares the database, copies what is due, and streams.
type session struct {
	*Source
	conn   *pgx.Conn
	server server
	types  *pgvalue.Types
	// spellings remembers how built-in types are declared.
	spellings map[modifiedType]string

	out source.Output
	// at is the position after the last change that was added to a batch.
	at position
	// known is the position's tables, decoded.
	known versions
	// departed is set if a table has left the position since the session began.
	departed bool
	// stale, late and withheld hold the OIDs of those tables of the last drift.
	stale, late, withheld []uint32
	// request is set if the session is to make a copy and end. first is set if the sink has nothing yet.
	request *source.CopyRequest
	first   bool
	// peeking is set if the session only reads the log, and leaves the tables to another.
	peeking bool
}

func (s *Source) connect(ctx context.Context) (*session, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	opened := &session{Source: s, conn: conn, types: pgvalue.NewTypes(conn, s.settings.Values), spellings: map[modifiedType]string{}}
	if opened.server, err = inspectServer(ctx, conn, s.settings.Publication.Name); err != nil {
		opened.close()
		return nil, err
	}
	return opened, nil
}

// withSession does one piece of work on a connection of its own.
func (s *Source) withSession(ctx context.Context, work func(*session) error) error {
	opened, err := s.connect(ctx)
	if err != nil {
		return s.classify(err)
	}
	defer opened.close()
	return s.classify(work(opened))
}

func (s *session) close() { hangUp(s.conn.PgConn()) }

func (s *session) run(ctx context.Context) error {
	s.serverRun.Store(s.server.Run)
	defer s.serverRun.Store(0)
	if err := s.evict(ctx); err != nil {
		return err
	}
	if s.settings.Snapshot.Mode == snapshot.InitialOnly {
		return s.copyOnly(ctx)
	}
	var err error
	s.first = !s.at.stored()
	if s.known, err = s.at.tables.versions(); err != nil && !s.resyncing() {
		return err
	}
	slot, err := s.awaitSlot(ctx)
	if err != nil {
		return err
	}
	review, err := s.review(ctx, slot, s.at.stored())
	if err != nil {
		return err
	}
	if err := review.problems(!review.established).Err(); err != nil {
		return err
	}
	s.SetFindings(review.notices(nil))
	sender, err := s.dialReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(sender)

	if slot, err = s.locate(ctx, sender, review); err != nil {
		return err
	}
	if err := s.publish(ctx, review); err != nil {
		return err
	}
	if s.settings.Ends(ctx) && s.goal == 0 {
		if s.goal, err = s.endOfLog(ctx); err != nil {
			return err
		}
	}
	if err := s.scheduleCopies(ctx); err != nil {
		return err
	}
	if slot == nil {
		err = s.begin(ctx, sender)
	} else if s.copyDue() {
		err = s.copyBesideSlot(ctx)
	}
	if err != nil || s.request != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	return s.stream(ctx, sender, s.goal, true)
}

// streamTo delivers the changes up to an LSN. A connection can stream only once, so this stretch gets its own.
func (s *session) streamTo(ctx context.Context, end LSN) error {
	sender, err := s.dialReplication(ctx)
	if err != nil {
		return err
	}
	err = s.stream(ctx, sender, end, false)
	hangUp(sender)
	if err == nil {
		_, err = s.awaitSlot(ctx)
	}
	return err
}

// locate settles where reading starts and whether a snapshot is due. It returns nil if a slot must be created.
func (s *session) locate(ctx context.Context, sender *pgconn.PgConn, review *review) (*slot, error) {
	mode, slot := s.settings.Snapshot.Mode, review.slot
	if s.resyncing() {
		s.at, s.known, slot = position{}, nil, nil
		s.stored.Store(&position{})
		if err := s.dropSlot(ctx); err != nil {
			return nil, err
		}
	}
	log, err := s.findContinuity(ctx, sender, slot, review.survey)
	switch {
	case err != nil:
		return nil, err
	case !s.at.stored():
		s.at.snapshotDue = true
	case log.gap != "":
		// Dropping the slot at each stop is asking for the gap.
		if mode != snapshot.WhenNeeded && (!s.settings.Slot.DropOnStop || slot != nil) {
			return nil, s.historyLost("%s", log.gap)
		}
		s.NoteEvent("the connector carried on across a gap, as its config asks: " + log.gap)
		s.at, s.known = position{snapshotDue: s.at.amidSnapshot() || mode == snapshot.WhenNeeded}, nil
		s.stored.Store(&position{})
	case log.commit < s.at.commit:
		s.at.commit = log.commit
		s.stored.Store(new(s.at))
	}
	if slot != nil && slot.Invalidated {
		if err := s.dropSlot(ctx); err != nil {
			return nil, err
		}
		slot = nil
	}

	s.at.system, s.at.history.Run, s.at.history.Timeline = log.identity.SystemID, s.server.Run, log.identity.Timeline
	if mode == snapshot.Always && (!s.snapshotBegun.Load() || !s.at.stored()) {
		s.at.snapshotDue = true
	}
	if mode == snapshot.NoData && !s.resyncing() {
		s.at.snapshotDue = false
	}
	if slot != nil && (s.at.stored() || !s.at.snapshotDue) {
		s.at.commit = max(s.at.commit, slot.Confirmed)
	}
	return slot, s.keepOnStandbys(ctx, sender, slot)
}

func (s *session) resyncing() bool { return s.request != nil && s.request.Resync }

// publish brings the publication up to date.
func (s *session) publish(ctx context.Context, review *review) error {
	if err := s.track(ctx, review.survey); err != nil {
		return err
	}
	return s.prepare(ctx, review)
}

func (s *session) prepare(ctx context.Context, review *review) error {
	for _, statement := range review.statements {
		s.log.Info("preparing the database", "sql", statement)
		if _, err := s.conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("running %s: %w", statement, changedMeanwhile(err))
		}
	}
	return nil
}

// begin creates the slot, and copies the tables as they were at its start.
func (s *session) begin(ctx context.Context, sender *pgconn.PgConn) error {
	start, err := s.createSlot(ctx, sender, false)
	if err != nil {
		return err
	}
	crash.SlotCreated.Visit()
	s.at.commit = start.lsn
	if !s.copyDue() {
		return nil
	}
	copier, err := s.importSnapshot(ctx, start)
	if err != nil {
		return err
	}
	defer copier.close()
	if s.resyncing() && !s.settings.Mirror {
		if err := copier.truncate(ctx); err != nil {
			return err
		}
	}
	return copier.run(ctx)
}

// copyBesideSlot copies tables when the slot already exists, and so has no snapshot to offer.
func (s *session) copyBesideSlot(ctx context.Context) error {
	helper, err := s.dialReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(helper)
	start, err := s.createSlot(ctx, helper, true)
	if err != nil {
		return err
	}
	copier, err := s.importSnapshot(ctx, start)
	if err != nil {
		return err
	}
	defer copier.close()
	hangUp(helper)

	if s.at.stored() {
		if err := s.streamTo(ctx, start.lsn); err != nil {
			return err
		}
	}
	s.at.commit = max(s.at.commit, start.lsn)
	return copier.run(ctx)
}

// copyOnly takes the one snapshot of snapshot.mode=initial_only. It makes no slot, which nobody would advance.
func (s *session) copyOnly(ctx context.Context) error {
	if s.request == nil && s.at.stored() && !s.at.amidSnapshot() {
		return s.announce(ctx)
	}
	review, err := s.review(ctx, nil, false)
	if err != nil {
		return err
	}
	if err := review.problems(true).Err(); err != nil {
		return err
	}
	s.SetFindings(review.notices(nil))
	exporter, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer hangUp(exporter.PgConn())
	if _, err := exporter.Exec(ctx, beginView); err != nil {
		return err
	}
	var start cut
	if err := exporter.QueryRow(ctx, "SELECT pg_export_snapshot()").Scan(&start.snapshot); err != nil {
		return err
	}
	if start.lsn, err = s.endOfLog(ctx); err != nil {
		return err
	}
	interrupted := s.at.amidSnapshot() || s.resyncing()
	s.at = position{commit: start.lsn, snapshotDue: interrupted || s.request == nil}
	copier, err := s.importSnapshot(ctx, start)
	if err != nil {
		return err
	}
	defer copier.close()
	if interrupted {
		// With no slot to say which of the rows that were delivered have been deleted since, all of them are.
		if err := copier.truncate(ctx); err != nil {
			return err
		}
	}
	return copier.run(ctx)
}

// announce sends the position with no changes.
func (s *session) announce(ctx context.Context) error {
	batch := change.NewBatch()
	batch.Checkpoint, batch.Urgent = s.at.checkpoint(), true
	batch.Unfinished = s.at.partial.xid != 0
	return s.out.Send(ctx, batch)
}

// store announces the position and waits until the sink has committed it.
func (s *session) store(ctx context.Context) error {
	if err := s.announce(ctx); err != nil {
		return err
	}
	for !slices.Equal(s.stored.Load().checkpoint(), s.at.checkpoint()) {
		select {
		case <-s.progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
