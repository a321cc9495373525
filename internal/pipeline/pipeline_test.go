package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

// counter is a source of the numbers from 1 to last, one to a batch.
type counter struct {
	last   int64
	urgent bool
	// blocking is the number whose batch says that it is waited for.
	blocking int64
	// span, if set, puts each batch ahead of its checkpoint, but for the multiples of it.
	span  int64
	pause time.Duration
	// padding makes each batch that many bytes larger.
	padding     int
	sent, acked atomic.Int64
}

func number(checkpoint change.Checkpoint) int64 {
	n, _ := strconv.ParseInt(string(checkpoint), 10, 64)
	return n
}

func (*counter) Check(context.Context) (fault.Problems, error) { return nil, nil }

func (*counter) Warnings() []string { return nil }

func (c *counter) Acknowledge(checkpoint change.Checkpoint) { c.acked.Store(number(checkpoint)) }

func (c *counter) Read(ctx context.Context, after change.Checkpoint, out source.Output) error {
	for n := number(after) + 1; n <= c.last; n++ {
		batch := change.NewBatch()
		batch.Append(change.Bytes(make([]byte, c.padding)))
		batch.Changes = append(batch.Changes, change.Change{Position: n})
		batch.Checkpoint, batch.Urgent = strconv.AppendInt(nil, n, 10), c.urgent
		batch.Blocking, batch.Ahead = n == c.blocking, c.span > 0 && n%c.span != 0
		if err := out.Send(ctx, batch); err != nil {
			return err
		}
		c.sent.Store(n)
		time.Sleep(c.pause)
	}
	return nil
}

// ledger is a transactional sink whose commits go through a hook, which decides whether they take effect.
type ledger struct {
	committed, pending []int64
	checkpoint         change.Checkpoint
	commits            int
	hook               func(commit int, apply func()) error
}

func (*ledger) Check(context.Context) (fault.Problems, error) { return nil, nil }

func (l *ledger) Open(context.Context) (sink.Writer, change.Checkpoint, error) {
	return l, l.checkpoint, nil
}

func (l *ledger) Write(_ context.Context, batch *change.Batch) error {
	l.pending = append(l.pending, batch.Changes[0].Position)
	return nil
}

func (l *ledger) Commit(_ context.Context, checkpoint change.Checkpoint) error {
	l.commits++
	return l.hook(l.commits, func() { l.committed, l.pending, l.checkpoint = append(l.committed, l.pending...), nil, checkpoint })
}

func (l *ledger) Close() { l.pending = nil }

func succeed(_ int, apply func()) error {
	apply()
	return nil
}

func run(t *testing.T, from *counter, to *ledger) (health []error, err error) {
	t.Helper()
	p := Pipeline{Source: from, Sink: to, Log: slog.New(slog.DiscardHandler), Health: func(err error) { health = append(health, err) }}
	err = p.Run(t.Context())
	return health, err
}

func TestCommitsOfUnknownOutcomeLoseAndRepeatNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, outage := &counter{last: 6, urgent: true, pause: time.Millisecond}, fault.Transient.Errorf("no reply")
		to := &ledger{hook: func(commit int, apply func()) error {
			if commit != 2 {
				apply()
			}
			if commit == 2 || commit == 4 {
				return outage
			}
			return nil
		}}
		health, err := run(t, from, to)
		if err != nil || !slices.Equal(to.committed, []int64{1, 2, 3, 4, 5, 6}) || from.acked.Load() != 6 {
			t.Errorf("committed %v, acknowledged %d, error %v", to.committed, from.acked.Load(), err)
		}
		if !slices.Equal(health, []error{nil, outage, nil, outage, nil}) {
			t.Errorf("health went %v", health)
		}
	})
}

func TestFailureHoldsThePosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, refusal := &counter{last: 100, urgent: true, pause: time.Millisecond}, errors.New("refused")
		_, err := run(t, from, &ledger{hook: func(commit int, apply func()) error {
			if commit == 3 {
				return refusal
			}
			return succeed(commit, apply)
		}})
		if !errors.Is(err, refusal) || from.acked.Load() != 2 {
			t.Errorf("acknowledged %d, error %v", from.acked.Load(), err)
		}
	})
}

func TestPacedSinkGetsATrickleInFewCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var times []time.Duration
		to := &ledger{hook: func(commit int, apply func()) error {
			times = append(times, time.Since(began))
			return succeed(commit, apply)
		}}
		from := &counter{last: 8, urgent: true, pause: 300 * time.Millisecond}
		p := Pipeline{Source: from, Sink: to, Pace: time.Second, Health: func(error) {}}
		want := []time.Duration{0, from.pause, 2 * from.pause, time.Second, 2 * time.Second, 8 * from.pause}
		if err := p.Run(t.Context()); err != nil || !slices.Equal(times, want) || len(to.committed) != 8 {
			t.Errorf("committed %v at %v, want all at %v; error %v", to.committed, times, want, err)
		}
	})
}

func TestPaceDoesNotHoldUpASourceThatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		from := &counter{last: 16, blocking: 5, urgent: true, pause: time.Second}
		var times []time.Duration
		to := &ledger{hook: func(commit int, apply func()) error {
			times = append(times, time.Since(began)/time.Second)
			return succeed(commit, apply)
		}}
		p := Pipeline{Source: from, Sink: to, Pace: 9500 * time.Millisecond, Health: func(error) {}}
		if err := p.Run(t.Context()); err != nil || !slices.Equal(times, []time.Duration{0, 1, 2, 4, 13, 16}) {
			t.Errorf("committed at the seconds %d; error %v", times, err)
		}
	})
}

func TestBacklogIsCommittedAtIntervalsAndIdlenessAtOnce(t *testing.T) {
	for urgent, want := range map[bool]int{true: 40, false: 4} {
		synctest.Test(t, func(t *testing.T) {
			to := &ledger{hook: succeed}
			if _, err := run(t, &counter{last: 40, urgent: urgent, pause: commitInterval/10 + 1}, to); err != nil || to.commits != want {
				t.Errorf("urgent=%v took %d commits, want %d; error %v", urgent, to.commits, want, err)
			}
		})
	}
}

func TestRowsAheadOfTheirCheckpointWaitForItAWhile(t *testing.T) {
	for name, c := range map[string]struct {
		from    *counter
		timeout time.Duration
		want    []int64
	}{
		"it comes in time":      {&counter{last: 8, span: 4, pause: time.Second}, 0, []int64{4, 8}},
		"the source stops":      {&counter{last: 7, span: 4, pause: time.Second}, 0, []int64{4}},
		"the source stalls":     {&counter{last: 2, span: 4, pause: time.Hour}, 0, []int64{1, 2}},
		"it is far off":         {&counter{last: 7, span: 7, pause: aheadPatience * 2 / 5}, time.Minute, []int64{3, 6, 7}},
		"the sink is impatient": {&counter{last: 4, span: 4, pause: time.Second}, 3 * time.Second, []int64{1, 2, 3, 4}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var ends []int64
			to := &ledger{}
			to.hook = func(_ int, apply func()) error {
				apply()
				ends = append(ends, number(to.checkpoint))
				return nil
			}
			p := Pipeline{Source: c.from, Sink: to, Timeout: c.timeout, Health: func(error) {}}
			if err := p.Run(t.Context()); err != nil || !slices.Equal(ends, c.want) {
				t.Errorf("where %s, commits ended at %v, want %v; error %v", name, ends, c.want, err)
			}
		})
	}
}

func TestStalledSinkBoundsTheSourceInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from := &counter{last: 10, urgent: true, pause: time.Millisecond, padding: queueLength / 2 * change.FullSize}
		_, err := run(t, from, &ledger{hook: func(commit int, apply func()) error {
			if commit == 1 {
				time.Sleep(time.Hour)
				if sent := from.sent.Load(); sent != 3 {
					t.Errorf("the source got %d batches ahead, want the 2 that fill the queue", sent-1)
				}
			}
			return succeed(commit, apply)
		}})
		if err != nil {
			t.Error(err)
		}
	})
}
