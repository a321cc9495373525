package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

const (
	// commitPause is the least time between two commits to the group.
	commitPause = 250 * time.Millisecond
	// commitLife is how soon a commit is repeated, since a former owner that thaws may have put an older one over it.
	commitLife = 10 * time.Second
	// commitGrace is how long Close waits for the last of them.
	commitGrace = 3 * time.Second
)

// committer copies acknowledged checkpoints to the group. Its goroutine lives only while there is one to copy.
type committer struct {
	mutex   sync.Mutex
	pending change.Checkpoint
	// latest is the last that was pending, and since is when.
	latest change.Checkpoint
	since  time.Time
	// These are set while the goroutine runs. It closes done as it ends.
	done   chan struct{}
	cancel context.CancelFunc
}

// Acknowledge implements source.Source.
func (s *Source) Acknowledge(checkpoint change.Checkpoint) {
	if s.settings.group() == "" {
		return
	}
	c := &s.committer
	c.mutex.Lock()
	defer c.mutex.Unlock()
	s.schedule(checkpoint)
}

func (s *Source) repeatCommit() {
	c := &s.committer
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.latest != nil && time.Since(c.since) > commitLife {
		s.schedule(c.latest)
	}
}

// schedule needs the committer's mutex.
func (s *Source) schedule(checkpoint change.Checkpoint) {
	c := &s.committer
	c.pending, c.latest, c.since = checkpoint, checkpoint, time.Now()
	if c.done == nil {
		var ctx context.Context
		ctx, c.cancel = context.WithCancel(context.Background())
		c.done = make(chan struct{})
		go s.commitPending(ctx)
	}
}

func (s *Source) commitPending(ctx context.Context) {
	for checkpoint := s.committer.take(); checkpoint != nil; checkpoint = s.committer.take() {
		err := fault.Contain(func() error {
			reached, err := parsePosition(checkpoint)
			if err != nil {
				return err
			}
			return s.commit(ctx, reached)
		})
		warning := ""
		if err != nil && ctx.Err() == nil {
			warning = "lag monitors see an old position: " + err.Error()
		}
		s.warnings.announce(failedCommit, warning)
		time.Sleep(commitPause)
	}
}

// take returns the checkpoint to commit next. After nil, the goroutine must end.
func (c *committer) take() change.Checkpoint {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	checkpoint := c.pending
	if c.pending = nil; checkpoint == nil {
		c.cancel()
		close(c.done)
		c.done = nil
	}
	return checkpoint
}

func (c *committer) finish() {
	c.mutex.Lock()
	done, cancel := c.done, c.cancel
	c.mutex.Unlock()
	if done != nil {
		defer time.AfterFunc(commitGrace, cancel).Stop()
		<-done
	}
}
