package couchbase

import (
	"context"
	"errors"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// Check implements source.Source.
func (s *Source) Check(ctx context.Context) (fault.Problems, error) {
	err := s.rehearse(ctx)
	if refused, found := errors.AsType[refusal](err); found {
		return fault.Problems{fault.Problem(refused)}, nil
	}
	return nil, err
}

func (s *Source) rehearse(ctx context.Context) error {
	looking, err := s.inspect(ctx)
	if err != nil {
		return err
	}
	defer looking.cluster.close()
	if len(looking.missing) > 0 {
		return s.settings.absence(looking.missing)
	}
	// A role may be limited to some collections, which only a stream shows.
	if err := looking.probe(ctx, 0, mark{}, looking.filter); err != nil {
		return s.settings.explain("stream the selected collections", err)
	}
	return nil
}

// CheckPosition fails if the streams do not go on from a checkpoint, and the connector would stop for that.
func (s *Source) CheckPosition(ctx context.Context, checkpoint change.Checkpoint) error {
	stored, err := parsePosition(s.heeded(checkpoint))
	if err != nil {
		return err
	}
	looking, err := s.inspect(ctx)
	if err != nil {
		return err
	}
	defer looking.cluster.close()
	looking.batch = change.NewBatch()
	return looking.begin(ctx, stored)
}
