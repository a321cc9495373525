package couchbase

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/handler"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	// A survey is hurried while the session may be waiting for its outcome.
	hurriedSurveyInterval = 250 * time.Millisecond
	surveyInterval        = 3 * time.Second
)

var errSelectionChanged = fault.Transient.Errorf("a selected scope or collection has been created or dropped")

// keepSurveying finds out what streams do not tell: that a node has gone silent, that the filter needs other ids, and
// how far a vBucket has got in collections that the filter leaves out. Without the last, the mark of a quiet
// collection would fall behind the purging of tombstones.
func (s *session) keepSurveying(ctx context.Context) error {
	for answered := time.Now(); ; {
		interval := surveyInterval
		if s.hurried.Load() {
			interval = hurriedSurveyInterval
		}
		if err := source.Sleep(ctx, interval); err != nil {
			return err
		}
		switch err := s.survey(ctx); {
		case err == nil:
			if answered = time.Now(); s.idle { // There is no stream to take the answers.
				source.Pulse(ctx)
			}
		case errors.Is(err, errSelectionChanged):
			return err
		case time.Since(answered) > patience:
			return s.explain("ask how far the vBuckets have got", err)
		}
	}
}

func (s *session) survey(ctx context.Context) error {
	// The answers are about these streams' history, and not that of any that is opened meanwhile.
	streams := make([]*stream, len(s.streams))
	for i := range streams {
		streams[i] = s.streams[i].Load()
	}
	highs, err := s.cluster.highSeqnos(ctx, nil)
	if err != nil {
		return err
	}
	selected, manifest := highs, uint64(math.MaxUint64)
	if s.filter != nil {
		if selected, manifest, err = s.selectedSeqnos(ctx); err != nil {
			return err
		}
	}
	for i, st := range streams {
		if st != nil {
			st.want(highs[i])
			s.inbox.add(event{kind: surveyed, stream: st, bound: selected[i], manifest: manifest, Document: handler.Document{Seqno: highs[i]}})
		}
	}
	return nil
}

// selectedSeqnos returns the latest seqno of any selected collection in each vBucket, and the manifest that listed them.
func (s *session) selectedSeqnos(ctx context.Context) (latest []uint64, manifest uint64, err error) {
	now, err := s.readCatalog(ctx)
	if err != nil {
		return nil, 0, err
	}
	if now.fingerprint != s.fingerprint {
		return nil, 0, errSelectionChanged
	}
	latest = make([]uint64, s.cluster.vbuckets)
	for id := range now.tables {
		highs, err := s.cluster.highSeqnos(ctx, &gocbcore.GetVbucketSeqnoFilterOptions{CollectionID: id})
		if err != nil {
			return nil, 0, err
		}
		for i, high := range highs {
			latest[i] = max(latest[i], high)
		}
	}
	return latest, now.manifest, nil
}
