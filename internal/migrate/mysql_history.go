package migrate

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/source/mysql/history"
)

const (
	historyClass   = "schema.history.internal"
	historyTopic   = historyClass + ".kafka.topic"
	historyServers = historyClass + ".kafka.bootstrap.servers"
)

func keepsHistoryInKafka(m *Move) bool {
	class := onDebezium(m)[historyClass]
	return (class == "" || strings.Contains(class, ".Kafka")) && (m.From.Rowtide || m.Source[historyTopic] != "")
}

// onDebezium returns the config of that side.
func onDebezium(m *Move) config.Values {
	if m.From.Rowtide {
		return m.Target
	}
	return m.Source
}

// reachHistory returns the topic, and how to reach it from here as a "consumer" or a "producer".
func reachHistory(m *Move, role string) (topic string, kafka broker.Properties, err error) {
	values, err := m.Resolve(onDebezium(m), historyTopic)
	if hasLogin := len(m.operator.Kafka) > 1; err != nil || hasLogin && m.operator.Kafka[bootstrapServers] != "" {
		return values[historyTopic], m.operator.Kafka, err
	}
	prefix := historyClass + "." + role + "."
	settings, err := m.Resolve(onDebezium(m), historyServers, prefix)
	kafka = broker.Properties{bootstrapServers: settings[historyServers]}
	for property, value := range settings {
		if name, found := strings.CutPrefix(property, prefix); found {
			kafka[name] = value
		}
	}
	maps.Copy(kafka, m.operator.Kafka)
	return values[historyTopic], kafka, err
}

func readHistory(ctx context.Context, m *Move) (*history.Log, error) {
	topic, kafka, err := reachHistory(m, "consumer")
	if err != nil {
		return nil, err
	}
	past := history.NewLog(strings.TrimSpace(m.Source["topic.prefix"]))
	if err := broker.ReadToEnd(ctx, kafka, topic, func(record *kgo.Record) { past.Add(record.Value) }); err != nil {
		return nil, fmt.Errorf("reading its schema history: %w; %s", err, kafkaRemedy)
	}
	return past, nil
}

// appendHistory needs no transaction: what is added starts by dropping everything, and Debezium is not started until all is there.
func appendHistory(ctx context.Context, m *Move, values [][]byte) error {
	if len(values) == 0 {
		return nil
	}
	topic, kafka, err := reachHistory(m, "producer")
	if err != nil {
		return err
	}
	client, err := kafka.Connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.RecordDeliveryTimeout(broker.Patience))
	if err != nil {
		return err
	}
	defer client.Close()
	layout, err := broker.Describe(ctx, client, topic)
	if err == nil && !layout.Exists() {
		_, err = broker.Create(ctx, client, broker.Topic{
			Name: topic, Partitions: 1, ReplicationFactor: broker.Default,
			Config: map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
		})
	}
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Value: value}
	}
	if err == nil {
		err = broker.Classify(client.ProduceSync(ctx, records...).FirstErr())
	}
	if err != nil {
		return fmt.Errorf("writing its schema history to topic %s: %w; %s", topic, err, kafkaRemedy)
	}
	m.note("wrote the structure of its tables to topic %s", topic)
	return nil
}
