// Package mongodb reads changes from the change streams of MongoDB's replica sets and sharded clusters.
//
// Nothing is lost, for these reasons.
//
// A position is a resume token, which tells apart even the events of one transaction. It is taken before a copy, and the
// copy reads only what a majority holds, at or after that token. So whatever the copy misses is in the stream. The copy
// may also see changes that the stream then repeats; the last event of each document still says how it ends up.
//
// The stream never skips what happened during a copy, even one that was interrupted. So a document that was copied once
// and has been deleted since is deleted downstream too.
//
// A first snapshot stores how far it has got, and keeps its token. After a stop, or once it has held the stream back for
// too long, what is left is owed to a backfill, or else is copied from there on.
//
// A collection can gain documents with no event for them: by being renamed, or by joining the captured ones. It is then
// due for a copy or owed to a backfill, and either is part of the position, so no crash forgets it.
//
// A token is used only on the cluster that it came from, and only while the oplog reaches back to it. Reading never
// jumps ahead.
package mongodb

import (
	"context"
	"log/slog"
	"math"
	"sync/atomic"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// Source is a source.Source for one replica set or sharded cluster.
type Source struct {
	*source.Notices
	*source.Guest
	snapshot.Meter
	settings Settings
	log      *slog.Logger

	// snapshotTaken keeps snapshot.mode=always from starting another snapshot after each outage.
	snapshotTaken bool
	// goal is the cluster's time at the start, if reading stops there.
	goal clusterTime
	// unfound is the last token that the server did not find, although it was the cluster's own.
	unfound token
	// fence is the latest cluster time that a scan waits for the stream to pass.
	fence atomic.Uint64
}

// New returns a source. It connects when it is used.
func New(settings Settings, log *slog.Logger) *Source {
	return &Source{Notices: source.NewNotices(log), Guest: source.NewGuest(), settings: settings, log: log}
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, after change.Checkpoint, out source.Output) error {
	at, err := parsePosition(after)
	if err != nil {
		return err
	}
	if after == nil {
		at.progress = &progress{}
	}
	for {
		err := s.withServer(ctx, func(server *server) error {
			session := newSession(s, server, at, out)
			defer func() { at = session.at }()
			return session.run(ctx)
		})
		if err == nil {
			s.goal = 0
		}
		if fault.ClassOf(err) != fault.HistoryLost || s.settings.snapshot.Mode != snapshot.WhenNeeded {
			return withRemedy(err)
		}
		s.NoteEvent("the collections are copied afresh across a gap, as snapshot.mode=when_needed asks: " + err.Error())
		at, s.goal, s.settings.startTime = position{mirrored: at.mirrored}, 0, 0
	}
}

// Copy implements source.Copier.
func (s *Source) Copy(ctx context.Context, after change.Checkpoint, request source.CopyRequest, out source.Output) error {
	at, err := parsePosition(after)
	if err != nil {
		return err
	}
	if request.Resync {
		at, s.goal, s.settings.startTime = position{mirrored: at.mirrored}, 0, 0
	}
	return withRemedy(s.withServer(ctx, func(server *server) error {
		session := newSession(s, server, at, out)
		session.request = &request
		if err := session.prepare(ctx); err != nil {
			return err
		}
		if request.Resync {
			return session.resync(ctx)
		}
		return session.copyRequested(ctx)
	}))
}

// Peek implements source.Peeker.
func (s *Source) Peek(ctx context.Context, after change.Checkpoint, out source.Output) error {
	if at, err := parsePosition(after); err == nil && at.needsCopy() {
		return fault.Operator.Errorf("a snapshot has yet to finish; let the pipeline run until it has")
	}
	settings := s.settings
	settings.snapshot.Mode, settings.UntilCaughtUp, settings.startTime = snapshot.NoData, false, 0
	peeker := New(settings, slog.New(slog.DiscardHandler))
	peeker.fence.Store(math.MaxUint64) // Any scan may be waiting for it.
	return peeker.Read(ctx, after, out)
}
