package broker

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DescribeSome asks about several topics in one request. It leaves out any whose answer is an error, which Describe tells.
func DescribeSome(ctx context.Context, client *kgo.Client, names []string) (layouts map[string]Layout, err error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	err = Retry(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return fmt.Errorf("describe %d topics: %w", len(names), err)
		}
		layouts = map[string]Layout{}
		for _, topic := range response.Topics {
			if topic.Topic != nil && (topic.ErrorCode == 0 || topic.ErrorCode == kerr.UnknownTopicOrPartition.Code) {
				layouts[*topic.Topic] = Layout(topic)
			}
		}
		return nil
	})
	return layouts, err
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
