package connector

import (
	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// Defaults is what connectors inherit from their worker's file.
type Defaults struct {
	// Client is the worker's own connection to Kafka, with its secret references resolved.
	Client broker.Properties
	// Group is group.id.
	Group        string
	OffsetsTopic broker.Topic
	ExactlyOnce  bool

	providers     config.Providers
	secrets       config.Secrets
	clients       clients
	policy        overridePolicy
	converters    converters
	createsTopics bool
}

// NewDefaults reads a worker's file. The caller passes the declarations of whatever else the file may hold, which
// are applied in the same pass. The defaults are fit for use only if the report has no problem.
func NewDefaults(values config.Values, others ...config.Group) (*Defaults, config.Report) {
	// The providers come first, because any other value may refer to one. Their problems come up again below.
	var providers config.Providers
	config.Declarations{providers.Properties()}.Apply(values, config.Providers{})

	d := &Defaults{}
	report := append(d.properties(), others...).Apply(values, providers)
	d.secrets = report.Secrets
	return d, report
}

// HasKafka reports whether the worker has a cluster of its own.
func (d *Defaults) HasKafka() bool { return d.Client[bootstrapServers] != "" }

// WorkerProperties declares the part of a worker's file that NewDefaults reads.
func WorkerProperties() config.Declarations { return new(Defaults).properties() }

func (d *Defaults) properties() config.Declarations {
	delivery := config.Named(config.As("enabled", true), config.As("preparing", true), config.As("disabled", false))
	return config.Declarations{d.connectionProperties(), {Title: "Positions and delivery", Properties: []config.Property{{
		Name: "group.id", Default: "rowtide", Value: config.Text.Into(&d.Group), Importance: config.High,
		Help: "The name of the cluster of workers. It is part of each connector's transactional id.",
	}, {
		Name: "offset.storage.topic", Default: "_rowtide-offsets", Importance: config.High,
		Value: config.TopicName.Into(&d.OffsetsTopic.Name),
		Help:  "The compacted topic of the connectors' positions. One that Kafka Connect wrote is adopted.",
	}, {
		Name: "offset.storage.partitions", Default: "1", Value: kafka.PartitionCount.Into(&d.OffsetsTopic.Partitions),
		Help: "The partitions of that topic, if it has to be created.",
	}, {
		Name: "offset.storage.replication.factor", Default: "-1",
		Value: kafka.ReplicationFactor.Into(&d.OffsetsTopic.ReplicationFactor),
		Help:  "The replicas of that topic, if it has to be created.",
	}, {
		Name: "offset.storage.<setting>", Value: config.Collect(&d.OffsetsTopic.Config, ""),
		Help: "A topic-level setting of that topic, if it has to be created.",
	}, {
		Name: "exactly.once.source.support", Default: "enabled", Value: delivery.Into(&d.ExactlyOnce),
		Help: "Commits records and position in one Kafka transaction, unless it is `disabled`, Kafka Connect's default.",
	}, {
		Name: "topic.creation.enable", Default: "true", Value: config.Bool.Into(&d.createsTopics),
		Help: "Whether the `topic.creation.*` properties of connectors apply.",
	}}}, d.converters.workerProperties(), d.providers.Properties()}
}
