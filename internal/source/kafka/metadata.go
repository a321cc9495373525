package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

// topicLayout is what a fetch needs to know about a topic.
type topicLayout struct {
	name string
	id   [16]byte
	// leaders holds each partition's broker.
	leaders []int32
}

func layoutOf(described broker.Layout) topicLayout {
	layout := topicLayout{name: *described.Topic, id: described.TopicID, leaders: make([]int32, len(described.Partitions))}
	for _, partition := range described.Partitions {
		if int(partition.Partition) < len(layout.leaders) {
			layout.leaders[partition.Partition] = partition.Leader
		}
	}
	return layout
}

// textID spells the id as Kafka's tools do, or returns "" if the broker has no ids.
func (t topicLayout) textID() string {
	if t.id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(t.id[:])
}

func (t topicLayout) equal(other topicLayout) bool {
	return t.name == other.name && t.id == other.id && slices.Equal(t.leaders, other.leaders)
}

// describe asks about the subscribed topics, and returns the broker's answers in the order of their names.
func (s *Source) describe(ctx context.Context, withOperations bool) ([]broker.Layout, error) {
	client, err := s.control.get()
	if err != nil {
		return nil, err
	}
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = withOperations
	if s.settings.TopicPattern.Empty() {
		for _, name := range s.settings.Topics {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	var response *kmsg.MetadataResponse
	err = broker.Retry(ctx, func(ctx context.Context) error {
		if response, err = request.RequestWith(ctx, client); err == nil && len(response.Brokers) == 0 {
			return kerr.BrokerNotAvailable
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reach Kafka: %w", err)
	}
	var described []broker.Layout
	for _, topic := range response.Topics {
		if topic.Topic == nil || topic.IsInternal || !s.reads(*topic.Topic) {
			continue
		}
		subscribed, err := s.settings.subscribes(*topic.Topic)
		if err != nil {
			return nil, err
		}
		if subscribed {
			described = append(described, broker.Layout(topic))
		}
	}
	slices.SortFunc(described, func(a, b broker.Layout) int { return strings.Compare(*a.Topic, *b.Topic) })
	return described, nil
}

// layouts returns the subscribed topics that exist.
func (s *Source) layouts(ctx context.Context) ([]topicLayout, error) {
	described, err := s.describe(ctx, false)
	if err != nil {
		return nil, err
	}
	var layouts []topicLayout
	for _, topic := range described {
		switch err := kerr.ErrorForCode(topic.ErrorCode); {
		case err == nil:
			layouts = append(layouts, layoutOf(topic))
		case !errors.Is(err, kerr.UnknownTopicOrPartition):
			return nil, s.explainRead(*topic.Topic, err)
		}
	}
	return layouts, nil
}

func (s *Source) explainRead(topic string, err error) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fault.Operator.Errorf("the Kafka user may not read topic %s; run: %s",
			topic, s.settings.Client.Grant(broker.TopicResource(topic), kmsg.ACLOperationRead))
	}
	return fmt.Errorf("read topic %s: %w", topic, broker.Classify(err))
}

// administer retries some requests through the control client.
func (s *Source) administer(ctx context.Context, attempt func(context.Context, *kadm.Client) error) error {
	client, err := s.control.get()
	if err != nil {
		return err
	}
	return broker.Retry(ctx, func(ctx context.Context) error { return attempt(ctx, kadm.NewClient(client)) })
}

// bound picks a place in a partition's log.
type bound func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)

var (
	logStart  bound = (*kadm.Client).ListStartOffsets
	stableEnd bound = (*kadm.Client).ListCommittedOffsets
	// logEnd is past every committed record, some of which may lie behind another producer's open transaction.
	logEnd bound = (*kadm.Client).ListEndOffsets
)

// bounds returns an offset for each partition of each topic.
func (s *Source) bounds(ctx context.Context, list bound, topics ...topicLayout) (map[string][]int64, error) {
	if len(topics) == 0 {
		return nil, nil
	}
	var names []string
	for _, topic := range topics {
		names = append(names, topic.name)
	}
	offsets := map[string][]int64{}
	err := s.administer(ctx, func(ctx context.Context, admin *kadm.Client) error {
		listed, err := list(admin, ctx, names...)
		if err != nil {
			return err
		}
		clear(offsets)
		for _, topic := range topics {
			for partition := range int32(len(topic.leaders)) {
				answer, found := listed.Lookup(topic.name, partition)
				if !found {
					answer.Err = kerr.UnknownTopicOrPartition
				}
				if answer.Err != nil {
					return fmt.Errorf("topic %s, partition %d: %w", topic.name, partition, answer.Err)
				}
				offsets[topic.name] = append(offsets[topic.name], answer.Offset)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list offsets: %w", err)
	}
	return offsets, nil
}
