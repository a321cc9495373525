package connector

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// topicSink is the end that writes a source connector's records to Kafka.
type topicSink struct {
	scope
	// naming is the source's, once its properties have been applied.
	naming func() naming

	converters converters
	overrides  clients
	settings   kafka.Settings
}

func (s *topicSink) properties() config.Declarations {
	converters := s.converters.connectorProperties(s.scope, func(key, value, header format.Converter) {
		s.settings.Key, s.settings.Value, s.settings.Header = key, value, header
	})
	clients := s.overrides.overrideProperties()
	clients.Finish = func(report *config.Report) {
		layered := s.worker.layerClients(writing, s.overrides, report)
		s.settings.Client, s.settings.Admin, s.settings.Consumer = layered.producer, layered.admin, layered.consumer
	}
	return config.Declarations{s.deliveryProperties(), converters, s.settings.Properties(), clients}
}

func (s *topicSink) deliveryProperties() config.Group {
	const load = "Transactions follow the load."
	var needsExactlyOnce bool
	var offsetsTopic string
	support := config.Named(config.As("requested", false), config.As("required", true))
	return config.Group{Title: "Delivery to Kafka", Properties: []config.Property{{
		Name: "exactly.once.support", Default: "requested", Value: support.Into(&needsExactlyOnce),
		Help: "`required` refuses to run on a worker whose `exactly.once.source.support` is `disabled`.",
	}, {
		Name: "offsets.storage.topic", Value: config.TopicName.Into(&offsetsTopic),
		Help: "Keeps the position in this topic, instead of the worker's. A position in the worker's is not carried over.",
	},
		config.NoEffect("transaction.boundary", config.OneOf("poll", "interval", "connector"), load),
		config.NoEffect("transaction.boundary.interval.ms", config.Long, load),
	}, Finish: func(report *config.Report) {
		s.settings.Group, s.settings.ExactlyOnce, s.settings.Topic = s.worker.Group, s.worker.ExactlyOnce, s.worker.OffsetsTopic
		s.settings.Topic.Name = cmp.Or(offsetsTopic, s.settings.Topic.Name)
		if needsExactlyOnce && !s.worker.ExactlyOnce {
			report.Reject("exactly.once.support", "exactly.once.support is required, and the worker file has "+
				"exactly.once.source.support=disabled; remove one of the two")
		}
	}}
}

func (s *topicSink) place() place {
	return placeAt("kafka://"+s.settings.Client[bootstrapServers]+"/"+s.naming().topicPrefix, bootstrapServers)
}

func (s *topicSink) traits() sink.Traits {
	producer, _ := s.settings.Client.Producer() // Validation reports what is wrong with it.
	return sink.Traits{Timeout: producer.TransactionTimeout}
}

// complete adds what follows from the properties of the source and the worker.
func (s *topicSink) complete(name string) kafka.Settings {
	settings := s.settings
	settings.Connector, settings.Partition, settings.TopicPrefix = name, s.naming().partition, s.naming().topicPrefix
	if !s.worker.createsTopics {
		settings.TopicGroups = nil
	}
	return settings
}

func (s *topicSink) open(r run, from feed) sink.Store {
	settings := s.complete(r.name)
	settings.Planner, settings.Log, settings.TopicUsed = from.planner, r.Log, r.TopicUsed
	if r.rerouted {
		settings.TopicPrefix = ""
	}
	return topicDestination{kafka.New(settings), settings.Offsets, s.naming()}
}

type topicDestination struct {
	*kafka.Sink
	kafka.Offsets
	naming
}

// Open implements sink.Sink.
func (d topicDestination) Open(ctx context.Context) (sink.Writer, change.Checkpoint, error) {
	writer, checkpoint, err := d.Sink.Open(ctx)
	if err != nil || checkpoint != nil || d.adopt == nil {
		return writer, checkpoint, err
	}
	if checkpoint, err = d.Checkpoint(ctx); err != nil {
		writer.Close()
		return nil, nil, err
	}
	return writer, checkpoint, nil
}

func (d topicDestination) Checkpoint(ctx context.Context) (change.Checkpoint, error) {
	entries, err := d.List(ctx)
	for _, entry := range entries {
		if samePartition(entry.Partition, d.partition) {
			return change.Checkpoint(entry.Offset), err
		}
	}
	if err != nil || d.adopt == nil {
		return nil, err
	}
	return d.adopt(entries)
}

func (d topicDestination) SetCheckpoint(ctx context.Context, checkpoint change.Checkpoint) error {
	if checkpoint == nil && d.adopt != nil {
		return d.Reset(ctx) // Or else the original's offsets would be adopted again.
	}
	return d.Alter(ctx, []kafka.Entry{{Partition: d.partition, Offset: json.RawMessage(checkpoint)}})
}
