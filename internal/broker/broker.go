// Package broker holds what every user of Kafka in Rowtide shares: Java's client properties, the meaning of the
// broker's errors, and compacted topics that hold state.
package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/fault"
)

// Properties configure a client, under the names that Kafka's Java clients use and with no prefix such as
// "producer.". They may hold secrets. Names that no Java client knows are ignored, as Java ignores them, so a whole
// worker file will do.
type Properties map[string]string

// Validate finds the properties that are malformed or refused. It reads key and trust stores, but connects to nothing.
func (p Properties) Validate() fault.Problems { panic("unwritten") }

// Connect returns a client, which dials when it is first used. The options override the properties.
func (p Properties) Connect(options ...kgo.Opt) (*kgo.Client, error) { panic("unwritten") }

// Classify gives an error from a Kafka client its fault.Class, and its remedy if it has one. Nil stays nil.
func Classify(err error) error { panic("unwritten") }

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

// EnsureCompacted creates a compacted topic, or adopts the existing one if it is compacted.
func EnsureCompacted(ctx context.Context, client *kgo.Client, topic Topic) error { panic("unwritten") }

// ReadToEnd visits every committed record that a topic held when it was called, in order within each partition. It
// waits for open transactions to end. A topic that does not exist is empty.
func ReadToEnd(ctx context.Context, properties Properties, topic string, visit func(*kgo.Record)) error {
	panic("unwritten")
}
