package connector

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/avro"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/internal/source"
)

// ErrNoRehearsal is the error for a connector of another kind.
var ErrNoRehearsal = errors.New("only a connector from PostgreSQL, MySQL, MariaDB or MongoDB to Kafka can have one")

// Rehearsal is a source connector that runs beside the real one. It leaves no trace in its database, in Kafka or in a registry.
type Rehearsal struct {
	// Key and Value are its converters.
	Key, Value format.Format

	connector *Connector
	sink      *topicSink
}

// Rehearsal returns the connector's. It connects to nothing.
func (c *Connector) Rehearsal() (*Rehearsal, error) {
	_, fromDatabase := c.source.(*databaseSource)
	sink, toKafka := c.sink.(*topicSink)
	if !fromDatabase || !toKafka {
		return nil, ErrNoRehearsal
	}
	return &Rehearsal{withoutRegistering(sink.settings.Key), withoutRegistering(sink.settings.Value), c, sink}, nil
}

func withoutRegistering(converter format.Format) format.Format {
	registered, isAvro := converter.(avro.Converter)
	if !isAvro || !registered.Register {
		return converter
	}
	registered.Register, registered.UseLatest = false, false
	return registered
}

// Run gives take each record that the connector would write after a checkpoint, as source.Peeker takes one, until ctx ends.
func (r *Rehearsal) Run(ctx context.Context, after change.Checkpoint, take func(*kgo.Record) error) error {
	task := r.connector.idleTask()
	defer task.feed.disconnect()
	task.skipper.running = ctx
	settings := r.sink.complete(r.connector.Name)
	settings.Planner, settings.Key, settings.Value = task.feed.planner, r.Key, r.Value
	peeker, _ := task.feed.origin.(source.Peeker) // Each database is one.
	return task.redact(fault.Contain(func() error { return peeker.Peek(ctx, after, kafka.NewRehearsal(ctx, settings, take)) }))
}
