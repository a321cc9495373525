package connector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

// SinkPrefix starts the properties of a direct pipeline's sink, and MirrorProperty is the one that names a mirror.
const (
	SinkPrefix     = sinkPrefix
	MirrorProperty = sinkPrefix + urlProperty
)

// OwnProperties declares what a class has whatever is at the pipeline's other end.
func (c Class) OwnProperties() config.Declarations {
	both := c.throughKafka(scope{})
	if c.Type == Sink {
		return both.sink.properties()
	}
	return slices.Concat(both.source.properties(), both.transformProperties(Source, nil), both.tolerance.properties())
}

// KafkaProperties declares what a source connector has for writing to Kafka.
func KafkaProperties() config.Declarations { return new(topicSink).properties() }

// OwnNames returns the properties by which a source of some name shares nothing on its server with another.
func (c Class) OwnNames(name string) config.Values {
	return c.newCapture(nil).ownNames(identifier(name))
}

// undecided stands for a sink that has yet to be chosen. It cannot be opened.
type undecided struct{ holdsTables bool }

func (undecided) properties() config.Declarations { return nil }

func (undecided) place() place { return place{} }

// traits holds nothing against a source that the best sink could take.
func (u undecided) traits() sink.Traits {
	return sink.Traits{HoldsTables: u.holdsTables, Cascading: change.AllCascades}
}

func (undecided) open(run, feed) sink.Store { return nil }

// ParseSource is as Parse, for a source's config whose sink is passed over. The connector can only be looked at, with
// the methods in this file and Sample.
func (d *Defaults) ParseSource(values config.Values) (*Connector, config.Report) {
	var report config.Report
	class, found := requireClass(values, &report, Source)
	if !found {
		return nil, report
	}
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(name, _ string) bool { return strings.HasPrefix(name, sinkPrefix) })
	connector := &Connector{sink: undecided{}}
	return d.settle(connector, d.readDatabase(connector, class, values, nil))
}

// Redact puts each secret reference in the place of what it resolved to.
func (c *Connector) Redact(text string) string { return c.secrets.Redact(text) }

// lookAt is look, with an idle task, a time limit and no secret in its report.
func (c *Connector) lookAt(ctx context.Context, at place, check func(context.Context, *Task) (fault.Problems, error)) config.Report {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	task := c.idleTask()
	defer task.feed.disconnect()
	problems := look(ctx, func(ctx context.Context) (fault.Problems, error) { return check(ctx, task) }, at)
	report := config.Report{Secrets: c.secrets, Warnings: task.Warnings()}
	report.Add(problems...)
	return report
}

// CheckServer finds what would keep a database from being read, whichever of its tables are chosen.
func (c *Connector) CheckServer(ctx context.Context) config.Report {
	return c.lookAt(ctx, c.source.place(), func(ctx context.Context, task *Task) (fault.Problems, error) {
		return task.feed.database.CheckServer(ctx)
	})
}

// CheckSource is the part of Check that needs no sink.
func (c *Connector) CheckSource(ctx context.Context) config.Report {
	return c.lookAt(ctx, c.source.place(), func(ctx context.Context, task *Task) (fault.Problems, error) {
		problems, err := task.feed.Check(ctx)
		if len(problems) > 0 || err != nil || !c.hasTransforms() {
			return problems, err
		}
		return task.checkTransforms(ctx)
	})
}

// List returns the tables that a database's config selects. Their problems hold no secret.
func (c *Connector) List(ctx context.Context) (listings []source.Listing, problems fault.Problems) {
	// Only for a sink of tables does a source look up how its types are spelled.
	spelling := *c
	spelling.sink = undecided{holdsTables: true}
	report := spelling.lookAt(ctx, c.source.place(), func(ctx context.Context, task *Task) (_ fault.Problems, err error) {
		listings, err = task.feed.database.List(ctx)
		return nil, err
	})
	for i := range listings {
		listings[i].Problems = c.redacted(listings[i].Problems)
	}
	return listings, report.Problems
}

func (c *Connector) redacted(problems fault.Problems) fault.Problems {
	report := config.Report{Secrets: c.secrets}
	report.Add(problems...)
	return report.Problems
}

// OutlineTables says what a sink of tables would make of each of the source's.
func (c *Connector) OutlineTables(ctx context.Context, tables []*change.Table) (outlines []sink.Outline, problems fault.Problems) {
	report := c.lookAt(ctx, c.sink.place(), func(ctx context.Context, task *Task) (_ fault.Problems, err error) {
		outliner, can := task.sink.(sink.Outliner)
		if !can {
			return nil, errors.New("this kind of sink cannot show its tables beforehand")
		}
		outlines, err = outliner.Outline(ctx, tables)
		return nil, err
	})
	for i, outline := range outlines {
		outlines[i].Problems = c.redacted(outline.Problems)
	}
	return outlines, c.sinkPrefix.onProblems(report.Problems)
}

// Records returns the plan of a database's records, and how to spell their keys and values as JSON with no schema. That
// is how the converters do, if they are JSON's.
func (c *Connector) Records(ctx context.Context) (planner plan.Planner, key, value format.Format) {
	task := c.idleTask()
	defer task.feed.disconnect()
	task.skipper.running = ctx
	var keys, values json.Format
	if topics, toKafka := c.sink.(*topicSink); toKafka {
		keys, _ = topics.settings.Key.(json.Format)
		values, _ = topics.settings.Value.(json.Format)
	}
	if keys.Schemas, values.Schemas = false, false; task.feed.bytesAreJSON {
		return task.feed.planner, keys, embedding{values}
	}
	return task.feed.planner, keys, values
}
