// Package mysql reads changes from the binary log of MySQL and MariaDB.
//
// Nothing is lost or repeated, for these reasons.
//
// A copy and the stream meet at a cut: a place in the log, with a read view that sees exactly the transactions before
// it. Where anything was delivered earlier, as by a snapshot that was interrupted, the stream first runs up to the cut.
// So a row that was copied once and has been deleted since is deleted downstream too.
//
// A first snapshot that has passed the end of a range does not start again. The stream starts at its cut, and the rest is
// left to a backfill, as is a table that joins later: see debts.go, and scan.go for how a backfill's pieces are read.
//
// Only what committed is delivered. The log also holds rows that a ROLLBACK or a ROLLBACK TO undid, and XA transactions
// whose outcome comes later, so a transaction is read to its end before any of it is decoded. One that is too large to
// hold is then read a second time. The first phase of an XA transaction is delivered at its XA COMMIT, and is looked for
// in the earlier log if this run has not seen it: see xa.go.
//
// A position lies between transactions, and a GTID joins it only once its transaction is delivered. What was delivered
// of an unfinished one is counted in rows of each table, which holds on any server and under any include list.
//
// A file and an offset are used only on the server that they came from, and only if the file is the one that was read
// then. Any other server must have every GTID that was delivered, and have purged no other. Reading never jumps ahead.
//
// Rows are decoded with the structure of their own time. That follows the DDL in the log, is stored in one commit with
// the position, and is checked against each table map. Where it is missing, today's is taken only if that is provably
// the same: see recovery.go.
//
// What the log does not show row by row is never passed over. The connector stops before it, or copies the table again
// if snapshot.mode allows. The tables that are due for a copy are stored with their structure, so no crash forgets one.
package mysql

import (
	"context"
	"log/slog"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// Source is a source.Source for one server.
type Source struct {
	*source.Notices
	*source.Guest
	snapshot.Meter
	settings Settings
	log      *slog.Logger

	// snapshotTaken keeps snapshot.mode=always from starting another snapshot after each outage.
	snapshotTaken bool
	// sawStatements is set once a statement beside the captured tables has been warned of.
	sawStatements bool
	// goal is where the log of the server goalServer ended at the start, if reading stops there.
	goal       binlog.Position
	goalServer string

	// closings remembers when some files of the log, each known by its end, were closed.
	closings map[binlog.Position]time.Time

	lookout lookout
	// peeking is set for a source that reads the log beside the one that owns the position.
	peeking bool
}

// New returns a source. It connects when it is used.
func New(settings Settings, log *slog.Logger) *Source {
	return &Source{
		Notices: source.NewNotices(log), Guest: source.NewGuest(), settings: settings, log: log,
		closings: map[binlog.Position]time.Time{},
	}
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, after change.Checkpoint, out source.Output) error {
	checkpoint, attachment := after.Split()
	at, err := parsePosition(checkpoint)
	if err != nil {
		return err
	}
	s.Acknowledge(checkpoint)
	if !at.stored() && s.settings.Snapshot.Resumable() {
		at.copied = &milestone{}
	}
	for {
		err := s.withSession(ctx, func(s *session) error {
			s.out, s.at = out, at
			return s.run(ctx, attachment)
		})
		if err == nil {
			s.goal, s.goalServer = binlog.Position{}, "" // To be asked again is to catch up again.
		}
		if fault.ClassOf(err) != fault.HistoryLost || s.settings.Snapshot.Mode != snapshot.WhenNeeded {
			return s.withRemedy(err)
		}
		s.NoteEvent("the tables are copied afresh across a gap, as snapshot.mode=when_needed asks: " + err.Error())
		at, attachment = position{}, ""
	}
}
