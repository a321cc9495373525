package main

import (
	"context"
	"math"
)

// A work is something to time.
type work struct {
	// perform returns the figures of each of a race's turns.
	perform func(*race, context.Context) ([]figures, error)
	// metric is the figure that it is judged by.
	metric metric
	// size is that of the base cell. Other cells are smaller as their events are dearer, unless it is fixed.
	size      int
	fixedSize bool
}

var works = map[string]work{
	"snapshot":           {perform: (*race).snapshot, metric: throughput, size: 800_000},
	"backlog":            {perform: backlog(usualTransaction), metric: throughput, size: 720_000},
	"small-transactions": {perform: backlog(1), metric: throughput, size: 200_000},
	"huge-transaction":   {perform: backlog(math.MaxInt), metric: throughput, size: 1_000_000},
	"sink":               {perform: (*race).drainTopic, metric: throughput, size: 480_000},
	"latency":            {perform: (*race).latency, metric: tailLatency, size: 5_000, fixedSize: true},

	"backfill":     {perform: (*race).snapshot, metric: throughput, size: 2_000_000},
	"backfill-lag": {perform: (*race).lagDuringBackfill, metric: tailLatency, size: 2_000_000},
	"verify":       {perform: (*race).verify, metric: throughput, size: 2_000_000},
	"check":        {perform: (*race).preflight, metric: elapsed, size: 1_000, fixedSize: true},
	"cat":          {perform: (*race).cat, metric: throughput, size: 500_000},

	"start":      {perform: (*race).restart, metric: elapsed, size: 1, fixedSize: true},
	"connectors": {perform: withFleet(nil), metric: elapsed, size: 10, fixedSize: true},
	"idle":       {perform: withFleet(fleet.idle), metric: idleCPU, size: 10, fixedSize: true},
	"api":        {perform: withFleet(fleet.poll), metric: medianLatency, size: 10, fixedSize: true},
}

// snapshot is timed from the start until every existing row is readable.
func (r *race) snapshot(ctx context.Context) ([]figures, error) {
	d, err := r.newLoadedDataset(ctx, r.size)
	if err != nil {
		return nil, err
	}
	return eachTurn(r, func(_ int, contestant string) (figures, error) {
		l, err := r.newLane(ctx, contestant, d)
		if err != nil {
			return nil, err
		}
		return r.finish(ctx, l)
	})
}

const usualTransaction = 100

// backlog is timed from resuming until all that was written meanwhile is readable.
func backlog(perTransaction int) func(*race, context.Context) ([]figures, error) {
	return func(r *race, ctx context.Context) ([]figures, error) {
		d, err := r.newLoadedDataset(ctx, 1)
		if err != nil {
			return nil, err
		}
		lanes, err := eachTurn(r, func(_ int, contestant string) (lane, error) {
			l, err := r.newLane(ctx, contestant, d)
			if err != nil {
				return nil, err
			}
			return l, l.prime(ctx)
		})
		if err != nil {
			return nil, err
		}
		if _, err := r.writeBacklog(ctx, d, perTransaction); err != nil {
			return nil, err
		}
		return eachTurn(r, func(turn int, _ string) (figures, error) { return r.finish(ctx, lanes[turn]) })
	}
}

// writeBacklog writes the race's changes, and returns the rows that end them. Whatever has those has all that came before.
func (r *race) writeBacklog(ctx context.Context, d *dataset, perTransaction int) (ending span, err error) {
	// Debezium resumes by reading ahead to the first new transaction and then starting again. A small one in front spares
	// it decoding a huge one twice.
	if _, err := d.insert(ctx, 1); err != nil {
		return span{}, err
	}
	var changes []span
	switch {
	case r.does("huge-transaction") || r.transforms == "outbox" || r.source == "couchbase":
		changes = []span{d.newRows(created, r.size)}
	case r.shape == "hot-keys":
		changes = d.churn(r.size)
	default:
		changes = d.mixture(r.size)
	}
	if err := d.change(ctx, perTransaction, changes...); err != nil {
		return span{}, err
	}
	const rowsToReachAPartition = 20
	if ending, err = d.insert(ctx, 1+rowsToReachAPartition*(r.partitions()-1)); err != nil {
		return span{}, err
	}
	return ending, d.settle(ctx)
}
