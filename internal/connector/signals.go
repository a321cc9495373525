package connector

import (
	"context"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/notify"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/signal"
)

// signalProperties declares those of signals and notifications, and has the database capture the signal tables.
func (s *databaseSource) signalProperties() config.Declarations {
	return config.Declarations{s.signals.Properties(), s.notifications.Properties(), {Finish: func(report *config.Report) {
		var err error
		if s.unlisted, err = s.database.captureSignals(s.signals.Tables()); err != nil {
			report.Reject("signal.data.collection", "signal.data.collection cannot be captured: %v", err)
		}
	}}}
}

// listen joins a feed to its signals and its notifications.
func (s *databaseSource) listen(r run, from feed) feed {
	notifications := s.notifications
	if r.sink.HoldsTables {
		notifications, from.planner = notifications.WithoutTopics(), withoutTables(from.planner, s.unlisted)
	}
	from.signals = signal.NewReader(s.signals, s.events.Topics.Prefix, r.Log)
	if len(s.signals.Tables()) > 0 {
		from.backfill.Signals = from.signals.InBatch
	}
	if !notifications.Enabled() {
		return from
	}
	from.notifier = notify.New(notifications, s.events.Topics.Prefix, r.Log, func(ctx context.Context) (names []string) {
		tables, _ := from.Tables(ctx) // They only go into a notification, which is no reason to stop.
		for _, table := range tables {
			if copied, _ := s.database.copies(table.String()); copied {
				names = append(names, table.String())
			}
		}
		return names
	})
	from.backfill.Notify = from.notifier.Report
	from.backfill.Signals = func(batch *change.Batch) []backfill.Command {
		from.notifier.Watch(batch)
		return from.signals.InBatch(batch)
	}
	return from
}

// withoutTables keeps out of a replica the tables that are captured only for their signals.
func withoutTables(planner plan.Planner, names []string) plan.Planner {
	return func(variant plan.Variant) ([]plan.Shape, error) {
		if variant.Table != nil && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, variant.Table.String()) }) {
			return nil, nil
		}
		return planner(variant)
	}
}

// followSignals reads the signal topic until the function that it returns is called.
func (t *Task) followSignals(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		t.feed.signals.FollowTopic(ctx, t.backfill)
	}()
	return func() {
		cancel()
		<-ended
	}
}
