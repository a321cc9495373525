package main

import "context"

// A scenario is a kind of work to time.
type scenario struct {
	name  string
	timed string
	count int
	run   func(ctx context.Context, t *trial, count int) (figures, error)
}

func (s scenario) String() string { return s.name }

var scenarios = []scenario{
	{"snapshot", "from registering the connector until every existing row is readable", 2_000_000, snapshot},
	{"backlog", "from resuming until caught up, 100 rows a transaction", 2_000_000, backlog(100)},
	{"small-transactions", "from resuming until caught up, one row a transaction", 300_000, backlog(1)},
	{"large-transaction", "from resuming until caught up, all rows in one transaction", 5_000_000, largeTransaction},
	{"latency", "from an INSERT until a consumer has it, 500 transactions a second", 5_000, latency},
}

func snapshot(ctx context.Context, t *trial, count int) (figures, error) {
	if err := t.write(ctx, 1000, span{read, 1, count}); err != nil {
		return nil, err
	}
	if err := t.database.Run(ctx, "VACUUM ANALYZE orders"); err != nil {
		return nil, err
	}
	return t.timeDelivery(ctx, count, t.register)
}

func backlog(perTransaction int) func(context.Context, *trial, int) (figures, error) {
	return func(ctx context.Context, t *trial, count int) (figures, error) {
		return catchUp(ctx, t, count, perTransaction, mixture(firstFreeID, count)...)
	}
}

func largeTransaction(ctx context.Context, t *trial, count int) (figures, error) {
	// Debezium resumes by reading ahead to the first new transaction and then starting
	// again. A small one in front spares it decoding the large one twice.
	return catchUp(ctx, t, count, count, span{created, firstFreeID, 1}, span{created, firstFreeID + 1, count})
}

// catchUp times a connector on changes that were made while it was stopped.
func catchUp(ctx context.Context, t *trial, count, perTransaction int, changes ...span) (figures, error) {
	if err := t.startStreaming(ctx); err != nil {
		return nil, err
	}
	if err := t.stop(ctx); err != nil {
		return nil, err
	}
	if err := t.write(ctx, perTransaction, changes...); err != nil {
		return nil, err
	}
	return t.timeDelivery(ctx, count, t.resume)
}
