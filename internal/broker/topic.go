package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Default leaves a topic's partition count or replication factor to the broker.
const Default = -1

// Topic describes a topic to create.
type Topic struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	// Config holds topic-level settings, such as retention.ms.
	Config map[string]string
}

// Layout is the broker's description of a topic: its id, its partitions' leaders, and what the user may do with it.
type Layout kmsg.MetadataResponseTopic

// Exists reports whether the broker knows the topic.
func (l Layout) Exists() bool { return l.ErrorCode == 0 }

// Denies reports whether the broker said that the user may not do something. One that does not say denies nothing.
func (l Layout) Denies(operation kmsg.ACLOperation) bool {
	return l.AuthorizedOperations > 0 && l.AuthorizedOperations&(1<<operation) == 0
}

// Describe asks a broker, never a cache, about a topic, which need not exist.
func Describe(ctx context.Context, client *kgo.Client, topic string) (Layout, error) {
	var layout Layout
	err := Retry(ctx, func(ctx context.Context) (err error) {
		layout, err = describe(ctx, client, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil
		}
		return err
	})
	return layout, err
}

func describe(ctx context.Context, client *kgo.Client, topic string) (Layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	request.IncludeTopicAuthorizedOperations = true
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return Layout{}, fmt.Errorf("describe topic %s: %w", topic, err)
	}
	layout, err := only(response.Topics)
	if err == nil {
		err = kerr.ErrorForCode(layout.ErrorCode)
	}
	if err != nil {
		return Layout(layout), fmt.Errorf("describe topic %s: %w", topic, err)
	}
	return Layout(layout), nil
}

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

// only returns the answer to a request about one thing. A broker that is throttling may leave it out.
func only[T any](answers []T) (T, error) {
	if len(answers) != 1 {
		var none T
		return none, fmt.Errorf("the broker sent %d answers to one question", len(answers))
	}
	return answers[0], nil
}

// Config is Configs for one topic or broker.
func Config(
	ctx context.Context, client *kgo.Client, kind kmsg.ConfigResourceType, name string, settings ...string,
) (map[string]string, error) {
	configs, err := Configs(ctx, client, kind, []string{name}, settings...)
	return configs[name], err
}

// Configs returns some settings of topics or brokers, by name. It waits until the broker knows of each. It returns no
// settings that the user may not see, since nothing here strictly needs to.
func Configs(
	ctx context.Context, client *kgo.Client, kind kmsg.ConfigResourceType, names []string, settings ...string,
) (map[string]map[string]string, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	configs := map[string]map[string]string{}
	for _, name := range names {
		configs[name] = map[string]string{}
		request.Resources = append(request.Resources,
			kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: settings})
	}
	err := Retry(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		if len(response.Resources) != len(names) {
			return fmt.Errorf("the broker sent %d answers to %d questions", len(response.Resources), len(names))
		}
		for _, resource := range response.Resources {
			if err := kerr.ErrorForCode(resource.ErrorCode); kerr.IsRetriable(err) {
				return err
			}
			for _, setting := range resource.Configs {
				if config := configs[resource.ResourceName]; config != nil && setting.Value != nil {
					config[setting.Name] = *setting.Value
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the settings of %s: %w", strings.Join(names, ", "), err)
	}
	return configs, nil
}
