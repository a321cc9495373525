// Package browse shows Kafka's topics to people: which there are, their schemas, and their records as JSON in which
// decimals, dates and times can be read. It joins no group and writes nothing.
//
// A value is made readable only where its record's own schema says what it is. A table's present structure is no
// guide to a record with no schema, which may be older than a change of a column's scale or of the connector's settings.
package browse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/source/kafka"
)

// ErrNoTopic says that a topic does not exist.
var ErrNoTopic = kafka.ErrNoTopic

// Cluster is the brokers whose topics are browsed.
type Cluster struct{ Client broker.Properties }

// Converters are those that are known to have written a topic. Where one is nil, each record shows its own notation.
type Converters struct{ Key, Value format.Reader }

// Topic is one line of a listing.
type Topic struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions"`
	// Records counts offsets, so it includes transactions' markers and what was aborted or compacted away. It is null if
	// a partition has no leader.
	Records *int64 `json:"records"`
	// Bytes is the size of one replica, or null if the brokers do not tell.
	Bytes *int64 `json:"bytes"`
	// Connectors names those of the worker that write or read it.
	Connectors []string `json:"connectors"`
}

// List returns the topics that are named, or else all but Kafka's own, in the order of their names.
func (c Cluster) List(ctx context.Context, names ...string) ([]Topic, error) {
	client, err := c.Client.Connect()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	var details kadm.TopicDetails
	err = broker.Retry(ctx, func(ctx context.Context) (err error) {
		details, err = admin.ListTopics(ctx, names...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the topics at %s: %w", c.Client["bootstrap.servers"], err)
	}
	topics := []Topic{}
	for _, detail := range details {
		if len(detail.Partitions) > 0 {
			topics = append(topics, Topic{Name: detail.Topic, Partitions: len(detail.Partitions), Connectors: []string{}})
		}
	}
	slices.SortFunc(topics, func(a, b Topic) int { return strings.Compare(a.Name, b.Name) })
	if len(topics) > 0 {
		measure(ctx, admin, details, topics)
	}
	return topics, ctx.Err()
}

// measure passes over failures, since a listing is most wanted when some broker is in trouble.
func measure(ctx context.Context, admin *kadm.Client, details kadm.TopicDetails, topics []Topic) {
	ctx, cancel := context.WithTimeout(ctx, broker.Patience)
	defer cancel()
	starts, _ := admin.ListStartOffsets(ctx, details.Names()...)
	ends, _ := admin.ListEndOffsets(ctx, details.Names()...)
	folders, _ := admin.DescribeAllLogDirs(ctx, details.TopicsSet())
	for i := range topics {
		topic := &topics[i]
		topic.Records = total(details[topic.Name], func(partition kadm.PartitionDetail) (int64, bool) {
			start, hasStart := starts.Lookup(topic.Name, partition.Partition)
			end, hasEnd := ends.Lookup(topic.Name, partition.Partition)
			return end.Offset - start.Offset, hasStart && hasEnd && start.Err == nil && end.Err == nil
		})
		topic.Bytes = total(details[topic.Name], func(partition kadm.PartitionDetail) (int64, bool) {
			log, found := folders[partition.Leader].LookupPartition(topic.Name, partition.Partition)
			return log.Size, found
		})
	}
}

func total(topic kadm.TopicDetail, of func(kadm.PartitionDetail) (int64, bool)) *int64 {
	var sum int64
	for _, partition := range topic.Partitions {
		amount, known := of(partition)
		if !known {
			return nil
		}
		sum += amount
	}
	return &sum
}

// Reader reads one topic. It belongs to one goroutine.
type Reader struct {
	log        *kafka.Viewer
	key, value *decoder
}

// Open finds a topic. The reader lasts no longer than ctx, and has to be closed.
func (c Cluster) Open(ctx context.Context, topic string, written Converters) (*Reader, error) {
	log, err := kafka.View(ctx, c.Client, topic)
	if err != nil {
		return nil, err
	}
	return &Reader{log, newDecoder(ctx, written.Key), newDecoder(ctx, written.Value)}, nil
}

// Close disconnects.
func (r *Reader) Close() { r.log.Close() }
