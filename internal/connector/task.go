package connector

import (
	"context"
	"log/slog"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pipeline"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// Observer is told how a task is doing. Its functions must not block.
type Observer struct {
	Log *slog.Logger
	// Health is told of each outage that is being retried, and nil once changes flow again.
	Health func(outage error)
	// TopicUsed, if set, is told of each topic that is written to, at least once.
	TopicUsed func(topic string)
}

// Task is one run of a connector. Its errors and its log hold nothing that a secret reference resolved to.
type Task struct {
	pipeline pipeline.Pipeline
	source   closingSource
	secrets  config.Secrets
}

// Task assembles the connector's pipeline. It connects to nothing.
func (c *Connector) Task(observer Observer) *Task {
	log := c.secrets.RedactLog(observer.Log)
	settings, events := c.sink, c.events
	events.Columns.Log = log
	settings.Planner = envelope.New(events, c.database.origin())
	settings.Log, settings.TopicUsed = log, observer.TopicUsed
	source := c.database.source(events, log)
	return &Task{source: source, secrets: c.secrets, pipeline: pipeline.Pipeline{
		Source: source,
		Sink:   kafka.New(settings),
		Log:    log,
		Health: func(outage error) { observer.Health(c.Redact(outage)) },
	}}
}

// Run moves changes, retrying through outages. It returns nil when the source is exhausted or ctx ends.
func (t *Task) Run(ctx context.Context) error { return t.secrets.RedactError(t.pipeline.Run(ctx)) }

// Close follows Run when the connector was stopped or deleted on purpose. It may drop the replication slot.
func (t *Task) Close(ctx context.Context) error { return t.secrets.RedactError(t.source.Close(ctx)) }

// Warnings returns what an operator should know about the running task.
func (t *Task) Warnings() []string {
	warnings := t.source.Warnings()
	for i, warning := range warnings {
		warnings[i] = t.secrets.Redact(warning)
	}
	return warnings
}
