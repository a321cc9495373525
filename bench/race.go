package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rowtide/rowtide/test/servers"
)

// A race is one loading of a cell's data, on which contestants take turns.
type race struct {
	cell
	arena      *arena
	isHeadline bool
	// turns has a contestant for each run.
	turns    []string
	perform  func(*race, context.Context) ([]figures, error)
	cleanups []func(context.Context) error
}

func newRace(a *arena, c cell, turns []string) *race {
	return &race{cell: c, arena: a, turns: turns, isHeadline: headline.index(c) >= 0, perform: works[c.work].perform}
}

// run returns the figures of each turn, and leaves the servers as it found them.
func (r *race) run(ctx context.Context) ([]figures, error) {
	measured, err := r.perform(r, ctx)
	if err != nil {
		r.arena.dismissWorkers(true) // Their connectors would keep the databases in use.
	}
	for _, cleanup := range slices.Backward(r.cleanups) {
		if failure := cleanup(context.WithoutCancel(ctx)); failure != nil {
			err = errors.Join(err, fmt.Errorf("clean up: %w", failure))
		}
	}
	return measured, err
}

func (r *race) atEnd(cleanup func(context.Context) error) { r.cleanups = append(r.cleanups, cleanup) }

// eachTurn returns what each turn yields.
func eachTurn[T any](r *race, take func(turn int, contestant string) (T, error)) ([]T, error) {
	yields := make([]T, len(r.turns))
	for turn, contestant := range r.turns {
		var err error
		if yields[turn], err = take(turn, contestant); err != nil {
			return nil, fmt.Errorf("%s: %w", contestant, err)
		}
	}
	return yields, nil
}

// newFolder returns an empty folder that lasts until the end of the race.
func (r *race) newFolder() (string, error) {
	folder, err := os.MkdirTemp("", "rowtide-bench-")
	r.atEnd(func(context.Context) error { return os.RemoveAll(folder) })
	return folder, err
}

// A lane takes a dataset's changes to a destination of its own. It has its own position in the source's log.
type lane interface {
	// prime takes a position at the end of the log, and stops there.
	prime(ctx context.Context) error
	// deliver starts or resumes, and times the delivery of so many events. It then audits the destination.
	deliver(ctx context.Context, events int) (figures, error)
	// close keeps the lane from disturbing later turns.
	close(ctx context.Context) error
}

func (r *race) newLane(ctx context.Context, contestant string, d *dataset) (lane, error) {
	switch {
	case contestant == pipedCopy || contestant == copyAlone:
		return r.newCopyLane(ctx, contestant, d)
	case contestant == subscription:
		return r.newSubscriptionLane(ctx, d)
	case r.sink == "to-kafka":
		return r.newKafkaLane(ctx, contestant, d)
	default:
		return r.newDirectLane(ctx, d)
	}
}

// finish times a lane on the race's events, and closes it.
func (r *race) finish(ctx context.Context, l lane) (figures, error) {
	measured, err := l.deliver(ctx, r.size)
	if err != nil {
		return nil, err
	}
	return measured, l.close(ctx)
}

// sourceConfig returns the config with which a contestant captures a dataset under a name.
func (r *race) sourceConfig(contestant, name string, d *dataset) (servers.Properties, error) {
	config := d.route.config(d.connector(name)).With(servers.Properties{"tombstones.on.delete": "false"})
	if r.shape == "partitions" {
		config = config.With(contestants[contestant].partitioned)
	}
	converters, err := r.converters(contestant)
	return config.With(converters).With(contestants[contestant].source).With(chains[r.transforms](d.topic(name, mainTable))), err
}
