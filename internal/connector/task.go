package connector

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/pipeline"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

// ErrNotOwner is what Observer.Owns returns once the task's share is no longer assigned to its worker.
var ErrNotOwner = pipeline.ErrNotOwner

// Observer gives a task its assignment, and is told how it is doing. Only Owns may block.
type Observer struct {
	Log *slog.Logger
	// Health is told of each outage that is being retried, and nil once changes flow again.
	Health func(outage error)
	// Meter, if set, measures the task. It may have measured earlier ones.
	Meter *meter.Meter
	// TopicUsed, if set, is told of each topic that is written or read, at least once.
	TopicUsed func(topic string)

	// Share is the part of the connector to run. Its Of is at most Connector.MostShares.
	Share Share
	// Owns, if set, is pipeline.Pipeline.Owns. It has to ask the cluster itself, since what a worker remembers may be from
	// before it was frozen. It is safe for concurrent use.
	Owns func(context.Context) error
	// Cluster, if set beside Owns, is the same on all of a cluster's workers and differs for every other cluster. The task
	// then ends the connections that the connector's former owners have left at its source.
	Cluster string
}

// Task is one run of a connector. Its errors and its log hold nothing that a secret reference resolved to.
type Task struct {
	connector *Connector
	run       run
	feed      feed
	sink      sink.Store
	skipper   *skipper
	// source is the feed's origin, within its backfill if it has one.
	source   source.Source
	backfill *backfill.Control
}

// Task assembles the connector's pipeline. It connects to nothing.
func (c *Connector) Task(observer Observer) *Task {
	observer.Log = c.secrets.RedactLog(observer.Log)
	if observer.Meter == nil {
		observer.Meter = meter.New()
	}
	r := run{
		Observer: observer, name: c.Name, untilCaughtUp: c.UntilCaughtUp, sink: c.sink.traits(),
		rerouted: c.transforms.Reroutes(),
	}
	var to sink.Store
	r.wholeCopies = func() bool {
		copier, can := to.(sink.WholeCopier)
		return can && copier.NeedsWholeCopies()
	}
	feed := c.source.open(r)
	feed.planner = c.transformed(feed.planner)
	skipper := &skipper{tolerance: c.tolerance, log: r.Log, deadLetters: feed.deadLetters}
	if skipper.skips || skipper.deadLetters != nil {
		feed.planner = feed.planner.Skipping(skipper.skip)
	}
	to = c.sink.open(r, feed)
	task := &Task{connector: c, run: r, feed: feed, sink: to, skipper: skipper, source: feed.origin}
	if feed.backfill != nil {
		wrapped := backfill.New(feed.database, *feed.backfill)
		task.source, task.backfill = wrapped, wrapped.Control()
	}
	if feed.notifier != nil {
		task.source = feed.notifier.Around(task.source)
	}
	return task
}

// Backfill returns the controls of the task's backfill, or nil if it reads Kafka.
func (t *Task) Backfill() *backfill.Control { return t.backfill }

// Run moves changes, retrying through outages. It returns nil when the source is exhausted, ctx ends or the
// share has another owner.
func (t *Task) Run(ctx context.Context) error {
	defer t.feed.disconnect()
	if t.backfill != nil {
		defer t.backfill.Stop()
	}
	if t.feed.signals != nil {
		defer t.followSignals(ctx)()
	}
	t.skipper.running = ctx
	loop := pipeline.Pipeline{
		Source: t.source, Sink: t.sink, WholeTransactions: t.feed.transactional && t.run.sink.HoldsTables,
		Pace: t.run.sink.Pace, Timeout: t.run.sink.Timeout,
		Log: t.run.Log, Meter: t.run.Meter, Health: t.reportHealth, Owns: t.run.Owns, Ready: t.checkSinkAtStart,
	}
	return t.redact(loop.Run(ctx))
}

func (t *Task) reportHealth(outage error) {
	outage = t.redact(outage)
	t.run.Meter.Outage(outage)
	t.run.Health(outage)
}

// Close follows Run when the connector was stopped or deleted on purpose. It may drop the replication slot.
func (t *Task) Close(ctx context.Context) error { return t.redact(t.feed.Close(ctx)) }

// Remove drops all that the pipeline keeps at its source, and its stored position. What it delivered stays.
//
// The source goes first: it refuses while the pipeline runs, and a sink that is gone must not keep a slot alive.
func (t *Task) Remove(ctx context.Context) error {
	if err := t.feed.Remove(ctx); err != nil {
		return t.redact(err)
	}
	if err := t.sink.SetCheckpoint(ctx, nil); err != nil {
		return t.redact(fmt.Errorf("the source keeps nothing more for the pipeline, but its stored position is left: %w", err))
	}
	return nil
}

// Progress says how far a copy has got.
func (t *Task) Progress() source.Progress { return t.feed.Progress() }

// Reading is that of the task's meter, with what is being copied.
func (t *Task) Reading(detail meter.Detail) meter.Reading {
	reading := t.run.Meter.Reading(detail)
	if t.backfill == nil || reading.Health == meter.Failed {
		return reading
	}
	owed := t.backfill.Status()
	reading.Copy, reading.OwedTables = t.Progress(), len(owed.Tables)
	copying := reading.Copy.Table != "" || owed.Copying || len(owed.Tables) > 0 && !owed.Paused
	if copying && !reading.Health.Unwell() {
		reading.Health = meter.Copying
	}
	return reading
}

// Warnings returns what an operator should know about the running task.
func (t *Task) Warnings() []string {
	warnings := slices.Concat(t.source.Warnings(), t.skipper.warnings())
	if t.feed.signals != nil {
		warnings = append(warnings, t.feed.signals.Warnings()...)
	}
	if warner, warns := t.sink.(sink.Warner); warns {
		warnings = append(warnings, warner.Warnings()...)
	}
	for i, warning := range warnings {
		warnings[i] = t.connector.secrets.Redact(warning)
	}
	return warnings
}

func (t *Task) redact(err error) error { return t.connector.secrets.RedactError(err) }
