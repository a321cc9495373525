package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
)

// Check implements source.Source.
func (s *Source) Check(ctx context.Context) (fault.Problems, error) {
	return s.check(ctx, func(s *session, slot *slot) (fault.Problems, error) {
		review, err := s.review(ctx, slot, slot != nil)
		if err != nil {
			return nil, err
		}
		// The position is not known here, but the slot tells of one. A list may name the very table that was omitted.
		problems := review.problems(!review.established || !s.settings.Selection.Tables.Include.Empty())
		s.SetFindings(review.notices(problems))
		return problems, nil
	})
}

// check makes a problem of a login that is refused.
func (s *Source) check(ctx context.Context, look func(*session, *slot) (fault.Problems, error)) (problems fault.Problems, err error) {
	err = s.withSession(ctx, func(s *session) error {
		slot, err := s.findSlot(ctx)
		if err == nil {
			problems, err = look(s, slot)
		}
		return err
	})
	if refused, found := errors.AsType[loginError](err); found {
		return fault.Problems{{Property: refused.property, Message: refused.Error()}}, nil
	}
	return problems, err
}

// CheckPosition finds that the log no longer goes on from a stored checkpoint, unless Read would carry on all the same.
func (s *Source) CheckPosition(ctx context.Context, stored change.Checkpoint) error {
	at, err := parsePosition(stored)
	if mode := s.settings.Snapshot.Mode; err != nil || !at.stored() || mode == snapshot.WhenNeeded || mode == snapshot.InitialOnly {
		return err
	}
	return s.withSession(ctx, func(s *session) error {
		s.at = at
		slot, err := s.findSlot(ctx)
		// A slot that is being read has moved on from the checkpoint, and its reader has made these checks.
		if err != nil || slot == nil && s.settings.Slot.DropOnStop || slot != nil && slot.Holder != 0 {
			return err
		}
		found, err := s.survey(ctx)
		if err != nil {
			return err
		}
		sender, err := s.dialReplication(ctx)
		if err != nil {
			return err
		}
		defer hangUp(sender)
		return s.requireContinuity(ctx, sender, slot, found)
	})
}

// review is the outcome of comparing the database with the settings.
type review struct {
	survey survey
	slot   *slot // Nil if there is none.
	// established is set if the connector has run before.
	established bool

	// blockers keep the connector from running at all.
	blockers fault.Problems
	// omissions each keep one table from being captured.
	omissions fault.Problems
	warnings  []string

	// statements make the database ready, and joining are the tables that they start publishing.
	statements []string
	joining    []*table
}

func (r *review) block(property, format string, arguments ...any) {
	r.blockers = append(r.blockers, fault.Problem{Property: property, Message: fmt.Sprintf(format, arguments...)})
}

func (r *review) omit(property, format string, arguments ...any) {
	r.omissions = append(r.omissions, fault.Problem{Property: property, Message: fmt.Sprintf(format, arguments...)})
}

func (r *review) warn(format string, arguments ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, arguments...))
}

// problems returns what keeps the connector from running. A connector that is new must be able
// to capture every table. One that is established does not stop for a table that somebody has created since: that
// table is copied once it can be published.
func (r *review) problems(strict bool) fault.Problems {
	if strict {
		return slices.Concat(r.blockers, r.omissions)
	}
	return r.blockers
}

// notices returns what the operator of a running connector should know, beside some problems that were
// reported already.
func (r *review) notices(reported fault.Problems) []string {
	notices := slices.Clone(r.warnings)
	for _, omission := range r.omissions {
		if !slices.Contains(reported, omission) {
			notices = append(notices, omission.Message)
		}
	}
	return notices
}

// review changes nothing.
func (s *session) review(ctx context.Context, slot *slot, established bool) (*review, error) {
	r := &review{slot: slot, established: established}
	if !s.reviewVersion(r) {
		return r, nil
	}
	found, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	r.survey = found
	if s.settings.Snapshot.Mode != snapshot.InitialOnly {
		s.reviewServer(r)
		if err := s.reviewPublication(ctx, r, found); err != nil {
			return nil, err
		}
		if s.server.Standby {
			s.reviewStandby(r)
		} else {
			s.reviewFailover(r)
		}
	}
	if !slices.ContainsFunc(found.tables, func(t *table) bool { return t.captured }) {
		r.warn("no table of database %s matches the include and exclude lists yet; they name tables as schema.table", s.server.Database)
	}
	// An established connector reads a table only when it joins, which reviewPublication has checked.
	if !established || s.at.snapshotDue {
		joining := setOf(r.joining)
		for _, table := range found.wanted() {
			if !joining[table] && (found.sends(table) || s.settings.Snapshot.Mode == snapshot.InitialOnly) {
				if _, err := s.reviewReading(r, table); err != nil {
					return nil, err
				}
			}
		}
		return r, s.reviewLocks(r)
	}
	return r, nil
}

// requireFit is review for those who go on to act on it. It fails if there are problems.
func (s *session) requireFit(ctx context.Context, slot *slot, established bool) (*review, error) {
	r, err := s.review(ctx, slot, established)
	if err != nil {
		return nil, err
	}
	return r, r.problems(!established).Err()
}

// reviewVersion reports whether the server is recent enough.
func (s *session) reviewVersion(r *review) bool {
	if s.server.Version < oldestSupported {
		r.block("database.hostname", "this server is older than PostgreSQL 10, which brought the pgoutput plugin; upgrade it")
	}
	return s.server.Version >= oldestSupported
}

// reviewLocks keeps a snapshot from filling the server's table of locks, which would fail the application's statements too.
func (s *session) reviewLocks(r *review) error {
	locks := 0
	for _, table := range r.survey.wanted() {
		copied, err := s.settings.Snapshot.Copies(table.String())
		if err != nil {
			return err
		}
		if copied && (r.survey.publication == nil || r.survey.sends(table) || s.settings.Publication.managed()) {
			locks += len(table.leaves())
		}
	}
	if locks > s.server.LockSpace {
		r.block("table.include.list", "the snapshot would lock %d tables, and the server has room for %d locks; capture fewer, or run: "+
			"ALTER SYSTEM SET max_locks_per_transaction = %d; then restart PostgreSQL", locks, s.server.LockSpace, 2*locks/s.server.MaxConnections+1)
	}
	return nil
}

func (s *session) reviewServer(r *review) {
	server, slot, name := s.server, r.slot, s.settings.Slot.Name
	if server.WALLevel != "logical" {
		r.block("database.hostname", "wal_level is %s, so the log cannot be decoded; "+
			"run: ALTER SYSTEM SET wal_level = logical; then restart PostgreSQL", server.WALLevel)
	}
	if !server.MayReplicate {
		remedy := "ALTER ROLE " + server.Role + " REPLICATION;"
		if server.OnRDS {
			remedy = "GRANT rds_replication TO " + server.Role + ";"
		}
		r.block("database.user", "role %s may not start replication; run: %s", server.Role, remedy)
	}
	if slot == nil && !server.hasSpareSlot() {
		r.block("slot.name", "all %d replication slots are taken; drop one that nobody reads, or "+
			"run: ALTER SYSTEM SET max_replication_slots = %d; then restart PostgreSQL", server.MaxSlots, server.MaxSlots+4)
	}
	// An established connector waits for a sender to come free, as it would for any other connection.
	if !server.hasSpareSender() && (slot == nil || slot.Holder == 0) && !r.established {
		r.block("database.hostname", "all %d WAL senders are taken; "+
			"run: ALTER SYSTEM SET max_wal_senders = %d; then restart PostgreSQL", server.MaxSenders, server.MaxSenders+4)
	}
	switch {
	case slot == nil:
	case slot.Database != server.Database:
		r.block("slot.name", "slot %s does not belong to database %s; choose another slot.name", name, server.Database)
	case slot.Plugin != "pgoutput":
		r.block("slot.name", "slot %s uses the plugin %s, and only pgoutput is supported; choose another slot.name", name, slot.Plugin)
	}
}

// reviewReading reports whether the table can be copied, if it has to be.
func (s *session) reviewReading(r *review, t *table) (bool, error) {
	if copied, err := s.settings.Snapshot.Copies(t.String()); !copied {
		return err == nil, err
	}
	role, before := s.server.Role, len(r.omissions)
	if !t.SchemaUsable {
		r.omit("database.user", "role %s may not use the schema of table %s; run: GRANT USAGE ON SCHEMA %s TO %[1]s;",
			role, t, quoteName(t.Schema))
	}
	if !t.Readable {
		r.omit("database.user", "role %s may not read table %s; run: GRANT SELECT ON %s TO %[1]s;", role, t, t.SQL)
	}
	if t.RowSecurity {
		r.omit("database.user", "row-level security would hide rows of table %s from the snapshot; run: ALTER ROLE %s BYPASSRLS;", t, role)
	}
	return len(r.omissions) == before, nil
}
