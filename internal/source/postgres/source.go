// Package postgres reads changes from PostgreSQL through the pgoutput plugin.
//
// Nothing is lost or repeated, for three reasons.
//
// A snapshot and the stream meet at one point. Creating a slot exports a snapshot that sees exactly the
// transactions that commit before the slot's start, and every reader imports it. The publication is made first,
// because pgoutput reads it as of each change.
//
// A position names a change, not just a place in the log. Transactions arrive in commit order, but their rows'
// LSNs overlap, and COPY gives many rows the same one. So a position is the end of the last whole transaction,
// plus how far the next one got: see position.
//
// The slot never passes the stored position. Only Acknowledge moves it, also when the log advances with nothing to
// deliver. A slot that is found ahead was therefore moved or recreated by somebody else, and changes are missing.
//
// A backlog of small transactions is first read through SQL, which is faster: see catchup.go.
//
// A snapshot that is cut short is not taken again. The stream starts at its cut, so a row that was copied and has been
// deleted since is deleted downstream too, and the rest is left to a backfill: see remainder, and scan for what that reads.
//
// A copy that is due when the slot already exists, such as that of a table with no key, comes from a temporary slot. The
// stream is first delivered up to that slot's start.
package postgres

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// Source is a source.Source for one database.
type Source struct {
	*source.Notices
	settings Settings
	log      *slog.Logger
	// ownMark tells its connections from those of the connector's other runs.
	ownMark int64

	// stored is the position that the sink last committed, and progress is signalled when it changes.
	stored   atomic.Pointer[position]
	progress chan struct{}
	// snapshotBegun keeps snapshot.mode=always from starting another snapshot after each outage.
	snapshotBegun atomic.Bool
	meter         snapshot.Meter
	// goal is where the log ended at the start, if reading stops there.
	goal LSN
	// stretches bounds what is read through SQL, and senderOnly is set once that has failed.
	stretches  stretchLimits
	senderOnly bool
	// streamed and fences are what scans need of the stream.
	streamed streamed
	fences   *fences
	// serverRun is that of the server being read, which every further connection must reach too. It is zero between sessions.
	serverRun atomic.Int64
}

// New returns a source. It connects when it is used.
func New(settings Settings, log *slog.Logger) *Source {
	return &Source{
		Notices: source.NewNotices(log), settings: settings, log: log, progress: make(chan struct{}, 1),
		fences: &fences{raised: make(chan struct{}, 1)}, ownMark: rand.Int64(), stretches: usualStretches,
	}
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, after change.Checkpoint, out source.Output) error {
	return s.follow(ctx, after, nil, out)
}

// Copy implements source.Copier.
func (s *Source) Copy(ctx context.Context, after change.Checkpoint, request source.CopyRequest, out source.Output) error {
	return s.follow(ctx, after, &request, out)
}

// follow runs one session after another, for as long as each asks for the next.
func (s *Source) follow(ctx context.Context, after change.Checkpoint, request *source.CopyRequest, out source.Output) error {
	at, err := parsePosition(after)
	if err != nil {
		return err
	}
	s.goal = 0
	s.fences.furthest.Store(0) // This log may be a shorter one than the last.
	s.stored.Store(new(at))
	for {
		session, err := s.connect(ctx)
		if err != nil {
			return s.classify(err)
		}
		session.out, session.at, session.request = out, at, request
		err = session.run(ctx)
		session.close()
		if !errors.Is(err, errTablesChanged) && !errors.Is(err, errReviewDue) && !errors.Is(err, snapshot.ErrBudgetSpent) {
			return s.classify(err)
		}
		at = session.at
	}
}

// Acknowledge implements source.Source.
func (s *Source) Acknowledge(checkpoint change.Checkpoint) {
	at, err := parsePosition(checkpoint)
	if err != nil {
		return // Read wrote it, so this cannot happen; and holding the slot back is always safe.
	}
	if at.amidSnapshot() {
		s.snapshotBegun.Store(true)
	}
	s.stored.Store(&at)
	source.Signal(s.progress)
}

// Progress says how far the running snapshot has got. It is safe for concurrent use.
func (s *Source) Progress() source.Progress { return s.meter.Progress() }
