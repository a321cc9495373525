package mysql

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// Copy implements source.Copier. No position remembers the request: whoever made it makes it again after a crash.
func (s *Source) Copy(ctx context.Context, after change.Checkpoint, request source.CopyRequest, out source.Output) error {
	checkpoint, attachment := after.Split()
	s.Acknowledge(checkpoint)
	err := s.withSession(ctx, func(s *session) (err error) {
		if s.out = out; request.Resync {
			return s.resync(ctx)
		}
		if s.at, err = parsePosition(checkpoint); err != nil {
			return err
		}
		if err := s.start(ctx, attachment); err != nil {
			return err
		}
		return s.copyOnRequest(ctx, request.Queries)
	})
	return blame(s.withRemedy(err))
}

func (s *session) resync(ctx context.Context) error {
	s.asked.Resync, s.at.snapshotDue = true, true
	if err := s.review(ctx); err != nil {
		return err
	}
	return s.copyTables(ctx)
}

func (s *session) copyOnRequest(ctx context.Context, queries map[string]string) error {
	present, err := s.listCaptured(ctx)
	if err != nil {
		return err
	}
	for table := range queries {
		if !slices.ContainsFunc(present, func(name catalog.Name) bool { return name.String() == table }) {
			return refuse("no captured table has the name %s", table)
		}
	}
	if err := s.copyAllDue(ctx); err != nil {
		return err
	}
	s.asked.Queries = queries
	if err := s.copyTables(ctx); err != nil {
		return err
	}
	s.asked.Queries = nil
	return s.copyAllDue(ctx)
}

func (s *session) isRequested(name catalog.Name) bool {
	_, listed := s.asked.Queries[name.String()]
	return listed || s.asked.Resync
}

// copies is that of the source, but for a table that was asked for, whatever snapshot.mode says.
func (s *session) copies(name catalog.Name) (bool, error) {
	if s.isRequested(name) {
		return s.captures(name)
	}
	return s.Source.copies(name)
}
