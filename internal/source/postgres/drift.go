package postgres

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The log shows no DDL. A table can join the publication holding rows that the log will never show, or leave it
// unannounced. For a replica, a column can also appear with no row to carry it, and an ALTER TABLE that rewrites the
// table can change every value. So the position lists the tables as they were last delivered, and is compared with
// the catalog. That needs no other state, so no crash can lose what is due.

// drift is how the tables differ from those in the position.
type drift struct {
	survey  survey
	current versions
	// stale tables have to be copied at a cut, and altered ones only described to a replica.
	stale, altered []*table
	// late tables are left to a backfill as a whole, and resumed ones from where a snapshot stopped.
	late, resumed []*table
	// withheld tables are stale or late ones whose changes are left to the copy.
	withheld []*table
	// joined tables are new to the position, and may hold rows that the stream does not show.
	joined []*table
}

func (d drift) due() []*table { return slices.Concat(d.stale, d.late) }

func (s *session) findDrift(ctx context.Context) (found drift, err error) {
	if found.survey, err = s.survey(ctx); err != nil {
		return found, err
	}
	tables := found.survey.delivered()
	var outlines map[uint32]outline
	if found.current, outlines, err = s.readVersions(ctx, found.survey, tables); err != nil {
		return found, err
	}
	uncopied, err := s.at.oids()
	if err != nil {
		return found, err
	}
	horizon := slices.Max(slices.AppendSeq([]uint32{s.at.horizon}, maps.Keys(s.known)))
	for _, table := range tables {
		copied, err := s.settings.Snapshot.Copies(table.String())
		if err != nil {
			return found, err
		}
		old, known := s.known[table.OID]
		lapsed, needs := found.survey.lapsed(old), unaltered
		joined := lapsed || !known && (found.survey.namedLate(table) || table.OID <= horizon)
		if joined {
			found.joined = append(found.joined, table)
		}
		switch {
		case s.settings.Replica && known && !lapsed:
			needs = outlines[table.OID].since(old.digest)
		case s.settings.Replica:
			needs = confused
		case joined && copied && s.mayCopyJoined(found.survey, table):
			needs = rewritten
		}
		switch {
		case copied && slices.Contains(uncopied, table.OID):
			s.planRest(&found, table, needs)
		case copied && needs >= rewritten:
			// A replica that has the table keeps showing the old rows until the copy is whole. Only one that then keeps the
			// rows which the copy lacks needs their deletes.
			found.plan(table, (!known || !s.settings.Replica) && s.mayOweLate(table), needs == confused && (!known || s.settings.Mirror))
		case needs != unaltered:
			found.altered = append(found.altered, table)
		}
	}
	// A new table may have taken the name of one that left or was renamed. A backfill would show that empty meanwhile.
	if s.settings.Replica && (s.departed || len(found.altered) > 0) && uncopied == nil && s.server.hasSpareSlot() {
		found.stale, found.late = found.due(), nil
	}
	// In a swap it is mostly the older table that gives up its name, which a replica has to learn first.
	slices.SortFunc(found.altered, func(a, b *table) int { return cmp.Compare(a.OID, b.OID) })
	return found, nil
}

func (d *drift) plan(t *table, late, withheld bool) {
	if late {
		d.late = append(d.late, t)
	} else {
		d.stale = append(d.stale, t)
	}
	if withheld {
		d.withheld = append(d.withheld, t)
	}
}

// planRest places a table that a snapshot did not finish.
func (s *session) planRest(found *drift, t *table, needs shift) {
	if s.mayOwe(t) && needs < rewritten {
		found.resumed = append(found.resumed, t)
		return
	}
	afresh := s.settings.Mirror || s.settings.Replica && s.at.placeIn(t) == ""
	found.plan(t, afresh && s.mayOweLate(t), afresh)
}

// mayCopyJoined spares a stream that can go on without a table's earlier rows from failing for want of a grant or a slot.
func (s *session) mayCopyJoined(found survey, t *table) bool {
	return s.settings.Publication.managed() && found.namedLate(t) ||
		t.readable() && (s.mayOweLate(t) || s.server.hasSpareSlot())
}

func (s *session) noteJoined(found drift) {
	due := setOf(found.due())
	for _, table := range found.joined {
		earlier := "the rows that it held before are not delivered"
		if due[table] {
			earlier = "its history starts with a copy of its rows"
		}
		s.NoteEvent(fmt.Sprintf("table %s is captured since %s, and %s", table, time.Now().UTC().Format(time.RFC3339), earlier))
	}
}

// findUnpublished says why the publication cannot have sent every change since the position, or returns "".
func (s *session) findUnpublished(found survey) string {
	if found.publication == nil || s.at.publication != 0 && s.at.publication != found.publication.OID {
		return fmt.Sprintf("publication %s was dropped, so the changes made while it was gone are lost", s.server.Publication)
	}
	if s.settings.Publication.Mode == PublishNoTables {
		return ""
	}
	for _, table := range found.wanted() {
		old, known := s.known[table.OID]
		// A partition leaves by being detached. It is then a new table.
		left := known && !found.sends(table) && (!old.partition || table.parent != nil && found.lapsed(old))
		if left {
			return fmt.Sprintf("table %s was removed from publication %s and is still captured, so its changes since then are lost",
				table, s.server.Publication)
		}
		if !found.sends(table) || !found.lapsed(old) {
			continue
		}
		// A copy puts a mirror right. A rule that times out fails again when the copy is planned.
		if copied, _ := s.settings.Snapshot.Copies(table.String()); !copied || !s.settings.Mirror {
			return fmt.Sprintf("table %s was removed from publication %s and added again, or its row filter or column list was changed, "+
				"so some of its changes may be lost", table, s.server.Publication)
		}
	}
	return ""
}

// track brings the position's tables in line with a survey from before the publication is changed: it forgets those
// that are no longer delivered. A position that lists none, such as Debezium's, is taken to have all that are.
func (s *session) track(ctx context.Context, before survey) error {
	if before.publication == nil || !s.at.stored() {
		return nil
	}
	current, _, err := s.readVersions(ctx, before, before.delivered())
	if err != nil {
		return err
	}
	if s.at.publication == 0 {
		s.at.publication = before.publication.OID
		s.remember(current)
		return s.store(ctx)
	}
	known := maps.Clone(s.known)
	maps.DeleteFunc(known, func(oid uint32, _ version) bool {
		_, delivered := current[oid]
		return !delivered
	})
	s.departed = len(known) < len(s.known)
	s.remember(known)
	return nil
}

// scheduleCopies finds the tables that are due for a copy, and hands over those that a snapshot left.
func (s *session) scheduleCopies(ctx context.Context) error {
	if s.at.snapshotDue {
		s.at.remainder = remainder{}
	}
	found, err := s.findDrift(ctx)
	if err != nil {
		return err
	}
	s.schedule(found)
	if s.at.publication != 0 && !s.at.snapshotDue {
		s.noteJoined(found)
	}
	if found.survey.publication != nil {
		s.at.publication = found.survey.publication.OID
	}
	return s.handOver(ctx, found.resumed)
}

func (s *session) schedule(found drift) {
	s.stale, s.late, s.withheld = oidsOf(found.stale), oidsOf(found.late), oidsOf(found.withheld)
}

func (s *session) copyDue() bool { return s.at.snapshotDue || len(s.stale) > 0 || s.request != nil }
