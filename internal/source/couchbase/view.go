package couchbase

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

var errCutShort = errors.New("the stream ended early")

// view gathers a collection's documents in one vBucket. It has to hold them until the stream ends, since a later snapshot
// may replace or remove any.
type view struct {
	stream
	// end is the seqno that it is read up to, and fence one that no change which it may show is beyond.
	end, fence uint64
	// keys picks the documents by their legible keys, unless it is nil.
	keys      map[string]bool
	documents map[string]event
	ended     chan bool
}

func newView(vbucket int, end uint64, keys map[string]bool) *view {
	return &view{stream: stream{vbucket: uint16(vbucket)}, end: end, keys: keys, documents: map[string]event{}, ended: make(chan bool, 1)}
}

// take runs on the library's goroutines.
func (v *view) take(next event) {
	switch {
	case next.kind == streamEnded:
		select {
		case v.ended <- next.complete:
		default:
		}
	case next.kind == removed:
		delete(v.documents, string(next.Key))
	case next.kind == mutated && (v.keys == nil || v.keys[string(legible(next.Key))]):
		v.documents[string(next.Key)] = next
	}
}

// fill reads the views at once, and returns when no failover can take back what they show.
func (s scan) fill(ctx context.Context, collection uint32, views []*view) error {
	var filter *gocbcore.OpenStreamFilterOptions
	if s.cluster.dcp.HasCollectionsSupport() {
		filter = &gocbcore.OpenStreamFilterOptions{CollectionIDs: []uint32{collection}}
	}
	var events atomic.Int64
	err := s.eachView(ctx, views, func(ctx context.Context, v *view) error {
		v.receive = func(next event) {
			events.Add(1)
			v.take(next)
		}
		if err := s.request(ctx, &v.stream, mark{}, v.end, filter); err != nil {
			return err
		}
		return v.awaitEnd(ctx, &events)
	})
	if err != nil {
		return err
	}
	fences, err := s.seqnosOf(ctx, collection)
	ephemeral := false
	if err == nil && s.pollInterval > 0 {
		ephemeral, err = s.isEphemeral(ctx)
	}
	if err != nil {
		return err
	}
	return s.eachView(ctx, views, func(ctx context.Context, v *view) error {
		v.fence = fences[v.vbucket]
		return s.awaitSafe(ctx, v, ephemeral)
	})
}

// eachView passes over those of vBuckets in which the collection has never had anything.
func (s scan) eachView(ctx context.Context, views []*view, work func(context.Context, *view) error) error {
	group, ctx := fault.NewGroup(ctx)
	for _, v := range views {
		if v.end == 0 {
			continue
		}
		group.Go(func() error {
			if err := work(ctx, v); err != nil {
				return s.explain(fmt.Sprintf("stream vBucket %d", v.vbucket), err)
			}
			return nil
		})
	}
	return group.Wait()
}

// awaitEnd gives up once no stream has had an event for some time.
func (v *view) awaitEnd(ctx context.Context, events *atomic.Int64) error {
	for before := int64(-1); before != events.Load(); {
		before = events.Load()
		select {
		case complete := <-v.ended:
			if !complete {
				return errCutShort
			}
			return nil
		case <-time.After(3 * patience): // A node reads only so many vBuckets from disk at once.
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errNoAnswer
}

func (s scan) awaitSafe(ctx context.Context, v *view, ephemeral bool) error {
	if s.pollInterval == 0 {
		return nil
	}
	branch := &stream{vbucket: v.vbucket, uuid: v.uuid}
	for {
		if err := s.observe(ctx, branch, ephemeral); err != nil || branch.safe.Load() >= v.fence {
			return err
		}
		if branch.over.Load() {
			return errCutShort
		}
		if err := source.Sleep(ctx, s.pollInterval); err != nil {
			return err
		}
	}
}
