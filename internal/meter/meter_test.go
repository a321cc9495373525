package meter_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/pipeline"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

var (
	orders = &change.Table{Schema: "public", Name: "orders"}
	users  = &change.Table{Schema: "public", Name: "users"}
)

// ends is a source that takes a test's steps, and a sink that calls its hooks.
type ends struct {
	source.Source
	steps            chan func(context.Context, source.Output) error
	onOpen, onCommit func(context.Context) error
}

func (e *ends) Read(ctx context.Context, _ change.Checkpoint, out source.Output) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case step, more := <-e.steps:
			if !more {
				return nil
			}
			if err := step(ctx, out); err != nil {
				return err
			}
		}
	}
}

func (*ends) Acknowledge(change.Checkpoint) {}

func (e *ends) Open(ctx context.Context) (sink.Writer, change.Checkpoint, error) {
	return e, nil, e.onOpen(ctx)
}

func (*ends) Write(context.Context, *change.Batch) error { return nil }

func (e *ends) Commit(ctx context.Context, _ change.Checkpoint) error { return e.onCommit(ctx) }

func (*ends) Close() {}

func succeed(context.Context) error { return nil }

func taking(duration time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return source.Sleep(ctx, duration) }
}

// rig is the real loop between two ends, under a fake clock.
type rig struct {
	*testing.T
	*ends
	meter *meter.Meter
}

func withRig(t *testing.T, test func(r rig)) {
	synctest.Test(t, func(t *testing.T) {
		both := &ends{steps: make(chan func(context.Context, source.Output) error), onOpen: succeed, onCommit: succeed}
		r := rig{t, both, meter.New()}
		loop := pipeline.Pipeline{
			Source: both, Sink: both, WholeTransactions: true, Meter: r.meter, Health: r.meter.Outage, Log: slog.New(slog.DiscardHandler),
		}
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- loop.Run(ctx) }()
		synctest.Wait()
		test(r)
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func (r rig) step(step func(context.Context, source.Output) error) {
	r.steps <- step
	synctest.Wait()
}

func (r rig) sendBatch(batch *change.Batch) {
	batch.Checkpoint, batch.Urgent = change.Checkpoint("{}"), true
	r.step(func(ctx context.Context, out source.Output) error { return out.Send(ctx, batch) })
}

func (r rig) send(changes ...change.Change) { r.sendBatch(&change.Batch{Changes: changes}) }

func (r rig) pulse() {
	r.step(func(ctx context.Context, _ source.Output) error {
		source.Pulse(ctx)
		return nil
	})
}

func (r rig) wait(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (r rig) reading() meter.Reading { return r.meter.Reading(meter.Detail{Steps: 3, Tables: true}) }

func (r rig) expect(health meter.Health, lag time.Duration, problem string) {
	r.Helper()
	got := r.reading()
	if got.Health != health || got.Lag != lag || (got.Problem != nil) != health.Unwell() ||
		got.Problem != nil && !strings.Contains(got.Problem.Message, problem) {
		r.Errorf("it is %s with lag %v and problem %v, want %s with %v and %q", got.Health, got.Lag, got.Problem, health, lag, problem)
	}
}

func (r rig) expectTables(want ...meter.Table) {
	r.Helper()
	if got := r.reading().Tables; !slices.Equal(got, want) {
		r.Errorf("the tables are %v, want %v", got, want)
	}
}

func (r rig) expectHistory(want ...meter.Step) {
	r.Helper()
	if got := r.reading().History; !slices.Equal(got, want) {
		r.Errorf("the history is %v, want %v", got, want)
	}
}

func made(op change.Op, table *change.Table, ago time.Duration) change.Change {
	return change.Change{Op: op, Table: table, Time: time.Now().Add(-ago).UnixMicro()}
}

func TestCountsFollowTablesAcrossTheirVersions(t *testing.T) {
	withRig(t, func(r rig) {
		altered := &change.Table{Schema: "public", Name: "orders"}
		r.send(change.Change{Op: change.Begin}, made(change.Create, orders, 0), made(change.Update, users, 0), made(change.Create, orders, 0))
		r.send(made(change.Describe, altered, 0), made(change.Delete, altered, 0), made(change.Truncate, users, 0))
		r.send(change.Change{Op: change.Heartbeat})
		r.expectTables(
			meter.Table{Name: "public.orders", Counts: meter.Counts{change.Create: 2, change.Delete: 1}},
			meter.Table{Name: "public.users", Counts: meter.Counts{change.Update: 1, change.Truncate: 1}},
		)
		if got := r.reading(); got.Events != 5 || got.Commits != 3 || got.Bytes == 0 {
			r.Errorf("the totals are %+v", got.Totals)
		}
	})
}

func TestTombstoneCountsOnlyWhereItIsTheDelete(t *testing.T) {
	withRig(t, func(r rig) {
		r.send(made(change.Delete, &change.Table{Topic: "events"}, 0))
		r.send(made(change.Delete, &change.Table{Topic: "events", Tombstones: true}, 0))
		r.send(made(change.Delete, &change.Table{Topic: "rows", Tombstones: true}, 0))
		r.expectTables(
			meter.Table{Name: "events", Counts: meter.Counts{change.Delete: 1}}, meter.Table{Name: "rows", Counts: meter.Counts{change.Delete: 1}},
		)
	})
}

func TestEndlessNewTablesAreCountedTogether(t *testing.T) {
	withRig(t, func(r rig) {
		var changes []change.Change
		for i := range 25_000 {
			changes = append(changes, made(change.Create, &change.Table{Topic: fmt.Sprint("t", i)}, 0))
		}
		r.send(changes...)
		tables := r.reading().Tables
		if last := tables[len(tables)-1]; len(tables) != 10_001 || last.Name != meter.OtherTables || last.Counts[change.Create] != 15_000 {
			r.Errorf("there are %d tables, and the last is %v", len(tables), last)
		}
	})
}

func TestChangeThatIsSentAgainCountsOnce(t *testing.T) {
	withRig(t, func(r rig) {
		insert := made(change.Create, orders, 0)
		r.onCommit = func(context.Context) error { return fault.Transient.Errorf("connection reset") }
		r.send(insert)
		r.wait(4 * time.Second)
		r.expect(meter.Retrying, 4*time.Second, "connection reset")
		r.expectTables(meter.Table{Name: "public.orders"})

		r.onCommit = succeed
		r.send(insert)
		r.wait(2 * time.Second)
		r.expect(meter.Flowing, 4*time.Second, "")
		r.expectHistory(meter.Step{Lag: 2 * time.Second}, meter.Step{Lag: 4 * time.Second}, meter.Step{Events: 1, Lag: 4 * time.Second})
		if got := r.reading(); got.Events != 1 || got.Retries != 1 {
			r.Errorf("the totals are %+v", got.Totals)
		}
	})
}

func TestLongCopyHasARateButNoCountOrLag(t *testing.T) {
	withRig(t, func(r rig) {
		row := change.Change{Op: change.Read, Marker: change.Copied, Table: orders, Time: time.Now().UnixMicro()}
		for range 50 {
			r.sendBatch(&change.Batch{Changes: slices.Repeat([]change.Change{row}, 10), Unfinished: true})
			r.wait(2 * time.Second)
		}
		r.expect(meter.Flowing, meter.NoLag, "")
		if got := r.reading(); got.Events != 0 || got.Rate != 5 {
			r.Errorf("it has %d events and a rate of %v", got.Events, got.Rate)
		}
		r.send()
		r.expectTables(meter.Table{Name: "public.orders", Counts: meter.Counts{change.Read: 500}})
	})
}

func TestQuietDatabaseIsIdle(t *testing.T) {
	withRig(t, func(r rig) {
		r.onCommit = taking(time.Second)
		r.send(made(change.Create, orders, time.Second), made(change.Create, orders, 0))
		r.wait(5 * time.Second)
		r.expect(meter.Flowing, 2*time.Second, "")
		for range 200 {
			r.pulse()
			r.wait(5 * time.Second)
		}
		r.expect(meter.Idle, meter.NoLag, "")
		r.expectHistory(meter.Blank(meter.Detail{Steps: 3}).History...)
	})
}

func TestSourceWhoseClockIsAheadHasNoNegativeLag(t *testing.T) {
	withRig(t, func(r rig) {
		r.send(made(change.Create, orders, -time.Hour))
		r.expect(meter.Flowing, 0, "")
	})
}

func TestSinkThatHangsIsStalledAndItsSourceIsNotBlamed(t *testing.T) {
	withRig(t, func(r rig) {
		slow := taking(time.Hour)
		r.onCommit = func(ctx context.Context) error {
			commit := slow
			slow = succeed
			return commit(ctx)
		}
		r.send() // The changes queue behind a commit that has none.
		r.send(made(change.Create, orders, 0))
		r.wait(20 * time.Second)
		r.expect(meter.Flowing, 20*time.Second, "")
		r.wait(30*time.Minute - 20*time.Second)
		r.expect(meter.Stalled, 30*time.Minute, "sink was asked to commit")
		r.expectHistory(meter.Step{Lag: 1796 * time.Second}, meter.Step{Lag: 1798 * time.Second}, meter.Step{Lag: 1800 * time.Second})

		r.wait(30 * time.Minute)
		r.expect(meter.Flowing, time.Hour, "")
	})
}

func TestSinkThatKeepsTimingOutIsStalledBetweenItsRetries(t *testing.T) {
	withRig(t, func(r rig) {
		began, insert := time.Now(), made(change.Create, orders, 0)
		for try := range 6 {
			r.onCommit = succeed
			r.send() // A new session stores its position, which passes for a recovery.
			r.onCommit = func(context.Context) error {
				time.Sleep(10 * time.Second)
				return fault.Transient.Errorf("lock timeout")
			}
			if r.send(insert); try >= 3 {
				r.expect(meter.Stalled, time.Since(began), "lock timeout")
			}
			r.wait(10 * time.Second)
		}
		r.onCommit = succeed
		r.send(insert)
		r.expect(meter.Flowing, time.Since(began), "")
	})
}

func TestSilentSourceIsStalledDespiteHeartbeats(t *testing.T) {
	withRig(t, func(r rig) {
		began := time.Now()
		for range 60 {
			r.send(change.Change{Op: change.Heartbeat})
			r.wait(time.Second)
		}
		r.expect(meter.Stalled, meter.NoLag, "the source sends neither")
		if since := r.reading().Problem.Since; !since.Equal(began) {
			r.Errorf("it has been stalled since %v, want %v", since, began)
		}
		r.pulse()
		r.expect(meter.Idle, meter.NoLag, "")
	})
}

func TestSourceThatDelaysOrHasFinishedIsIdle(t *testing.T) {
	withRig(t, func(r rig) {
		r.step(func(ctx context.Context, _ source.Output) error { return source.Delay(ctx, time.Hour) })
		r.wait(time.Hour)
		r.expect(meter.Idle, meter.NoLag, "")
		close(r.steps)
		r.wait(time.Hour)
		r.expect(meter.Idle, meter.NoLag, "")
	})
}

func TestSinkThatNeverOpensIsStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{t, &ends{onOpen: taking(time.Hour)}, meter.New()}
		go r.meter.Open(t.Context(), r.ends) //nolint:errcheck // It ends with the test.
		r.wait(time.Minute)
		r.expect(meter.Stalled, meter.NoLag, "sink was asked to open")
	})
}

func TestFailureKeepsItsClassUntilTheNextRun(t *testing.T) {
	gauge := meter.New()
	gauge.Outage(errors.New("refused"))
	gauge.Fail(fault.HistoryLost.Errorf("the slot is gone"))
	if got := gauge.Reading(meter.Detail{}); got.Health != meter.Failed || got.Problem.Class != fault.HistoryLost {
		t.Errorf("it is %s, with %v", got.Health, got.Problem)
	}
	gauge.Reset()
	if got := gauge.Reading(meter.Detail{}); got.Health != meter.Idle || got.Retries != 1 {
		t.Errorf("it is %s after %d retries", got.Health, got.Retries)
	}
}
