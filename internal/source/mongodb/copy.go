package mongodb

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/mongoevent"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// copier reads collections while the stream waits. It is the output of its own snapshot.
type copier struct {
	*session
	started time.Time
	copies  []*collectionCopy
	// truncates is set if the sink is first told that the collections are empty.
	truncates bool
	// inParts is set if the position's progress follows the ranges.
	inParts bool
	// debts wait for the batch whose checkpoint leaves them out.
	debts []change.Debt
}

type collectionCopy struct {
	surveyed
	// from is where it starts, and filter selects some of its documents. Either may be nil.
	from, filter bson.Raw
	// announced is set if it replaces what a replica holds.
	announced bool
	// owed is set if a backfill takes over as soon as a replica has its sample.
	owed bool

	events *mongoevent.Collection
	// count estimates its documents.
	count int64
}

func newCopier(of *session) *copier { return &copier{session: of, started: time.Now()} }

// add passes over a collection that is mirrored, but no longer captured.
func (c *copier) add(ctx context.Context, next collectionCopy) (err error) {
	if next.events, err = c.meet(next.namespace); next.events == nil {
		return err
	}
	if next.filter == nil {
		next.filter = c.settings.snapshotFilters[next.String()]
	}
	next.count, err = c.server.estimate(ctx, next.namespace)
	c.copies = append(c.copies, &next)
	return err
}

// run ends with a batch that has the position done, unless it is in parts and spends its budget first.
func (c *copier) run(ctx context.Context, done position) error {
	done.mirrored = c.at.mirrored
	work := snapshot.Snapshot[idRange]{Ranges: c.ranges(ctx), During: c.at.checkpoint(), After: done.checkpoint(), Reached: c.reached}
	if c.inParts {
		work.Budget = c.settings.snapshot.NewBudget(nil)
	}
	after, err := c.server.now(ctx)
	if err != nil {
		return err
	}
	if err := c.announce(ctx, work.During); err != nil {
		return err
	}
	var documents int64
	for _, collection := range c.copies {
		documents += collection.count
	}
	count := c.Start(int64(len(c.copies)), documents)
	defer c.Stop()
	for range c.settings.snapshot.MostReaders() {
		work.Readers = append(work.Readers, c.newReader(after, count))
	}
	if len(c.copies) > 0 {
		c.log.Info("snapshot started", "collections", len(c.copies), "readers", len(work.Readers), "position", c.at.time().String())
	}
	if err := work.Run(ctx, c); errors.Is(err, snapshot.ErrBudgetSpent) {
		c.log.Info("snapshot paused", "cause", err)
		return nil
	} else if err != nil {
		return err
	}
	if c.at = done; len(c.copies) > 0 {
		c.log.Info("snapshot read")
	}
	return nil
}

func (c *copier) newReader(after clusterTime, count *snapshot.Count) snapshot.Reader[idRange] {
	own := reader{server: c.server, marker: change.Copied, after: after, started: c.started}
	return func(ctx context.Context, next idRange, out source.Output) error {
		return count.Range(next.events.Table, out, func(out source.Output) error {
			if next.err != nil || next.deferred {
				return next.err
			}
			return own.read(ctx, next, out)
		})
	}
}

// announce tells the sink what becomes of the documents that it has.
func (c *copier) announce(ctx context.Context, during change.Checkpoint) error {
	var truncates, copies []change.Change
	batch := change.NewBatch()
	for _, collection := range c.copies {
		notice := change.Change{Table: collection.events.Table, Time: c.started.UnixMicro(), Origin: mongoevent.NoOrigin(batch)}
		if notice.Op = change.Truncate; c.truncates {
			truncates = append(truncates, notice)
		}
		if notice.Op = change.Copy; c.settings.Replica && collection.announced {
			copies = append(copies, notice)
		}
	}
	if batch.Changes = slices.Concat(truncates, copies); len(batch.Changes) == 0 {
		return nil
	}
	batch.Checkpoint, batch.Unfinished = during, true
	return c.out.Send(ctx, batch)
}

// reached follows the end of each range.
func (c *copier) reached(ended idRange) change.Checkpoint {
	if ended.deferred {
		c.debts = append(c.debts, change.Debt{Table: ended.String(), From: cursorAt(ended.from)})
	}
	if !c.inParts || ended.early && ended.to != nil {
		return nil
	}
	c.at.progress = &progress{Collection: ended.namespace, Rest: ended.to}
	return c.at.checkpoint()
}

// Send implements source.Output.
func (c *copier) Send(ctx context.Context, batch *change.Batch) error {
	if !batch.Unfinished {
		batch.Owed, c.debts = c.debts, nil
	}
	return c.out.Send(ctx, batch)
}
