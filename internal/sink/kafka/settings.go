package kafka

import (
	"encoding/json"
	"log/slog"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

// Settings configure a Sink.
type Settings struct {
	// Offsets says where the connector's position is kept, and how to reach Kafka.
	Offsets
	// Partition is the JSON object by which the source names itself in the offsets topic, such as
	// {"server":"shop"}.
	Partition json.RawMessage

	Planner            plan.Planner
	Key, Value, Header format.Format

	// TopicGroups are the groups of topic.creation.groups in order, then the default group. A missing topic is
	// created by the first that takes it. With none, it gets the broker's defaults.
	TopicGroups []TopicGroup
	// TopicPrefix, if set, starts the name of every data topic. Check looks at the ACLs on it.
	TopicPrefix string
	// TopicUsed, if set, is told of each topic that is written to, once between commits. It must not block.
	TopicUsed func(topic string)
	// Log, if set, is told of each topic that is created.
	Log *slog.Logger
}

// Offsets locates one connector's position.
type Offsets struct {
	// Client holds the worker's connection properties, overlaid with its producer.* and then the connector's
	// producer.override.*, both without their prefixes.
	Client broker.Properties
	// Admin and Consumer are the same for admin.* and consumer.*. Admin creates and describes topics, and Consumer
	// reads the offsets topic. Where one is nil, Client serves.
	Admin, Consumer broker.Properties

	// Group is the worker's group.id, and Connector the connector's name.
	Group, Connector string
	// Topic is the offsets topic. It is created if it is missing.
	Topic broker.Topic
	// ExactlyOnce commits records and position in one transaction.
	ExactlyOnce bool
}

// TopicGroup says how to create some topics.
type TopicGroup struct {
	// Name is the group's name in topic.creation.NAME.*.
	Name string
	// Topics picks the group's topics. The zero Filter, which the default group has, takes all.
	Topics pattern.Filter
	// Partitions and ReplicationFactor may be broker.Default.
	Partitions        int32
	ReplicationFactor int16
	// Config holds topic-level settings, such as cleanup.policy.
	Config map[string]string
}
