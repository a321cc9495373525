//go:build integration

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/rowtide/rowtide/test/bank"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestMain(m *testing.M) { servers.Main(m) }

// A trial is one source under a workload, with some lanes.
type trial struct {
	t      *testing.T
	ctx    context.Context
	kind   *bank.Kind
	seed   uint64
	source *bank.Bank
	lanes  []*lane
	folder string
	// binary replaces the shipped one.
	binary string
	// survived is told of each fault that fired, once its lane has caught up again.
	survived func(sink, fault string)
}

func newTrial(t *testing.T, kind *bank.Kind, seed uint64) *trial {
	t.Helper()
	return &trial{t: t, ctx: t.Context(), kind: kind, seed: seed, source: bank.Open(t, kind, seed), folder: t.TempDir(), survived: func(_, _ string) {}}
}

// A schedule has the faults of each route.
type schedule map[route][]fault

// run puts the lanes through their first copies, then through their schedules, and then all at once through
// whatever else the test has in mind. It returns what the checker finds.
func (r *trial) run(inCopy []fault, streaming func(*lane) []fault, further ...func() error) error {
	stopWriting := r.source.Start(r.ctx)
	err := inTurn(
		func() error { return r.eachLane(func(l *lane) error { return l.copy(inCopy) }) },
		func() error { return r.eachLane(func(l *lane) error { return l.suffer(streaming(l)) }) },
		func() error { return inTurn(further...) },
	)
	if err := errors.Join(err, stopWriting()); err != nil {
		return err
	}
	return r.eachLane((*lane).judge)
}

func (r *trial) eachLane(step func(*lane) error) error {
	var group sync.WaitGroup
	failures := make([]error, len(r.lanes))
	for i, l := range r.lanes {
		group.Go(func() {
			if err := step(l); err != nil {
				failures[i] = fmt.Errorf("%s to %s, seed %d: %w", r.kind.Name, l.route, r.seed, err)
			}
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

// copy starts the lane, through faults that each leave its first copy unfinished.
func (l *lane) copy(faults []fault) error {
	faults = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !f.fits(l.legs[0]) })
	for _, f := range faults {
		if err := f.inject(l.legs[0]); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	for _, leg := range l.legs {
		if err := leg.start(); err != nil {
			return err
		}
	}
	if err := l.catchUp(); err != nil {
		return fmt.Errorf("after the first copy: %w\n%s", err, l.logs())
	}
	for _, f := range faults {
		l.survived(l.route.String(), f.name)
	}
	return nil
}

// suffer injects each fault into some leg that it fits. Each so hits a pipeline that is delivering.
func (l *lane) suffer(faults []fault) error {
	for i, f := range faults {
		legs := slices.DeleteFunc(slices.Clone(l.legs), func(leg *leg) bool { return !f.fits(leg) })
		if len(legs) == 0 {
			return fmt.Errorf("%s cannot fire here", f.name)
		}
		if err := inTurn(func() error { return f.inject(legs[l.random.IntN(len(legs))]) }, l.catchUp); err != nil {
			return fmt.Errorf("fault %d, %s: %w\n%s", i+1, f.name, err, l.logs())
		}
		l.survived(l.route.String(), f.name)
	}
	return nil
}

// crashServer returns a step that kills a server under all the lanes, and starts it again.
func (r *trial) crashServer(victim bank.Server, sink, name string) func() error {
	return func() error {
		err := inTurn(victim.Kill, func() error { return victim.Start(r.ctx) }, func() error { return r.eachLane((*lane).catchUp) })
		if err != nil {
			return fmt.Errorf("%s, at %s: %w", name, sink, err)
		}
		r.survived(sink, name)
		return nil
	}
}

// follow runs a fixed schedule.
func (r *trial) follow(inCopy []fault, fixed schedule) error {
	for way := range fixed {
		r.addLane(way)
	}
	return r.run(inCopy, func(l *lane) []fault { return fixed[l.route] })
}

// Between them these have every source, every kind of sink and every fault of a leg.
var fixedSchedules = map[*bank.Kind]schedule{
	bank.Postgres: {
		toKafka:                        {lostReply, zombie, crashWindow, crashInBacklog},
		directlyTo(targets.MySQL):      {lostReply, killStalled, crashUnfinished, crashInBacklog},
		directlyTo(targets.ClickHouse): {lostReply, zombie},
		byKafkaTo(targets.ClickHouse):  {kill},
	},
	bank.MySQL: {
		directlyTo(targets.Postgres): {lostReply, crashRestructured, crashBackfilled},
		toStdout:                     {crashDrafted, rival, resetSource},
	},
	bank.MariaDB: {
		directlyTo(targets.SQLite):    {crashWritten, freeze, blackholeSource},
		byKafkaTo(targets.ClickHouse): {crashCommitted, resetSink},
	},
	bank.MongoDB:   {directlyTo(targets.MariaDB): {kill, delaySource, blackholeSink}},
	bank.Couchbase: {directlyTo(targets.Postgres): {crashOpened, crashAcknowledged, delaySink}},
}

func TestFaultsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	for kind, fixed := range fixedSchedules {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			servers.Must(t, newTrial(t, kind, 1).follow(copyFaults, fixed))
		})
	}
}
