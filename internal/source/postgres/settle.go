package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/snapshot"
)

// settle makes the position list the tables as they are now. Once the sink has every row that came before, a replica is
// told of the structures that have changed, and the tables that have joined are left to a backfill.
func (s *session) settle(ctx context.Context) error {
	found, err := s.findDrift(ctx)
	switch {
	case err != nil:
		return err
	case len(found.stale)+len(found.resumed) > 0 || s.findUnpublished(found.survey) != "":
		return errTablesChanged
	}
	s.schedule(found)
	if len(found.altered)+len(found.late) == 0 {
		s.adopt(found)
		return nil
	}
	// What a transaction wrote before its table was published is not in the log, so it has to be visible to the backfill.
	// Older releases also leave the table out of the rest of any stream that decodes such a transaction.
	if err := s.awaitWriters(ctx, found.late, func(writer) bool { return true }); err != nil {
		return err
	}
	described, err := s.describeTables(ctx, found.survey, slices.Concat(found.altered, found.late))
	if err != nil {
		return err
	}
	end, err := s.endOfLog(ctx)
	if err != nil {
		return err
	}
	if again, _, err := s.readVersions(ctx, found.survey, found.survey.delivered()); err != nil || !maps.Equal(again, found.current) {
		return cmp.Or(err, errTablesChanged)
	}
	if err := s.streamTo(ctx, end); err != nil {
		return err
	}
	s.adopt(found)
	if !s.settings.Replica {
		described = nil
	}
	batch := snapshot.Notices(described[:len(found.altered)], described[len(found.altered):])
	for _, table := range found.late {
		batch.Owed = append(batch.Owed, debtOf(table))
	}
	batch.Checkpoint, batch.Urgent = s.at.checkpoint(), true
	return s.out.Send(ctx, batch)
}

// adopt notes that nothing is due any more for the tables as they were found.
func (s *session) adopt(found drift) {
	s.remember(found.current)
	s.schedule(drift{})
	s.at.remainder, s.at.horizon = remainder{}, found.survey.newest()
}

// followsRows reports whether a replica should be sent the rows of a table that the stream has described. It ends
// the session if the table turns out to need a copy.
func (d *decoder) followsRows(ctx context.Context, oid uint32) (bool, error) {
	if !d.settings.Replica || d.peeking || slices.Contains(d.stale, oid) || slices.Contains(d.late, oid) {
		return !slices.Contains(d.withheld, oid), nil
	}
	// A stream describes every table once, so the whole catalog is surveyed only for one that is new or has been altered.
	var catalog string
	err := d.conn.QueryRow(ctx, "SELECT coalesce((SELECT "+catalogRows+" FROM pg_class c WHERE oid = $1), '')", oid).Scan(&catalog)
	if err != nil || d.known[oid].describes(catalog) || d.cleared[oid].describes(catalog) {
		return true, err
	}
	found, err := d.findDrift(ctx)
	if err != nil {
		return true, err
	}
	d.cleared = found.current
	for _, table := range found.due() {
		if delete(d.cleared, table.OID); table.OID == oid {
			return true, errTablesChanged
		}
	}
	return true, nil
}
