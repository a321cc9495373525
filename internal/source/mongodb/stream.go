package mongodb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/mongoevent"
	"github.com/rowtide/rowtide/internal/source"
)

// idleInterval is how often the position is stored while only what is not captured changes.
const idleInterval = time.Second

// stream follows the change stream until a copy can start or the goal is reached.
type stream struct {
	*session
	batch    *change.Batch
	appender mongoevent.Appender
	// events holds those of a page, and lookups says for how many of them documents are looked up at once.
	events  []event
	lookups int
	// fragments holds the elements of a split event so far.
	fragments []byte
	// repeating is set while the server sends the events of the position's time that were delivered before.
	repeating bool
	// moved is set once the server has gone beyond the first token, whose time may be one that has yet to come.
	moved bool
	// cut is the time up to which the stream has to run before a copy, or zero if none is due.
	cut clusterTime

	// transaction is the first event of the one that is open. Its Session is nil if none is.
	transaction mongoevent.Event
	tally       source.Tally
	// inserted holds the keys that it has inserted, on a sharded cluster.
	inserted map[idKey]bool

	// sent describes the last batch.
	sent struct {
		token                     token
		at                        time.Time
		unfinished, urgent, swept bool
	}
	lastHeartbeat time.Time
}

func newStream(of *session) *stream {
	return &stream{
		session: of, batch: change.NewBatch(), lookups: firstLookups, inserted: map[idKey]bool{},
		appender: mongoevent.Appender{NamesDeleted: of.settings.KeysUnseen},
	}
}

func (s *stream) run(ctx context.Context) error {
	for {
		if err := s.follow(ctx); !errors.Is(err, errInvalidated) {
			return s.explain(ctx, err)
		}
		s.unfound = nil // By its time, the stream would only come to the same end again.
	}
}

// follow reads from one cursor.
func (s *stream) follow(ctx context.Context) error {
	if err := s.planCut(ctx); err != nil {
		return err
	}
	chosen := options.ChangeStream().SetBatchSize(0).SetMaxAwaitTime(awaitTime)
	// What is known of an open transaction is not stored, so it is learnt again from the events that were delivered.
	tracksTransactions := s.settings.Transactions || s.server.sharded()
	s.repeating = s.at.token != nil && (s.at.inTransaction && tracksTransactions || bytes.Equal(s.at.token, s.unfound))
	if s.at.token == nil || s.repeating {
		chosen.SetStartAtOperationTime(s.at.time().timestamp())
	} else {
		chosen.SetStartAfter(bson.Raw(s.at.token))
	}
	cursor, err := s.watch(ctx, s.server, s.stages(s.server, s.found), chosen)
	if err != nil {
		return err
	}
	defer release(ctx, cursor.Close)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := fault.NewGroup(ctx)
	pages := make(chan page)
	group.Go(func() error {
		defer close(pages)
		fetch(ctx, cursor, pages)
		return nil
	})
	group.Go(func() error {
		defer stop()
		for next := range pages {
			// A router goes on answering while it waits for a shard, and then gets no further.
			if !s.server.sharded() || !bytes.Equal(next.token, s.at.token) {
				source.Pulse(ctx)
			}
			if done, err := s.take(ctx, next); done || err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return group.Wait()
}

func (s *stream) planCut(ctx context.Context) (err error) {
	if !s.at.needsCopy() && s.request == nil {
		s.cut = 0
	} else if s.cut == 0 {
		s.cut, err = s.server.now(ctx)
	}
	return err
}

// end returns the time at which the stream stops, or zero.
func (s *stream) end() clusterTime { return cmp.Or(s.cut, s.goal) }

// take delivers a page, and reports whether the stream has reached its end.
func (s *stream) take(ctx context.Context, next page) (done bool, err error) {
	if done, err = s.takeEvents(ctx, next.events); err != nil {
		return false, err
	}
	if done {
		return true, s.finish(ctx)
	}
	if next.token == nil || s.fragments != nil {
		return false, next.err
	}
	// Only a later time proves that every shard has given all its events of one time.
	reached, drained := next.token.time(), len(next.events) == 0 && !s.server.sharded()
	if drained || reached > s.at.time() {
		s.commit()
	}
	// A server that is still looking for the position may report an earlier one.
	if s.at.token == nil && reached > s.at.start || s.at.token != nil && next.token.compare(s.at.token) > 0 {
		s.advance(next.token)
	}
	if drained && reached >= s.at.time() && (s.moved || s.at.token.ofEvent()) {
		s.at.swept = true
	}
	if end := s.end(); end != 0 && (reached > end || reached == end && drained) {
		return true, s.finish(ctx)
	}
	s.beat()
	if idle := len(s.batch.Changes) == 0 && s.sent.urgent && s.sent.unfinished == s.at.inTransaction; idle && !s.worthTelling() {
		return false, next.err
	}
	return false, cmp.Or(s.send(ctx, next.short), next.err)
}

// worthTelling reports whether progress with no changes should be sent now.
func (s *stream) worthTelling() bool {
	further := !bytes.Equal(s.at.token, s.sent.token)
	if last := (position{token: s.sent.token, swept: s.sent.swept}); !last.passed(clusterTime(s.fence.Load())) {
		return further || s.at.swept != s.sent.swept
	}
	return further && time.Since(s.sent.at) >= idleInterval
}

func (s *stream) advance(to token) {
	s.at.token, s.at.cluster, s.at.swept, s.repeating, s.moved = to, s.cluster, false, false, true
}

func (s *stream) finish(ctx context.Context) error {
	s.commit()
	return s.send(ctx, true)
}

func (s *stream) beat() {
	interval := s.settings.HeartbeatInterval
	if interval == 0 || s.at.inTransaction || time.Since(s.lastHeartbeat) < interval {
		return
	}
	s.lastHeartbeat = time.Now()
	s.batch.Changes = append(s.batch.Changes,
		change.Change{Op: change.Heartbeat, Time: s.lastHeartbeat.UnixMicro(), Origin: mongoevent.NoOrigin(s.batch)})
}

func (s *stream) send(ctx context.Context, urgent bool) error {
	s.at.token = slices.Clone(s.at.token) // It would keep a whole page in memory.
	batch := s.batch
	batch.Checkpoint, batch.Urgent, batch.Unfinished = s.at.checkpoint(), urgent, s.at.inTransaction
	s.sent.token, s.sent.at, s.sent.urgent, s.sent.unfinished = s.at.token, time.Now(), urgent, batch.Unfinished
	s.sent.swept, s.batch = s.at.swept, change.NewBatch()
	return s.out.Send(ctx, batch)
}
