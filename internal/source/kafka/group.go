package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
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

// withGroup retries some requests about the group. It does nothing if there is none.
func (s *Source) withGroup(
	ctx context.Context, needs kmsg.ACLOperation, attempt func(context.Context, *kadm.Client, string) error,
) error {
	group := s.settings.group()
	if group == "" {
		return nil
	}
	err := s.settings.Client.AskCoordinator(ctx, func(ctx context.Context, admin *kadm.Client) error { return attempt(ctx, admin, group) })
	return s.explainGroup(err, needs)
}

func (s *Source) explainGroup(err error, needs kmsg.ACLOperation) error {
	switch group := s.settings.group(); {
	case err == nil, errors.Is(err, kerr.GroupIDNotFound):
		return nil
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fault.Operator.Errorf("the Kafka user lacks the ACL %s on consumer group %s; run: %s",
			needs, group, s.settings.Client.Grant(broker.GroupResource(group), needs))
	default:
		return fmt.Errorf("consumer group %s: %w", group, err)
	}
}

var errLiveMembers = errors.New("another sink is reading these topics")

// checkGroup fails if consumers are live in the group, since they would write the same tables.
func (s *Source) checkGroup(ctx context.Context) error {
	members := 0
	err := s.withGroup(ctx, kmsg.ACLOperationRead, func(ctx context.Context, admin *kadm.Client, group string) error {
		described, err := admin.DescribeGroups(kadm.WithAuthorizedOps(ctx), group)
		if err == nil {
			members, err = len(described[group].Members), described.Error()
		}
		if allowed := described[group].AuthorizedOperations; len(allowed) > 0 && !slices.Contains(allowed, kadm.OpRead) {
			return kerr.GroupAuthorizationFailed
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			// Only another request describes a group of the consumer protocol. A broker that lacks it has none.
			newer, _ := admin.DescribeConsumerGroups(ctx, group)
			members = len(newer[group].Members)
		}
		return err
	})
	if err == nil && members > 0 {
		return fault.Operator.Errorf("consumer group %s has %d live member(s), so %w; "+
			"stop that first, or give this connector another name", s.settings.group(), members, errLiveMembers)
	}
	return err
}

// groupPosition returns what the group has committed.
func (s *Source) groupPosition(ctx context.Context) (*position, error) {
	committed := &position{}
	if s.settings.IgnoreGroupOffsets {
		return committed, nil
	}
	return committed, s.withGroup(ctx, kmsg.ACLOperationRead, func(ctx context.Context, admin *kadm.Client, group string) error {
		fetched, err := admin.FetchOffsets(kadm.RequireStable(ctx), group)
		if err != nil {
			return err
		}
		fetched.Each(func(each kadm.OffsetResponse) { committed.topic(each.Topic).set(each.Partition, each.At) })
		return fetched.Error()
	})
}

// commit writes offsets to the group, but for those of topics that are gone.
func (s *Source) commit(ctx context.Context, reached *position) error {
	var offsets kadm.Offsets
	for next := range reached.records() {
		offsets.Add(kadm.Offset{Topic: next.Topic, Partition: next.Partition, At: next.Offset, LeaderEpoch: -1})
	}
	group := s.settings.group()
	if group == "" || len(offsets) == 0 {
		return nil
	}
	err := s.administer(ctx, func(ctx context.Context, admin *kadm.Client) error {
		answers, err := admin.CommitOffsets(ctx, group, offsets)
		for _, answer := range answers.Sorted() {
			if err == nil && !gone(answer.Err) {
				err = answer.Err
			}
		}
		return err
	})
	return s.explainGroup(err, kmsg.ACLOperationRead)
}

func gone(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}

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
