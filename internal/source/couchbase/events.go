package couchbase

import (
	"context"

	"github.com/rowtide/rowtide/internal/source"
)

func (s *session) handle(ctx context.Context, next *event) error {
	st := next.stream
	switch {
	case next.kind == streamEnded:
		s.reopen(ctx, st)
	case st.abandoned:
	case next.kind == streamOpened:
		s.adopt(st)
	case next.kind == snapshotBegan:
		s.beginSnapshot(st, next.bound, next.Seqno)
	case next.kind == surveyed:
		source.Pulse(ctx) // A survey queues behind any event that waits to be persisted.
		return s.heedSurvey(ctx, next)
	default:
		return s.step(ctx, next)
	}
	return nil
}

func (s *session) adopt(st *stream) {
	at := st.held
	at.uuid, st.seqno = st.uuid, st.from.seqno
	s.moved = s.moved || at != s.marks[st.vbucket]
	s.marks[st.vbucket], st.pristine = at, st.pristine && st.seqno == 0
	st.want(s.goals[st.vbucket]) // One round of polling then clears the backlog of every vBucket.
	s.streams[st.vbucket].Store(st)
}

func (s *session) reopen(ctx context.Context, ended *stream) {
	ended.abandoned = true
	resume, pristine := s.resumptionOf(ended.vbucket), ended.pristine && ended.seqno == 0
	s.workers.Go(func() error {
		if err := source.Sleep(ctx, retryDelay); err != nil {
			return err
		}
		return s.open(ctx, ended.vbucket, resume, pristine)
	})
}

func (s *session) beginSnapshot(st *stream, start, end uint64) {
	st.snapshotStart, st.snapshotEnd = min(start, st.seqno), end
	if st.snapshots++; st.snapshots == 1 && st.from.seqno < st.from.snapshotEnd {
		st.snapshotStart = st.from.snapshotStart // It completes one that was cut short.
	}
	// The snapshot may hold a later version in place of one that was written before the goal.
	if goal := &s.goals[st.vbucket]; *goal > 0 {
		*goal = max(*goal, end)
	}
}

func (s *session) heedSurvey(ctx context.Context, next *event) error {
	st, high := next.stream, next.Seqno
	if high < st.snapshotEnd {
		return nil // It is out of date.
	}
	if high < s.goals[st.vbucket] { // A failover has put the goal out of reach.
		s.goals[st.vbucket] = max(high, 1)
		if st.seqno >= high {
			return s.reachGoal(ctx, st.vbucket)
		}
	}
	// A survey that knows of fewer collections than the streams do has not asked about them all.
	if next.bound > st.seqno || high <= st.seqno || next.manifest < s.manifest {
		return nil
	}
	st.snapshotStart, st.snapshotEnd, next.kind = high, high, advanced
	return s.step(ctx, next)
}

// step handles an event that has a place in its vBucket.
func (s *session) step(ctx context.Context, next *event) error {
	st := next.stream
	safe, err := s.isSafe(ctx, st, next.Seqno)
	if !safe {
		st.abandoned = true
		return err
	}
	at := &s.marks[st.vbucket]
	// A survey may have taken the mark past a collection's creation, so that does not tell what is new.
	if next.kind != mutated && next.kind != removed {
		err = s.followManifest(next)
	} else if next.Seqno > st.held.seqno || s.formerFilter != "" && s.copies[next.collection] {
		err = s.deliver(next)
	}
	if err != nil {
		return err
	}
	st.seqno = max(st.seqno, next.Seqno)
	if next.Seqno > at.seqno {
		at.advance(next.Seqno, st.snapshotStart, st.snapshotEnd)
		s.moved = true
	}
	if goal := s.goals[st.vbucket]; goal > 0 && st.seqno >= goal {
		return s.reachGoal(ctx, st.vbucket)
	}
	if s.batch.Full() {
		return s.send(ctx, false)
	}
	return nil
}

func (s *session) reachGoal(ctx context.Context, vbucket uint16) error {
	s.goals[vbucket] = 0
	if s.behind--; s.behind > 0 {
		if s.batch.Full() {
			return s.send(ctx, false)
		}
		return nil
	}
	s.catchUp()
	return s.send(ctx, true)
}
