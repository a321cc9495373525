package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/crash"
)

// cut is the point at which a slot starts, and the snapshot that sees everything before it. The snapshot can be
// imported until the connection that made the slot is used again.
type cut struct {
	lsn      LSN
	snapshot string
}

// copyAtNewSlot creates the slot, and copies the tables as they were at its start.
func (s *session) copyAtNewSlot(ctx context.Context, sender *pgconn.PgConn) error {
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
	review, err := s.requireFit(ctx, nil, false)
	if err != nil {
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
