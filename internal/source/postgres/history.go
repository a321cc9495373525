package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/postgres/pgoutput"
)

// history says which log a position is in. An LSN alone does not: a promoted standby and a restored backup both write
// new records at LSNs that the old server had used, under the same system identifier.
type history struct {
	// Run tells one start of one server from every other. While it lasts, the log only grows.
	Run      int64 `json:"rowtide_run,omitempty"`
	Timeline int32 `json:"rowtide_timeline,omitempty"`
	// LastEnd and LastTime are those of the last commit that was read. With no time, LastEnd is where reading began.
	LastEnd  uint64 `json:"rowtide_last_lsn,omitempty"`
	LastTime int64  `json:"rowtide_last_usec,omitempty"`
}

// begin notes where a stream starts, if no commit is known. A partial transaction is then Debezium's, and of no use here.
func (h *history) begin(at position) {
	if h.LastEnd == 0 && at.partial.xid == 0 {
		h.LastEnd = uint64(at.commit)
	}
}

const restored = "so the database was restored or failed over to an earlier state"

// continuity is how a server's log stands to the stored position.
type continuity struct {
	identity pglogrepl.IdentifySystemResult
	// commit is the position's, or an earlier one if that has strayed into a part of the log that is gone, but held nothing.
	commit LSN
	// gap says why the slot and the publication cannot deliver everything after it, or is "".
	gap string
}

func (s *session) findContinuity(ctx context.Context, sender *pgconn.PgConn, slot *slot, tables survey) (found continuity, err error) {
	found.commit = s.at.commit
	if found.identity, err = pglogrepl.IdentifySystem(ctx, sender); err != nil || !s.at.stored() {
		return found, err
	}
	found.commit, found.gap, err = s.findGap(ctx, sender, slot, found.identity)
	found.gap = cmp.Or(found.gap, s.findUnpublished(tables))
	return found, err
}

// requireContinuity is for those who only look at a position, and so cannot carry on across a gap.
func (s *session) requireContinuity(ctx context.Context, sender *pgconn.PgConn, slot *slot, tables survey) (err error) {
	if s.known, err = s.at.tables.versions(); err != nil {
		return err
	}
	found, err := s.findContinuity(ctx, sender, slot, tables)
	if err == nil && found.gap != "" {
		return s.historyLost("%s", found.gap)
	}
	return err
}

// findGap returns the commit from which the slot delivers everything after the stored position, or else why it cannot.
func (s *session) findGap(
	ctx context.Context, sender *pgconn.PgConn, slot *slot, identity pglogrepl.IdentifySystemResult,
) (commit LSN, gap string, err error) {
	at, known := s.at, s.at.history
	if gap := s.slotGap(slot, identity); gap != "" {
		return 0, gap, nil
	}
	if s.server.Standby && (at.reach() > identity.XLogPos || known.Timeline > identity.Timeline) {
		return 0, "", fault.Transient.Errorf("this standby has replayed the log up to %s, and has yet to reach the stored position %s",
			identity.XLogPos, at.reach())
	}
	elsewhere := known.Run != 0 && known.Run != s.server.Run
	if elsewhere && known.Timeline != identity.Timeline {
		if at.commit, gap, err = s.crossTimelines(ctx, sender, slot, identity.Timeline); gap != "" || err != nil {
			return 0, gap, err
		}
	}
	if at.reach() > identity.XLogPos {
		return 0, fmt.Sprintf("the stored position %s is past the end of the log at %s, %s", s.at.reach(), identity.XLogPos, restored), nil
	}
	if elsewhere && known.LastEnd != 0 && slot.Confirmed < at.commit {
		gap, err = s.compareLastCommit(ctx, slot, at.commit)
	}
	return at.commit, gap, err
}

// slotGap says why the slot is not one that has been following the stored position, or returns "".
func (s *session) slotGap(slot *slot, identity pglogrepl.IdentifySystemResult) string {
	switch name, from := s.settings.Slot.Name, s.at.reach(); {
	case s.at.system != "" && s.at.system != identity.SystemID:
		return fmt.Sprintf("the stored position %s belongs to the PostgreSQL cluster %s, but this one is %s", from, s.at.system, identity.SystemID)
	case slot == nil:
		return fmt.Sprintf("replication slot %s is missing, so the changes from %s to %s are lost", name, from, identity.XLogPos)
	case slot.Invalidated:
		return fmt.Sprintf("replication slot %s was invalidated (see max_slot_wal_keep_size), so the changes from %s to %s are lost",
			name, from, identity.XLogPos)
	case slot.Confirmed > from && !s.settings.Slot.Trust:
		return fmt.Sprintf("replication slot %s is ahead of the stored position, because somebody recreated or advanced it, "+
			"so the changes from %s to %s are lost", name, from, slot.Confirmed)
	default:
		return ""
	}
}

// crossTimelines requires that all that was delivered lies before the point at which the server left the position's timeline.
// It returns the position's commit, or that point if it is earlier.
func (s *session) crossTimelines(ctx context.Context, sender *pgconn.PgConn, slot *slot, current int32) (commit LSN, gap string, err error) {
	known := s.at.history
	var fork LSN
	if current > known.Timeline {
		file, err := pglogrepl.TimelineHistory(ctx, sender, current)
		if err != nil {
			return 0, "", fmt.Errorf("reading the history of timeline %d: %w", current, err)
		}
		fork = findFork(string(file.Content), known.Timeline)
	}
	switch {
	case fork == 0:
		return 0, fmt.Sprintf("the stored position %s is on timeline %d, from which this server's timeline %d does not descend, %s",
			s.at.reach(), known.Timeline, current, restored), nil
	case s.at.reach() <= fork:
		return s.at.commit, "", nil
	case known.LastEnd != 0 && max(LSN(known.LastEnd), slot.Confirmed) <= fork && s.at.partial.xid == 0:
		return fork, "", nil
	default:
		return 0, fmt.Sprintf("changes up to %s were delivered, but this server left their timeline at %s, %s (see synchronized_standby_slots)",
			s.at.reach(), fork, restored), nil
	}
}

// findFork returns where a timeline ended, or zero. A history file has a line for each ancestor: its number, its end, and why.
func findFork(file string, timeline int32) LSN {
	for line := range strings.Lines(file) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == fmt.Sprint(timeline) {
			fork, _ := pglogrepl.ParseLSN(fields[1])
			return fork
		}
	}
	return 0
}

// compareLastCommit decodes the log between the slot and a commit, and requires it to end in the one that was read last.
// Copying a server's files back starts no new timeline, but it takes the slot back too.
func (s *session) compareLastCommit(ctx context.Context, slot *slot, commit LSN) (gap string, err error) {
	var data []byte
	err = s.conn.QueryRow(ctx, `
		SELECT data FROM `+s.peekCall(commit)+`
		WHERE get_byte(data, 0) = ascii('C') AND lsn <= $1::text::pg_lsn ORDER BY lsn DESC LIMIT 1`, commit.String()).Scan(&data)
	var last pgoutput.Message
	if err == nil {
		err = last.Parse(data)
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return "", fmt.Errorf("checking that the log is the one that was read: %w", err)
	}

	known := s.at.history
	same := last.LSN <= LSN(known.LastEnd)
	if known.LastTime != 0 && LSN(known.LastEnd) > slot.Confirmed {
		same = last.LSN == LSN(known.LastEnd) && last.Time == known.LastTime
	}
	if same {
		return "", nil
	}
	return fmt.Sprintf("the log from %s to the stored position %s is not the one that was read, %s", slot.Confirmed, commit, restored), nil
}

// requireResumed checks that a transaction is the one of which a part was delivered, if any was.
func (s *session) requireResumed(begin *pgoutput.Message) error {
	if s.at.partial.xid == 0 || s.at.history.LastEnd == 0 || s.at.partial.xid == begin.XID && s.at.time == begin.Time {
		return nil
	}
	return s.historyLost("a part of transaction %d was delivered, which the log no longer has after %s, %s", s.at.partial.xid, s.at.commit, restored)
}

// requireSameTimeline ends a session on a standby that has moved to another timeline, so that the next one records it.
func (s *session) requireSameTimeline(ctx context.Context) error {
	if !s.server.Standby {
		return nil
	}
	var moved bool
	err := s.conn.QueryRow(ctx, "SELECT NOT pg_is_in_recovery() OR timeline_id > $1 FROM pg_control_checkpoint()", s.at.history.Timeline).Scan(&moved)
	if moved {
		return fault.Transient.Errorf("the standby was promoted, or follows a new primary")
	}
	return err
}
