package broker

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Create creates a topic, unless somebody else just has, and waits until brokers know it.
func Create(ctx context.Context, client *kgo.Client, topic Topic) (Layout, error) {
	if err := create(ctx, client, topic, false); err != nil {
		return Layout{}, err
	}
	var layout Layout
	err := Retry(ctx, func(ctx context.Context) (err error) {
		layout, err = describe(ctx, client, topic.Name)
		return err
	})
	return layout, err
}

// CheckCreate returns the error that creating a topic would, and creates nothing.
func CheckCreate(ctx context.Context, client *kgo.Client, topic Topic) error {
	return create(ctx, client, topic, true)
}

func create(ctx context.Context, client *kgo.Client, topic Topic, validateOnly bool) error {
	request := creation(topic)
	request.ValidateOnly = validateOnly
	err := Retry(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		created, err := only(response.Topics)
		if err != nil || created.ErrorCode == kerr.TopicAlreadyExists.Code {
			return err
		}
		return answer(created.ErrorCode, created.ErrorMessage)
	})
	if err != nil {
		return fmt.Errorf("create topic %s: %w", topic.Name, err)
	}
	return nil
}

// CreateSome asks for several topics in one request, and returns those that were created. Create tells why one was not.
func CreateSome(ctx context.Context, client *kgo.Client, topics []Topic) (created []kmsg.CreateTopicsResponseTopic, err error) {
	if len(topics) == 0 {
		return nil, nil
	}
	request := creation(topics...)
	err = Retry(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return fmt.Errorf("create %d topics: %w", len(topics), err)
		}
		created = slices.DeleteFunc(response.Topics, func(topic kmsg.CreateTopicsResponseTopic) bool { return topic.ErrorCode != 0 })
		return nil
	})
	return created, err
}

func creation(topics ...Topic) *kmsg.CreateTopicsRequest {
	request := kmsg.NewPtrCreateTopicsRequest()
	for _, topic := range topics {
		wanted := kmsg.CreateTopicsRequestTopic{Topic: topic.Name, NumPartitions: topic.Partitions, ReplicationFactor: topic.ReplicationFactor}
		for name, value := range topic.Config {
			wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
		}
		request.Topics = append(request.Topics, wanted)
	}
	return request
}
