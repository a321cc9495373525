package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const insertInterval = time.Second / 500

func latency(ctx context.Context, t *trial, count int) (figures, error) {
	if err := t.startStreaming(ctx); err != nil {
		return nil, err
	}
	cpuBefore, err := cpuTime(t.worker.PID())
	if err != nil {
		return nil, err
	}
	t.expected = append(t.expected, span{created, firstFreeID, count})
	sent, received := make([]time.Time, count), make([]time.Time, count)

	// The inserts begin once the consumer has read what came before them.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return t.audit(groupCtx, func(e event) {
			if e.id >= firstFreeID {
				received[e.id-firstFreeID] = time.Now()
			} else if e.operation == created {
				group.Go(func() error { return t.insertSteadily(groupCtx, sent) })
			}
		})
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	cpuAfter, err := cpuTime(t.worker.PID())
	if err != nil {
		return nil, err
	}

	delays := make([]time.Duration, count)
	for i := range delays {
		delays[i] = received[i].Sub(sent[i])
	}
	slices.Sort(delays)
	measured := cpuFigures(cpuAfter-cpuBefore, count)
	measured[medianLatency] = milliseconds(delays[count/2])
	measured[tailLatency] = milliseconds(delays[count*99/100])
	return measured, nil
}

// insertSteadily inserts a row for each element of sent, and notes there when it did.
func (t *trial) insertSteadily(ctx context.Context, sent []time.Time) error {
	connection, err := t.database.Connect(ctx)
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	began := time.Now()
	for i := range sent {
		time.Sleep(time.Until(began.Add(time.Duration(i) * insertInterval)))
		sent[i] = time.Now()
		if _, err := connection.Exec(ctx, "INSERT INTO orders (id, customer_id, status) VALUES ($1, 1, 'placed')", firstFreeID+i); err != nil {
			return err
		}
	}
	return nil
}
