package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/snapshot"
)

// run prepares the database, copies what is due, and streams.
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
	review, err := s.requireFit(ctx, slot, s.at.stored())
	if err != nil {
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
	if err := s.track(ctx, review.survey); err != nil {
		return err
	}
	if err := s.prepare(ctx, review); err != nil {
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
		err = s.copyAtNewSlot(ctx, sender)
	} else if s.copyDue() {
		err = s.copyBesideSlot(ctx)
	}
	if err != nil || s.request != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	return s.stream(ctx, sender, s.goal, true)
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

// prepare brings the publication and the replica identities up to date.
func (s *session) prepare(ctx context.Context, review *review) error {
	for _, statement := range review.statements {
		s.log.Info("preparing the database", "sql", statement)
		if _, err := s.conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("running %s: %w", statement, changedMeanwhile(err))
		}
	}
	return nil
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
