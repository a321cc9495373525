package connector

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
)

const (
	// checkTimeout leaves time to reply before Connect's clients give up.
	checkTimeout = 25 * time.Second
	// startCheckTimeout is how long a check may hold up a start, and so hide an outage.
	startCheckTimeout = 2 * time.Second
)

// Validate checks a config against its declarations and, if it passes, against the servers that it names. It changes
// nothing there.
func (d *Defaults) Validate(ctx context.Context, values config.Values) config.Report {
	connector, report := d.Parse(values)
	if connector != nil {
		report.Merge(connector.Check(ctx))
	}
	return report
}

// Check finds what would keep the connector from working, at both of its ends, and changes nothing.
func (c *Connector) Check(ctx context.Context) config.Report {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	task := c.idleTask()
	defer task.feed.disconnect()

	var atSource, atSink fault.Problems
	var checks sync.WaitGroup
	checks.Go(func() { atSource = look(ctx, task.feed.Check, c.source.place()) })
	checks.Go(func() { atSink = look(ctx, task.sink.Check, c.sink.place()) })
	checks.Wait()
	if len(atSource) == 0 && c.hasTransforms() {
		atSource = look(ctx, task.checkTransforms, c.source.place())
	}
	if len(atSource)+len(atSink) == 0 && task.run.sink.HoldsTables {
		atSink = look(ctx, task.checkTables, c.sink.place())
	}

	report := config.Report{Secrets: c.secrets, Warnings: task.Warnings()}
	report.Add(slices.Concat(atSource, c.sinkPrefix.onProblems(atSink))...)
	return report
}

// positionChecker is a source that can tell whether its log goes on from a checkpoint, and fails if it does not.
type positionChecker interface {
	CheckPosition(context.Context, change.Checkpoint) error
}

// CheckPosition finds that the source has lost changes that the sink never got. It is no part of Check, since a connector
// has to be accepted before it can be resynced.
func (c *Connector) CheckPosition(ctx context.Context) fault.Problems {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	task := c.idleTask()
	defer task.feed.disconnect()
	checker, can := task.feed.origin.(positionChecker)
	if !can {
		return nil
	}
	return look(ctx, func(ctx context.Context) (fault.Problems, error) {
		stored, err := task.sink.Checkpoint(ctx)
		if err != nil {
			return nil, nil //nolint:nilerr // What is wrong with the sink is for Check to say.
		}
		if stored, _, err = backfill.Position(stored); err == nil {
			err = checker.CheckPosition(ctx, stored)
		}
		if fault.ClassOf(err) == fault.HistoryLost {
			return fault.Problems{{Property: c.source.place().property, Message: err.Error()}}, nil
		}
		return nil, err
	}, c.source.place())
}

// Established reports whether the sink is known to hold a position of the connector's.
func (c *Connector) Established(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	checkpoint, err := c.idleTask().sink.Checkpoint(ctx)
	return err == nil && checkpoint != nil
}

// idleTask returns a task for looking at the ends, and not for running.
func (c *Connector) idleTask() *Task { return c.Task(Observer{Log: slog.New(slog.DiscardHandler)}) }

// look runs a check. Not being able to look is a problem with the property that holds the server's address.
func look(ctx context.Context, check func(context.Context) (fault.Problems, error), at place) fault.Problems {
	var problems fault.Problems
	err := fault.Contain(func() (err error) {
		problems, err = check(ctx)
		return err
	})
	if err != nil {
		problems = append(problems, fault.Problem{
			Property: at.property,
			Message:  fmt.Sprintf("%s cannot be checked: %v", at.url, err),
		})
	}
	return problems
}

// checkTables shows the sink what it would be sent.
func (t *Task) checkTables(ctx context.Context) (fault.Problems, error) {
	tables, err := t.feed.Tables(ctx)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	unfiltered := t.connector.source.open(t.run).planner.Then(t.connector.transforms.Apply)
	if problems := t.connector.wanted.check(topicsOf(unfiltered, tables)); len(problems) > 0 {
		return problems, nil
	}
	if checker, can := t.sink.(sink.TableChecker); can {
		return checker.CheckTables(ctx, tables)
	}
	return nil, nil
}

// checkSinkAtStart gives a config that was never validated, or a sink that has changed since, the remedies of the
// preflight. The source needs no such thing, since it reviews its server whenever it connects. Not being able to look
// is an outage, which is left for the pipeline to retry.
func (t *Task) checkSinkAtStart(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startCheckTimeout)
	defer cancel()
	problems, err := t.sink.Check(ctx)
	if err != nil || ctx.Err() != nil {
		return nil
	}
	// Too few brokers for a new topic's replicas may be an outage too, and no topic may be needed.
	problems = slices.DeleteFunc(problems, func(problem fault.Problem) bool {
		return strings.HasPrefix(problem.Property, "topic.creation.")
	})
	return t.connector.sinkPrefix.onProblems(problems).Err()
}
