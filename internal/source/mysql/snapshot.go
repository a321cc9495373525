package mysql

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// copyTables takes a cut, streams up to it, and copies the tables that are due. Others may fall due on the way.
func (s *session) copyTables(ctx context.Context) error {
	held := map[catalog.Name]bool{}
	copier, err := s.beginCopy(ctx, func(name catalog.Name) (bool, error) {
		copied, err := s.copies(name)
		held[name] = copied && s.isDue(name)
		return held[name], err
	})
	if err != nil {
		return err
	}
	defer copier.close()
	if err := s.reach(ctx, copier); err != nil {
		return err
	}
	copied, err := s.enlist(copier.catalog, held)
	if err != nil {
		return err
	}
	if s.asked.Resync && !s.settings.Mirror {
		if err := s.truncate(ctx, copied); err != nil {
			return err
		}
	}
	return s.deliverCopy(ctx, copier, copied)
}

func (s *session) isDue(name catalog.Name) bool {
	return s.at.snapshotDue || s.tables.standings[name].Need != needsNothing || s.isRequested(name)
}

// reach brings the position to a copy's cut.
func (s *session) reach(ctx context.Context, copier *copier) error {
	if !s.at.stored() {
		s.startAt(copier)
		if copier.amidCommits && s.at.gtids != nil && !s.conn.Server.MariaDB {
			return s.completeGTIDs(ctx)
		}
		return nil
	}
	// MariaDB sends a transaction to its replicas a moment before it shows it to a new read view.
	behind := s.at.place.Compare(copier.cut) > 0 && !s.byGTID()
	if s.at.gtids != nil && copier.gtids != nil && (behind || s.byGTID()) {
		behind = !copier.gtids.Covers(s.at.gtids)
	}
	if behind {
		return fault.Transient.Errorf("a transaction that was delivered is not yet visible to a copy")
	}
	return s.stream(ctx, copier.cut, false)
}

func (s *session) startAt(copier *copier) {
	s.at = position{place: copier.cut, server: s.serverName(), time: uint32(time.Now().Unix()), snapshotDue: true, copied: s.at.copied}
	if copier.gtids != nil && s.identity.GTIDs {
		s.at.gtids = copier.gtids.Clone()
	}
	s.tables = newStructure(copier.catalog)
}

// completeGTIDs adds all that the position's file has before it. Another server would send any that was left out, and
// its rows would then overwrite later ones.
func (s *session) completeGTIDs(ctx context.Context) error {
	reading := s.newAssembler(passOver)
	return s.readStretch(ctx, patiently(binlog.Request{From: binlog.Position{File: s.at.place.File}}), s.at.place, reading, func() bool {
		if gtid := reading.group.GTID; !gtid.IsZero() {
			s.at.gtids.Add(gtid)
		}
		return true
	})
}

// enlist returns the tables to copy, of those that the copier holds. From here on their changes flow.
func (s *session) enlist(atCut *catalog.Catalog, held map[catalog.Name]bool) (copied []*relation, err error) {
	for _, name := range s.tables.names() {
		if s.isDue(name) && atCut.Table(name) == nil {
			s.tables.drop(name)
		}
	}
	for _, table := range atCut.Tables() {
		name := table.Name
		captured, err := s.captures(name)
		if err != nil {
			return nil, err
		}
		if !captured || !s.isDue(name) {
			continue
		}
		if s.tables.known(name) == nil {
			s.tables.adopt(atCut, name)
		}
		wanted, err := s.copies(name)
		if err != nil {
			return nil, err
		}
		if !wanted || table.Sequence {
			s.tables.setNeed(name, needsNothing)
		} else if held[name] {
			relation, err := s.relationOf(s.tables.catalog.Table(name))
			if err != nil {
				return nil, err
			}
			copied = append(copied, relation)
			if s.asked.Resync || !s.isRequested(name) {
				s.tables.set(s.standingOf(relation, needsCopy))
			}
		}
	}
	return copied, nil
}

// deliverCopy sends the rows. A replica is told which tables a copy covers, and commits any but the first whole. For any
// other sink the position is stored first, because a row that has been delivered must have its later delete found.
func (s *session) deliverCopy(ctx context.Context, copier *copier, copied []*relation) error {
	if err := s.openCopy(ctx, copied); err != nil {
		return err
	}
	work := snapshot.Snapshot[tableRange]{During: s.checkpoint()}
	during, standings := s.at, maps.Clone(s.tables.standings)
	if during.copied != nil && s.settings.Snapshot.Resumable() {
		attachment, _ := s.tables.encode()
		work.Budget = s.settings.Snapshot.NewBudget(copier.logged)
		work.Reached = func(part tableRange) change.Checkpoint {
			during.copied = &part.reaches
			return s.withStructure(&during, attachment)
		}
	}
	for _, relation := range copied {
		if s.asked.Queries[relation.table.String()] == "" {
			s.tables.set(s.standingOf(relation, needsNothing))
		}
	}
	s.at.snapshotDue, s.at.copied = false, nil
	work.After = s.checkpoint()

	err := copier.run(ctx, work, copied, during.snapshotDue)
	if errors.Is(err, snapshot.ErrBudgetSpent) {
		s.log.Info("the rest of the snapshot is read beside the stream", "because", err)
		s.at, s.tables.standings, s.snapshotTaken = during, standings, true
		s.leaveSnapshot()
		return nil
	}
	if err != nil || !during.snapshotDue || s.settings.Snapshot.Mode != snapshot.Always || s.tables.anyNeedsCopy() {
		return err
	}
	err = s.store(ctx)
	s.snapshotTaken = err == nil
	return err
}

func (s *session) openCopy(ctx context.Context, copied []*relation) error {
	if !s.settings.Replica {
		return s.store(ctx)
	}
	tables := make([]*change.Table, len(copied))
	for i, relation := range copied {
		tables[i] = relation.table
	}
	batch := snapshot.Notices(nil, tables)
	batch.Checkpoint, batch.Unfinished = s.checkpoint(), true
	return s.out.Send(ctx, batch)
}

func (s *session) standingOf(relation *relation, needs need) standing {
	if !s.settings.Replica {
		return standing{Name: relation.structure.Name, Need: needs}
	}
	return standing{Name: relation.structure.Name, Need: needs, Outline: relation.outline()}
}

// copyOnly takes the one snapshot of snapshot.mode=initial_only, and never reads the log.
func (s *session) copyOnly(ctx context.Context, attachment change.Attachment) error {
	if err := s.review(ctx); err != nil {
		return err
	}
	s.at.copied = nil // There is no stream to go on beside.
	if s.at.stored() && !s.at.snapshotDue {
		batch := change.NewBatch()
		batch.Checkpoint, batch.Urgent = s.at.checkpoint().With(attachment), true
		return s.out.Send(ctx, batch)
	}
	interrupted, held := s.at.stored(), map[catalog.Name]bool{}
	copier, err := s.beginCopy(ctx, func(name catalog.Name) (copied bool, err error) {
		held[name], err = s.copies(name)
		return held[name], err
	})
	if err != nil {
		return err
	}
	defer copier.close()
	s.startAt(copier)
	copied, err := s.enlist(copier.catalog, held)
	if err != nil {
		return err
	}
	if interrupted {
		// With no log to say which of the rows that were delivered have been deleted since, all of them are.
		if err := s.truncate(ctx, copied); err != nil {
			return err
		}
	}
	return s.deliverCopy(ctx, copier, copied)
}

func (s *session) truncate(ctx context.Context, relations []*relation) error {
	batch := change.NewBatch()
	next := stamp{change.Copied, time.Now(), s.at.place}.template(change.Truncate, batch)
	for _, relation := range relations {
		next.Table = relation.table
		batch.Changes = append(batch.Changes, next)
	}
	batch.Checkpoint, batch.Unfinished = s.checkpoint(), true
	return s.out.Send(ctx, batch)
}
