package couchbase

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// observeTimeout is short, since a round of polling waits for its slowest node.
const observeTimeout = 2 * time.Second

// want has the next round of polling ask about a seqno. Whatever is queued without it waits for a round of its own.
func (s *stream) want(seqno uint64) {
	for known := s.wanted.Load(); known < seqno && !s.wanted.CompareAndSwap(known, seqno); {
		known = s.wanted.Load()
	}
}

// isSafe waits until every copy of a vBucket holds a seqno. It is false if the stream ends first.
func (s *session) isSafe(ctx context.Context, st *stream, seqno uint64) (bool, error) {
	if s.pollInterval == 0 || seqno <= st.safe.Load() {
		return true, nil
	}
	defer s.notices.WarnIfSlow(fmt.Sprintf("changes are held until every copy of vBucket %d has them on disk; check its nodes, "+
		"and for an ephemeral bucket grant the role Data Monitor or set %s=0", st.vbucket, pollingProperty))()
	for seqno > st.safe.Load() {
		if st.over.Load() {
			return false, nil
		}
		st.want(seqno)
		source.Signal(s.pollWanted)
		if err := s.wait(ctx, s.polled); err != nil {
			return false, err
		}
	}
	return true, nil
}

// poll raises what is safe in each stream, whenever the session is waiting for that.
func (s *session) poll(ctx context.Context) error {
	ephemeral, err := s.isEphemeral(ctx)
	if err != nil {
		return err
	}
	for {
		select {
		case <-s.pollWanted:
		case <-ctx.Done():
			return nil
		}
		round, roundCtx := fault.NewGroup(ctx)
		for i := range s.streams {
			if st := s.streams[i].Load(); st != nil && !st.over.Load() && st.wanted.Load() > st.safe.Load() {
				round.Go(func() error { return s.observe(roundCtx, st, ephemeral) })
			}
		}
		if err := round.Wait(); err != nil {
			return err
		}
		source.Signal(s.polled)
		if err := source.Sleep(ctx, s.pollInterval); err != nil {
			return err
		}
	}
}

// isEphemeral reports whether the bucket is known to have no disk. A server may forbid the question, or not understand it.
func (s *session) isEphemeral(ctx context.Context) (bool, error) {
	const action = "ask for the bucket's type"
	result, err := await(ctx, patience, func(done func(*gocbcore.StatsResult, error)) (gocbcore.PendingOp, error) {
		return s.cluster.data.Stats(gocbcore.StatsOptions{Key: "config"}, done)
	})
	if err != nil {
		return false, s.explain(action, err)
	}
	final := []memd.StatusCode{memd.StatusAccessError, memd.StatusKeyNotFound, memd.StatusNotSupported, memd.StatusUnknownCommand}
	refused, failure := false, errNoAnswer
	for _, node := range result.Servers {
		if failure = node.Error; failure == nil {
			return node.Stats["ep_bucket_type"] == "ephemeral", nil
		}
		refused = refused || denied(failure) || slices.Contains(final, statusOf(failure))
	}
	if refused {
		return false, nil
	}
	return false, s.explain(action, failure)
}

// observe asks each copy of a vBucket how much it holds of the stream's branch. No answer leaves the changes waiting.
func (s *session) observe(ctx context.Context, st *stream, ephemeral bool) error {
	layout, err := s.cluster.data.ConfigSnapshot()
	if err != nil {
		return s.explain("read the bucket's layout", err)
	}
	replicas, _ := layout.NumReplicas() // A bucket with vBuckets always says.
	safe := uint64(math.MaxUint64)
	for replica := range replicas + 1 {
		if server, _ := layout.VbucketToServer(st.vbucket, uint32(replica)); server < 0 && replica > 0 {
			continue
		}
		held, err := await(ctx, observeTimeout, func(done func(*gocbcore.ObserveVbResult, error)) (gocbcore.PendingOp, error) {
			return s.cluster.data.ObserveVb(gocbcore.ObserveVbOptions{VbID: st.vbucket, VbUUID: gocbcore.VbUUID(st.uuid), ReplicaIdx: replica}, done)
		})
		switch onOtherBranch := errors.Is(err, gocbcore.ErrDocumentNotFound) || err == nil && uint64(held.VbUUID) != st.uuid; {
		case denied(err):
			return s.explain("ask what is on disk", err)
		case onOtherBranch && replica == 0:
			s.end(st)
			return nil
		case onOtherBranch, err != nil:
			return nil
		case ephemeral:
			safe = min(safe, uint64(held.CurrentSeqNo))
		default:
			safe = min(safe, uint64(held.PersistSeqNo))
		}
	}
	st.safe.Store(max(st.safe.Load(), safe))
	return nil
}

// end gives up a stream whose branch is no longer the newest. The server's own word of that may be stuck behind the
// very changes that are waiting. If the request fails, the stream has ended anyway.
func (s *session) end(st *stream) {
	if !st.over.Swap(true) {
		_, _ = s.cluster.dcp.CloseStream(st.vbucket, gocbcore.CloseStreamOptions{}, func(error) {})
	}
}
