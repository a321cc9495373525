// Package couchbase reads a bucket over DCP, the protocol by which Couchbase's nodes follow each other.
//
// A vBucket's stream holds the latest version of each document, so one that is read from seqno 0 is both a copy and
// the changes that follow it. A checkpoint has the mark of every vBucket just after the last change of its batch.
//
// A failover may take back changes. So each is held until every copy of its vBucket has it on disk, on the branch of
// history that the stream follows, and what is still held when a stream ends is dropped and asked for again. If the
// server takes back something that was delivered all the same, nothing says which keys that concerned. Every
// collection is then emptied and read again, with a checkpoint at 0 in the same batch as the emptying. A resync
// does the same.
package couchbase

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// Source is a source.Source for one bucket.
type Source struct {
	*source.Notices
	*source.Guest
	settings Settings
	progress atomic.Pointer[source.Progress]
	// nodes holds the addresses that the last session knew of, since the seeds may be what has failed.
	nodes atomic.Pointer[[]string]
}

// New returns a source. It connects to nothing.
func New(settings Settings, log *slog.Logger) *Source {
	s := &Source{Notices: source.NewNotices(log), Guest: source.NewGuest(), settings: settings}
	s.progress.Store(&source.Progress{})
	s.nodes.Store(new([]string))
	return s
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, after change.Checkpoint, out source.Output) error {
	reading := s.newSession(s.settings)
	reading.inParts = after == nil && (s.settings.Whole == nil || !s.settings.Whole())
	return s.read(ctx, reading, s.heeded(after), out)
}

// Copy implements source.Copier. A copy has no one cut: it is complete once every vBucket has passed its seqno of the start.
func (s *Source) Copy(ctx context.Context, after change.Checkpoint, request source.CopyRequest, out source.Output) error {
	for table, query := range request.Queries {
		if query != "" {
			return noFilter(table)
		}
	}
	copying := s.newSession(s.settings)
	copying.UntilCaughtUp, copying.asked = true, request
	return s.read(ctx, copying, s.heeded(after), out)
}

// Peek implements source.Peeker.
func (s *Source) Peek(ctx context.Context, after change.Checkpoint, out source.Output) error {
	settings := s.settings
	settings.Delivery, settings.start, settings.restartsAtGap = source.Delivery{}, start{now: after == nil}, false
	peeker := New(settings, slog.New(slog.DiscardHandler))
	peeking := peeker.newSession(settings)
	peeking.peeks = true
	return peeker.read(ctx, peeking, after, out)
}

// heeded returns nil for a checkpoint that the config says to ignore: any from before this Source had one stored.
func (s *Source) heeded(stored change.Checkpoint) change.Checkpoint {
	if s.settings.start.ignoresStored && s.Stored() == nil {
		return nil
	}
	return stored
}

func (s *Source) read(ctx context.Context, reading *session, after change.Checkpoint, out source.Output) error {
	stored, err := parsePosition(after)
	if err != nil {
		return err
	}
	reading.cluster, err = connect(ctx, &s.settings, *s.nodes.Load())
	if refused, _ := errors.AsType[refusal](err); refused.Property == BucketProperty && after != nil {
		return fault.Transient.Errorf("%w", err) // A node that is starting says the same.
	}
	if err != nil {
		return err
	}
	defer reading.cluster.close()
	defer func() { s.nodes.Store(new(reading.cluster.nodes())) }()
	reading.out = out
	return reading.run(ctx, stored)
}

func (s *Source) newSession(settings Settings) *session {
	return &session{Settings: &settings, notices: s.Notices, progress: &s.progress}
}

// inspect connects, and reads the catalog. The caller closes the cluster unless there is an error.
func (s *Source) inspect(ctx context.Context) (_ *session, err error) {
	looking := s.newSession(s.settings)
	if looking.cluster, err = connect(ctx, &s.settings, *s.nodes.Load()); err != nil {
		return nil, err
	}
	if looking.catalog, err = looking.readCatalog(ctx); err != nil {
		looking.cluster.close()
		return nil, s.settings.explain("list the collections", err)
	}
	return looking, nil
}

// Progress says how far a copy has got.
func (s *Source) Progress() source.Progress { return *s.progress.Load() }
