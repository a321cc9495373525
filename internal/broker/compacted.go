package broker

import (
	"context"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CleanupPolicy is the topic setting that turns compaction on.
const CleanupPolicy = "cleanup.policy"

// Compacted returns the topic with compaction on.
func (t Topic) Compacted() Topic {
	config := map[string]string{}
	maps.Copy(config, t.Config)
	config[CleanupPolicy] = "compact"
	t.Config = config
	return t
}

// EnsureCompacted creates a compacted topic, or adopts the existing one if it is compacted.
func EnsureCompacted(ctx context.Context, client *kgo.Client, topic Topic) error {
	layout, err := Describe(ctx, client, topic.Name)
	if err != nil {
		return err
	}
	if layout.Exists() {
		return CheckCompacted(ctx, client, topic.Name)
	}
	_, err = Create(ctx, client, topic.Compacted())
	return err
}

// CheckCompacted fails if an existing topic is known to discard old records.
func CheckCompacted(ctx context.Context, client *kgo.Client, topic string) error {
	config, err := Config(ctx, client, kmsg.ConfigResourceTypeTopic, topic, CleanupPolicy)
	if policy, known := config[CleanupPolicy]; known && policy != "compact" {
		return operatorError("topic %s has cleanup.policy=%s, so Kafka would delete the state that is kept in it; run: "+
			"kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic %[1]s --add-config cleanup.policy=compact",
			topic, policy)
	}
	return err
}
