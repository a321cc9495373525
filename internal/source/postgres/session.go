package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres/pgvalue"
)

// session is one unbroken spell of reading: it prepares the database, copies what is due, and streams.
type session struct {
	*Source
	conn   *pgx.Conn
	server server
	types  *pgvalue.Types

	out source.Output
	// at is the position after the last change that was added to a batch.
	at position
}

func (s *Source) connect(ctx context.Context) (*session, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	opened := &session{Source: s, conn: conn, types: pgvalue.NewTypes(conn, s.settings.Values)}
	if opened.server, err = inspectServer(ctx, conn, s.settings.Publication.Name); err != nil {
		opened.close()
		return nil, err
	}
	return opened, nil
}

func (s *session) close() { hangUp(s.conn.PgConn()) }

func (s *session) run(ctx context.Context) error {
	if s.settings.Snapshot.Mode == SnapshotInitialOnly {
		return s.copyOnly(ctx)
	}
	slot, err := s.awaitSlot(ctx)
	if err != nil {
		return err
	}
	review, err := s.review(ctx, slot)
	if err != nil {
		return err
	}
	if err := review.verdict(!s.at.stored()); err != nil {
		return err
	}
	sender, err := s.dialReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(sender)

	if slot, err = s.locate(ctx, sender, slot); err != nil {
		return err
	}
	if err := s.publish(ctx, review); err != nil {
		return err
	}
	if slot == nil {
		err = s.begin(ctx, sender)
	} else if s.at.copyDue() {
		err = s.copyBesideSlot(ctx)
	}
	if err != nil {
		return err
	}
	return s.stream(ctx, sender, 0)
}

// locate settles where reading starts and whether a snapshot is due. It returns nil if a slot must be created.
func (s *session) locate(ctx context.Context, sender *pgconn.PgConn, slot *slot) (*slot, error) {
	identity, err := pglogrepl.IdentifySystem(ctx, sender)
	if err != nil {
		return nil, err
	}
	mode := s.settings.Snapshot.Mode
	if gap := s.findGap(slot, identity); gap != "" && s.at.stored() {
		// Dropping the slot at each stop is asking for the gap.
		if mode != SnapshotWhenNeeded && (!s.settings.Slot.DropOnStop || slot != nil) {
			return nil, s.historyLost("%s", gap)
		}
		s.noteEvent("the connector carried on across a gap, as its config asks: " + gap)
		s.at = position{snapshotDue: s.at.snapshotDue || mode == SnapshotWhenNeeded}
		s.stored.Store(&position{})
	} else if !s.at.stored() {
		s.at.snapshotDue = true
	}
	if slot != nil && slot.Invalidated {
		if err := s.dropSlot(ctx); err != nil {
			return nil, err
		}
		slot = nil
	}

	s.at.system = identity.SystemID
	if mode == SnapshotAlways && (!s.snapshotBegun.Load() || !s.at.stored()) {
		s.at.snapshotDue = true
	}
	if mode == SnapshotNoData {
		s.at.snapshotDue, s.at.backfill = false, nil
	}
	if slot != nil && (s.at.stored() || !s.at.snapshotDue) {
		s.at.commit = max(s.at.commit, slot.Confirmed)
	}
	return slot, nil
}

// publish brings the publication up to date. A table that joins it late holds rows that the log will never show,
// so the need to copy it is stored first, where no crash can lose it.
func (s *session) publish(ctx context.Context, review *review) error {
	if s.at.stored() && s.settings.Snapshot.Mode != SnapshotNoData && len(review.joining) > 0 {
		for _, table := range review.joining {
			if !slices.Contains(s.at.backfill, table.OID) {
				s.at.backfill = append(s.at.backfill, table.OID)
			}
		}
		if err := s.store(ctx); err != nil {
			return err
		}
	}
	for _, statement := range review.statements {
		s.log.Info("preparing the database", "sql", statement)
		if _, err := s.conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("running %s: %w", statement, changedMeanwhile(err))
		}
	}
	if s.at.stored() {
		for _, table := range review.joining {
			s.noteEvent(fmt.Sprintf("table %s joined the publication at %s, and its history starts there", table, time.Now().UTC().Format(time.RFC3339)))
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
	s.at.commit = start.lsn
	if !s.at.copyDue() {
		return nil
	}
	copier, err := s.importSnapshot(ctx, start)
	if err != nil {
		return err
	}
	defer copier.close()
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
		// A connection can stream only once, so this stretch gets its own.
		sender, err := s.dialReplication(ctx)
		if err != nil {
			return err
		}
		err = s.stream(ctx, sender, start.lsn)
		hangUp(sender)
		if err != nil {
			return err
		}
	}
	s.at.commit, s.at.partial = start.lsn, partial{}
	if err := copier.run(ctx); err != nil {
		return err
	}
	_, err = s.awaitSlot(ctx)
	return err
}

// copyOnly takes the one snapshot of snapshot.mode=initial_only. It makes no slot, which nobody would advance.
func (s *session) copyOnly(ctx context.Context) error {
	if s.at.stored() && !s.at.snapshotDue {
		return s.announce(ctx)
	}
	review, err := s.review(ctx, nil)
	if err != nil {
		return err
	}
	if err := review.verdict(true); err != nil {
		return err
	}
	exporter, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer hangUp(exporter.PgConn())
	if _, err := exporter.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return err
	}
	var start cut
	err = exporter.QueryRow(ctx, `SELECT pg_export_snapshot(),
		(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END)::text`,
	).Scan(&start.snapshot, &start.lsn)
	if err != nil {
		return err
	}
	s.at = position{commit: start.lsn, snapshotDue: true}
	copier, err := s.importSnapshot(ctx, start)
	if err != nil {
		return err
	}
	defer copier.close()
	return copier.run(ctx)
}

// announce sends the position with no changes.
func (s *session) announce(ctx context.Context) error {
	batch := change.NewBatch()
	batch.Checkpoint, batch.Urgent = s.at.checkpoint(), true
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

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
