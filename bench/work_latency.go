package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

const insertInterval = time.Second / 500

// A liveLane is one in which single rows can be seen to arrive.
type liveLane interface {
	lane
	// follow starts the lane, and reports each of some rows as it arrives. They are all that the dataset will ever have.
	follow(ctx context.Context, rows span, arrived func(id int)) error
}

// latency is timed from just before each insert until its row is readable.
func (r *race) latency(ctx context.Context) ([]figures, error) {
	return eachTurn(r, func(_ int, contestant string) (figures, error) {
		d, err := r.newLoadedDataset(ctx, 1)
		if err != nil {
			return nil, err
		}
		l, err := r.newLane(ctx, contestant, d)
		if err != nil {
			return nil, err
		}
		delays, err := timeInserts(ctx, d, l.(liveLane), r.size)
		if err != nil {
			return nil, err
		}
		return figures{}.withDelays(delays), l.close(ctx)
	})
}

// timeInserts sees one row through the snapshot and one through the stream, and then inserts so many at a steady rate.
func timeInserts(ctx context.Context, d *dataset, l liveLane, count int) ([]time.Duration, error) {
	const untimed = 2
	sent, received := make([]time.Time, count), make([]time.Time, count)
	opened := make(chan struct{}, untimed)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return l.follow(ctx, span{operation: created, first: 1, count: untimed + count}, func(id int) {
			if id <= untimed {
				opened <- struct{}{}
				return
			}
			received[id-untimed-1] = time.Now()
		})
	})
	group.Go(func() error {
		for _, times := range [untimed][]time.Time{make([]time.Time, 1), sent} {
			select {
			case <-opened:
			case <-ctx.Done():
				return ctx.Err()
			}
			if err := insertSteadily(ctx, d, times); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	delays := make([]time.Duration, count)
	for i := range delays {
		delays[i] = received[i].Sub(sent[i])
	}
	return delays, nil
}

// insertSteadily inserts a row for each element of sent, and notes there when it did.
func insertSteadily(ctx context.Context, d *dataset, sent []time.Time) error {
	began := time.Now()
	for i := range sent {
		time.Sleep(time.Until(began.Add(time.Duration(i) * insertInterval)))
		sent[i] = time.Now()
		if _, err := d.insert(ctx, 1); err != nil {
			return err
		}
	}
	return nil
}

// lagDuringBackfill times one insert after another on its way to a replica, from a backfill's first row to its last.
func (r *race) lagDuringBackfill(ctx context.Context) ([]figures, error) {
	d, err := r.newLoadedDataset(ctx, r.size)
	if err != nil {
		return nil, err
	}
	return eachTurn(r, func(int, string) (figures, error) {
		l, err := r.newDirectLane(ctx, d)
		if err != nil {
			return nil, err
		}
		if err := l.start(ctx); err != nil {
			return nil, err
		}
		if err := l.replica.await(ctx, d, span{first: 1, count: 1}, l.failure); err != nil {
			return nil, err
		}
		var delays []time.Duration
		for len(delays) == 0 || !l.replica.has(ctx, d, span{first: r.size, count: 1}) {
			sent := time.Now()
			probe, err := d.insert(ctx, 1)
			if err != nil {
				return nil, err
			}
			if err := l.replica.await(ctx, d, probe, l.failure); err != nil {
				return nil, err
			}
			delays = append(delays, time.Since(sent))
		}
		return figures{}.withDelays(delays), errors.Join(l.replica.audit(ctx, d), l.close(ctx))
	})
}
