// Package cluster lets workers share connectors. It keeps what must outlive a worker (each connector's config, its
// target and the topics that it has used), says which worker runs what, and carries the workers' reports to each other.
//
// All of that lives in a compacted Kafka topic of Rowtide's own, which every worker follows. The config and status
// topics of Kafka Connect are never written, so going back to it stays possible. A worker that has no Kafka is a
// cluster of one, and keeps the same records in a file.
//
// # Why a connector never has two effective owners
//
// One worker at a time writes placements. The topic's last owner record names that leader, and the topic's one
// transactional id makes it stick: a worker fences, reads the topic to its end, and only then writes, so nothing from an
// earlier leader can follow. The placements of a connector are therefore in one order, each with a higher revision.
//
// Every attempt of a pipeline fences the earlier writers of its sink, then reads the topic to its end and checks that
// its placement is still the last, and only then reads a position. Take two attempts, of an earlier placement and of a
// later one. The later one fences after its placement was committed. If the earlier one fenced before that, it is now
// fenced itself, and its sink takes nothing more from it. If it fenced after that, its check sees the later placement,
// and it ends having written nothing; the later one finds itself fenced but still the owner, and opens again.
//
// No step of that depends on a clock, or on knowing who is alive. Kafka's group protocol says who is, and thereby who
// should lead and who gets shares. A wrong verdict costs a restart and nothing more, which is what lets a worker that
// finds itself alone start before its group has formed.
//
// Two more rules keep the fence from being needed on an ordinary day. A new owner waits until the workers that had the
// connector report that they have let go, or leave the cluster. And a worker that has heard nothing from Kafka for a
// session lets go of everything, unless it is alone.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	retryDelay = 250 * time.Millisecond
	// farewellPatience is how long a worker that is leaving waits for Kafka.
	farewellPatience = time.Second
)

var errClosed = errors.New("this worker has left its cluster")

// Cluster is one worker's part in a cluster. It is safe for concurrent use.
type Cluster struct {
	self    Member
	demand  func(Connector) Demand
	log     *slog.Logger
	journal journal
	group   *group // Nil without Kafka.
	// lastMet is the last leader that govern saw in the group.
	lastMet Member

	// life ends when the worker leaves, or can no longer follow the topic.
	life       context.Context
	end        context.CancelCauseFunc
	goroutines sync.WaitGroup
	// writing is held throughout each of the leader's changes.
	writing *semaphore.Weighted

	state atomic.Pointer[State]
	mutex sync.Mutex // Guards the replacement of state.
}

// journal is where a cluster's records are kept. It hands whatever is written there to Cluster.apply.
type journal interface {
	// catchUp returns once all that was written before the call has been applied.
	catchUp(ctx context.Context) error
	// commit writes, all or nothing, what plan makes of the latest state, provided that entitled accepts that state.
	// It returns once the change has been applied. Calls do not overlap.
	commit(ctx context.Context, entitled func() error, plan func() records) error
	// add writes records for which a worker needs no leader.
	add(ctx context.Context, change records) error
	disconnect()
}

func newCluster(self Member, demand func(Connector) Demand, log *slog.Logger) *Cluster {
	c := &Cluster{self: self, demand: demand, log: log, writing: semaphore.NewWeighted(1)}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.state.Store(&State{Self: self, superseded: make(chan struct{})})
	return c
}

// State returns the cluster as this worker last saw it.
func (c *Cluster) State() *State { return c.state.Load() }

// Sync returns once State shows every change that was made before the call.
func (c *Cluster) Sync(ctx context.Context) error { return c.journal.catchUp(ctx) }

// Await returns the first state that meets a condition. With an error, it returns the last that did not.
func (c *Cluster) Await(ctx context.Context, condition func(*State) bool) (*State, error) {
	for {
		state := c.State()
		if condition(state) {
			return state, nil
		}
		select {
		case <-state.superseded:
		case <-ctx.Done():
			return state, ctx.Err()
		case <-c.life.Done():
			return state, context.Cause(c.life)
		}
	}
}

// Watch waits until this worker can take no further part, and says why. It returns nil when ctx ends.
func (c *Cluster) Watch(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-c.life.Done():
		return context.Cause(c.life)
	}
}

// Leave gives up this worker's shares, which must have ended, and disconnects. No other call may be in progress.
func (c *Cluster) Leave() {
	ctx, cancel := context.WithTimeout(context.Background(), farewellPatience)
	defer cancel()
	if c.group != nil {
		c.group.leave(ctx)
		// The next worker to start, on whichever machine, then knows that it has nobody to wait for.
		if state := c.State(); state.Leads() && state.Alone() && c.life.Err() == nil {
			_ = c.write(ctx, c.self.Run, func(next *draft) { next.members = nil })
		}
	}
	c.end(errClosed)
	c.goroutines.Wait()
	c.journal.disconnect()
}

// apply takes in records from the journal, and the offset that follows them.
func (c *Cluster) apply(change records, position int64) {
	c.update(func(next *State) {
		next.position = position
		if len(change) > 0 {
			next.Stored = next.with(change)
		}
	})
}

func (c *Cluster) update(change func(next *State)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	previous := c.State()
	next := *previous
	next.superseded = make(chan struct{})
	change(&next)
	c.state.Store(&next)
	close(previous.superseded)
}

// AddTopics adds to the topics that a connector has used. Any worker may.
func (c *Cluster) AddTopics(ctx context.Context, name string, topics []string) error {
	change := records{}
	for _, topic := range topics {
		change[key{Kind: topicKind, Connector: name, Topic: topic}] = &value{}
	}
	return c.journal.add(ctx, change)
}

// keepUp runs a duty for each new state, and again after a failure, until ctx ends.
func (c *Cluster) keepUp(ctx context.Context, failure string, duty func(context.Context, *State) error) {
	trouble := complaint{log: c.log, message: failure}
	for ctx.Err() == nil {
		state := c.State()
		if trouble.note(ctx, duty(ctx, state)) {
			continue
		}
		select {
		case <-state.superseded:
		case <-ctx.Done():
		}
	}
}

// complaint logs the first of a run of failures.
type complaint struct {
	log     *slog.Logger
	message string
	made    bool
}

// note pauses after a failure, and reports whether there was one.
func (c *complaint) note(ctx context.Context, err error) bool {
	if err != nil && !c.made && ctx.Err() == nil {
		c.log.Warn(c.message, "cause", err)
	}
	if c.made = err != nil; c.made {
		pause(ctx, retryDelay)
	}
	return c.made
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
