package mysql

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// This file holds the ways in which a copy is left to a backfill, while the stream goes on.

// milestone says how far the first snapshot has got. It copies tables in order of name. The zero milestone is its start.
type milestone struct {
	Table catalog.Name `json:"table,omitzero"`
	// Place is where the rest of the table starts. It is empty if there is no rest.
	Place string `json:"place,omitempty"`
}

// leaveSnapshot gives up the first snapshot at its last milestone. The position is still its cut, so the stream has every
// later change to the rows that it delivered.
func (s *session) leaveSnapshot() {
	reached := s.at.copied
	if reached == nil || *reached == (milestone{}) {
		return
	}
	for name, table := range s.tables.standings {
		switch order := name.Compare(reached.Table); {
		case table.Need == needsNothing:
			continue
		case order > 0:
			table.MayOwe = true
		case order == 0 && reached.Place != "":
			table.MayOwe, table.From = true, reached.Place
		default:
			table.Need = needsNothing
		}
		s.tables.set(table)
	}
	s.at.snapshotDue, s.at.copied = false, nil
}

// owe hands over those of the tables that are due for a copy that a backfill can deliver. Their changes flow from here on.
func (s *session) owe(ctx context.Context) error {
	var debts []change.Debt
	var fresh []*change.Table
	for _, name := range s.tables.names() {
		table := s.tables.standings[name]
		if !table.MayOwe || s.at.snapshotDue {
			continue
		}
		relation, err := s.backfillable(ctx, name)
		switch {
		case err != nil:
			return err
		case relation == nil && s.settings.Mirror:
			s.tables.setNeed(name, awaitsCopy)
		case relation == nil:
			s.tables.setNeed(name, table.Need)
		default:
			s.tables.set(s.standingOf(relation, needsNothing))
			from := change.Cursor{Place: table.From, Physical: !relation.hasOwnKey()}
			debts = append(debts, change.Debt{Table: name.String(), ID: relation.table.ID, From: from})
			if s.settings.Replica && table.From == "" {
				fresh = append(fresh, relation.table)
			}
		}
	}
	if len(debts) == 0 {
		return nil
	}
	batch := snapshot.Notices(s.undescribed, fresh)
	s.undescribed = nil
	batch.Owed, batch.Checkpoint, batch.Urgent = debts, s.checkpoint(), true
	batch.Unfinished = s.copyDue() || s.at.within != mark{}
	return s.out.Send(ctx, batch)
}

// backfillable returns nil for a table that only a consistent copy gets right.
func (s *session) backfillable(ctx context.Context, name catalog.Name) (*relation, error) {
	if !s.settings.Snapshot.Resumable() || s.settings.Snapshot.Queries[name.String()] != "" {
		return nil, nil
	}
	table, err := s.structureOf(ctx, name, s.passed())
	if err != nil || table == nil || len(table.Key()) == 0 || s.relaysCascades(table) {
		return nil, err
	}
	return s.relationOf(table)
}

// passed is a place just before the position, since DDL that starts right there has yet to be followed.
func (s *session) passed() binlog.Position {
	if s.byGTID() {
		return binlog.Position{}
	}
	return binlog.Position{File: s.at.place.File, Offset: s.at.place.Offset - 1}
}

// relaysCascades reports whether the sink passes the actions of foreign keys on through a table's rows, and so needs them all.
func (s *session) relaysCascades(table *catalog.Table) bool {
	isActedOn := func(table *catalog.Table) bool {
		return slices.ContainsFunc(table.ForeignKeys, catalog.ForeignKey.Acts)
	}
	return s.settings.Cascades.Sink != change.NoCascades && isActedOn(table) &&
		slices.ContainsFunc(s.tables.catalog.Children(table.Name), isActedOn)
}
