package connector

import (
	"context"
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/internal/source"
	topics "github.com/rowtide/rowtide/internal/source/kafka"
)

// topicSource is the end that reads a sink connector's records from Kafka.
type topicSource struct {
	scope
	// grouped is unset for a pipeline that no worker manages, which leaves no consumer group behind.
	grouped bool

	converters converters
	overrides  clients
	settings   topics.Settings
}

func (s *topicSource) properties() config.Declarations {
	converters := s.converters.connectorProperties(s.scope, func(key, value, header format.Converter) {
		s.settings.Key, s.settings.Value, s.settings.Header = key, value, header
	})
	clients := s.overrides.overrideProperties()
	clients.Finish = func(report *config.Report) {
		layered := s.worker.layerClients(reading, s.overrides, report)
		s.settings.Client, s.settings.Producer, s.settings.Admin = layered.consumer, layered.producer, layered.admin
	}
	return config.Declarations{s.settings.Properties(), converters, clients}
}

func (s *topicSource) place() place {
	return placeAt("kafka://"+s.settings.Client[bootstrapServers]+"/"+strings.Join(s.settings.Topics, ","), bootstrapServers)
}

func (s *topicSource) complete(r run) topics.Settings {
	settings := s.settings
	settings.Share, settings.Shares = r.Share.Index, r.Share.Of
	if s.grouped {
		settings.Name, settings.Succeeds = r.name, s.values[MigrationMark] != ""
	}
	settings.Tasks = min(settings.Tasks, mostTasks)
	settings.UntilCaughtUp, settings.SkipTruncates = r.untilCaughtUp, r.sink.SkipsTruncates
	settings.Log, settings.TopicUsed = r.Log, r.TopicUsed
	return settings
}

func (s *topicSource) open(r run) feed {
	settings := s.complete(r)
	source := topics.New(settings)
	return feed{
		origin: topicOrigin{source}, planner: source.Planner(), deadLetters: source.DeadLetters(), disconnect: source.Close,
		share: sink.Share{Division: settings.Division(), Index: settings.Share, Positions: source},
	}
}

// topicOrigin is an origin that copies nothing, and knows a table only from its records.
type topicOrigin struct{ *topics.Source }

func (topicOrigin) Progress() source.Progress                       { return source.Progress{} }
func (topicOrigin) Tables(context.Context) ([]*change.Table, error) { return nil, nil }
func (topicOrigin) Close(context.Context) error                     { return nil }
func (topicOrigin) Remove(context.Context) error                    { return nil }

func (s *topicSource) offsets(r run, stored sink.Checkpoints) Offsets {
	return groupOffsets{func() *topics.Source { return topics.New(s.complete(r)) }, stored}
}

// groupOffsets keeps the consumer group in step with the sink's checkpoint. The checkpoint takes precedence, so it is
// changed last: a request that fails half-way can be repeated.
type groupOffsets struct {
	connect func() *topics.Source
	stored  sink.Checkpoints
}

func (g groupOffsets) List(ctx context.Context) ([]kafka.Entry, error) {
	checkpoint, err := g.stored.Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	source := g.connect()
	defer source.Close()
	offsets, err := source.Offsets(ctx, checkpoint)
	entries := make([]kafka.Entry, len(offsets))
	for i, offset := range offsets {
		entries[i] = kafka.Entry{Partition: offset.Partition, Offset: offset.Offset}
	}
	return entries, err
}

func (g groupOffsets) Alter(ctx context.Context, entries []kafka.Entry) error {
	offsets := make([]topics.Offset, len(entries))
	for i, entry := range entries {
		offsets[i] = topics.Offset{Partition: entry.Partition, Offset: entry.Offset}
		if err := offsets[i].Validate(); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalidOffsets, err)
		}
	}
	checkpoint, err := g.stored.Checkpoint(ctx)
	if err != nil {
		return err
	}
	source := g.connect()
	defer source.Close()
	if checkpoint, err = source.Alter(ctx, checkpoint, offsets); err != nil {
		return err
	}
	return g.stored.SetCheckpoint(ctx, checkpoint)
}

func (g groupOffsets) Reset(ctx context.Context) error {
	source := g.connect()
	defer source.Close()
	if err := source.Reset(ctx); err != nil {
		return err
	}
	return g.stored.SetCheckpoint(ctx, nil)
}
