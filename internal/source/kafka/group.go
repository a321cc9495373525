package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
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
