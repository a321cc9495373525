package bank

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// An Audit holds one destination against the journal. It serves one goroutine at a time.
type Audit struct {
	// Health, if set, ends any wait with its error.
	Health func(context.Context) error

	bank        *Bank
	destination destination
	// atomic requires that no reader see a part of a transaction.
	atomic bool
	// repeats allows an event to come again.
	repeats bool
	// started is a moment by which the first copy had arrived, or zero.
	started int64
}

// AuditTopics audits the events in some topics, which have no schemas.
func (b *Bank) AuditTopics(t *testing.T, kafka *servers.Kafka, topics []string) *Audit {
	t.Helper()
	events := b.newFeed()
	events.follow(t, kafka, topics)
	return &Audit{bank: b, destination: events}
}

// AuditLines audits printed events. Each process that prints needs an output of its own.
func (b *Bank) AuditLines() (audit *Audit, newOutput func() io.Writer) {
	events := b.newFeed()
	return &Audit{bank: b, destination: events, repeats: true}, events.lines
}

func (b *Bank) newFeed() *feed { return &feed{decode: b.kind.decode, keyOf: b.keyOf} }

// AuditMirror audits a database that is fed directly.
func (b *Bank) AuditMirror(target *targets.Target) *Audit {
	atomic := b.kind.Relational() && target.Kind != targets.ClickHouse
	return &Audit{bank: b, destination: mirror{target, b.kind.keyColumn}, atomic: atomic}
}

// AuditSink audits a database that is fed through Kafka.
func (b *Bank) AuditSink(target *targets.Target) *Audit {
	return &Audit{bank: b, destination: mirror{target, b.kind.keyColumn}}
}

// Await waits for a check to succeed. Meanwhile Health must hold, and no reader see a part of a transaction.
func (a *Audit) Await(ctx context.Context, check func(context.Context) error) error {
	lagging := time.AfterFunc(2*time.Second, func() { a.bank.laggards.Add(1) })
	defer func() {
		if !lagging.Stop() {
			a.bank.laggards.Add(-1)
		}
	}()
	return servers.Poll(ctx, servers.Patience, func(ctx context.Context) error {
		if a.Health != nil {
			if err := a.Health(ctx); err != nil {
				return servers.Final(err)
			}
		}
		if a.atomic && a.started > 0 {
			if err := a.destination.(mirror).checkTotal(ctx); err != nil {
				return err
			}
		}
		return check(ctx)
	})
}

// CatchUp waits for a transaction that is yet to begin, and requires all earlier ones to have arrived by then.
// So it sees a wrong row that a later write would mend. Its first success marks the end of the first copy.
func (a *Audit) CatchUp(ctx context.Context) error {
	moment := a.bank.Tick()
	err := a.Await(ctx, func(ctx context.Context) error {
		keys, err := a.destination.highestKeys(ctx)
		if err != nil {
			return err
		}
		if slices.Min(keys) <= firstReceipt+2*moment {
			return errors.New("no new receipt has arrived")
		}
		rows, err := a.destination.rows(ctx, false)
		if err != nil {
			return err
		}
		// A first copy may be arriving beside the stream, and a document source keeps no order across keys.
		if err = a.bank.checkRows(moment, rows); err != nil && a.started > 0 && a.bank.kind.Relational() {
			return servers.Final(err)
		}
		return err
	})
	if err != nil || a.started > 0 {
		return err
	}
	a.started = a.bank.Tick()
	if copied, is := a.destination.(mirror); is && copied.Kind == targets.ClickHouse {
		// It shows rows before it stores their position. Until it has, a fault would start the copy again.
		return a.Await(ctx, copied.checkPosition)
	}
	return nil
}

// Judge compares every value and every event, once writing has ended.
func (a *Audit) Judge(ctx context.Context) error {
	end := a.bank.Tick()
	compare := func(whole bool) error {
		rows, err := a.destination.rows(ctx, whole)
		if err != nil {
			return err
		}
		return a.bank.checkRows(end, rows)
	}
	if err := a.Await(ctx, func(context.Context) error { return compare(false) }); err != nil {
		return err
	}
	if events, is := a.destination.(*feed); is {
		promised := a.bank.kind.promise
		promised.repeats = a.repeats
		return a.bank.checkEvents(promised, a.started, events.delivered())
	}
	copied := a.destination.(mirror)
	if err := compare(true); err != nil || copied.Kind != targets.ClickHouse {
		return err
	}
	return errors.Join(copied.Optimize(ctx), compare(true))
}
