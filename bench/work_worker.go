package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// restart is timed from a worker's launch until it is healthy. A first start would also time the creation of its topics.
func (r *race) restart(ctx context.Context) ([]figures, error) {
	return eachTurn(r, func(_ int, contestant string) (figures, error) {
		worker, err := r.worker(ctx, contestant)
		if err != nil {
			return nil, err
		}
		if err := worker.Stop(); err != nil {
			return nil, err
		}
		w, started := startWatch(1, nil, nil), make(chan error, 1)
		go func() { started <- worker.Start(ctx) }()
		for len(started) == 0 { // Start waits for health too, but looks too seldom to time it.
			if _, err := worker.Expect(ctx, http.MethodGet, "/health", nil); err == nil {
				break
			}
			time.Sleep(sampleInterval / 2)
		}
		return w.lap(), <-started
	})
}

// A fleet is the connectors of one worker, which all capture the same small table.
type fleet []*connector

// withFleet is timed from registering the first connector until the last has copied the table. It may then measure more.
func withFleet(then func(fleet, context.Context, figures) error) func(*race, context.Context) ([]figures, error) {
	return func(r *race, ctx context.Context) ([]figures, error) {
		d, err := r.newLoadedDataset(ctx, eventsPerTable)
		if err != nil {
			return nil, err
		}
		return eachTurn(r, func(_ int, contestant string) (figures, error) {
			f, destination, err := r.newFleet(ctx, contestant, d)
			if err != nil {
				return nil, err
			}
			w := f[0].watchedBy(startWatch(len(f), d.server, destination.broker))
			if err := f.each(ctx, (*connector).start); err != nil {
				return nil, err
			}
			failure := func(ctx context.Context) error { return f.each(ctx, (*connector).failure) }
			measured, err := destination.await(ctx, slices.Repeat(d.history, len(f)), w, failure)
			if err == nil && then != nil {
				err = errors.Join(then(f, ctx, measured), failure(ctx))
			}
			if err != nil {
				return nil, err
			}
			return measured, f.each(ctx, (*connector).close)
		})
	}
}

func (r *race) newFleet(ctx context.Context, contestant string, d *dataset) (fleet, topics, error) {
	f, names := make(fleet, r.size), make([]string, r.size)
	for i := range f {
		c, err := r.newConnector(ctx, contestant)
		if err != nil {
			return nil, topics{}, err
		}
		if c.config, err = r.sourceConfig(contestant, c.name, d); err != nil {
			return nil, topics{}, err
		}
		f[i], names[i] = c, c.name
	}
	destination, err := r.newTopics(ctx, d, names...)
	return f, destination, err
}

func (f fleet) each(ctx context.Context, do func(*connector, context.Context) error) error {
	for _, c := range f {
		if err := do(c, ctx); err != nil {
			return err
		}
	}
	return nil
}

// idle measures the CPU time of each connector while nothing is written.
func (f fleet) idle(_ context.Context, measured figures) error {
	const settling, period, tick = 2 * time.Second, 5 * time.Second, 10 * time.Millisecond
	time.Sleep(settling)
	before, earlier := f[0].worker.CPUTime()
	time.Sleep(period)
	after, later := f[0].worker.CPUTime()
	measured[idleCPU] = milliseconds(max(after-before, tick)) / period.Seconds() / float64(len(f)) // The kernel counts no finer.
	return errors.Join(earlier, later)
}

// poll times the calls that a dashboard makes, each on a new connection.
func (f fleet) poll(ctx context.Context, measured figures) error {
	const rounds = 300
	var delays []time.Duration
	for round := range rounds {
		c := f[round%len(f)]
		for _, path := range []string{"?expand=status&expand=info", "/" + c.name + "/status", "/" + c.name + "/config"} {
			asked := time.Now()
			if _, err := c.worker.Expect(ctx, http.MethodGet, "/connectors"+path, nil); err != nil {
				return err
			}
			delays = append(delays, time.Since(asked))
		}
	}
	measured.withDelays(delays)
	return nil
}
