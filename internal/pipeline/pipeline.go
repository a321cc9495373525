// Package pipeline is the one loop that joins any source to any sink.
//
// The source fills batches on its own goroutine while the sink drains them on another. A checkpoint reaches the
// source as an acknowledgement only after the sink has committed it, so the source's log always holds whatever the
// sink lacks. Every failure takes one route: close both ends, open the sink, and resume from the checkpoint that
// it returns.
//
// In a cluster, each attempt checks its assignment, fences the sink, and checks again. A successor is assigned before it
// fences, so whoever passes the second check has fenced before any successor, and is fenced by it in turn.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/crash"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	// commitInterval is how long a transaction stays open under a backlog. Longer saves little, and delays readers.
	commitInterval = 500 * time.Millisecond
	// aheadPatience is how long it may stay open for rows that are ahead of their checkpoint.
	aheadPatience = 5 * time.Second
	// stopGrace is how long a stopping pipeline may take to commit what it has already written.
	stopGrace = 5 * time.Second

	// savedCommits is how many turns a paced sink may save up, so that a change after a quiet time need not wait.
	savedCommits = 2

	// queueLength is how many full batches the source may be ahead of the sink: enough to ride out a commit.
	queueLength = 24

	firstRetryDelay   = 100 * time.Millisecond
	longestRetryDelay = 5 * time.Second
)

// Pipeline moves changes from a source to a sink.
type Pipeline struct {
	Source source.Source
	Sink   sink.Sink
	// WholeTransactions keeps the sink from committing part of a source transaction or of a snapshot.
	WholeTransactions bool
	// Pace is the least time between commits, on average, for a sink that frequent small ones would harm.
	Pace time.Duration
	// Timeout, if set, is how long the sink lets a transaction stay open.
	Timeout time.Duration
	Log     *slog.Logger
	// Meter, if set, measures the pipeline.
	Meter *meter.Meter
	// Health is told of each outage that is being retried, and nil once changes flow again. It must not block.
	Health func(outage error)
	// Owns, if set, returns nil if the pipeline was this process's to run at some moment during the call, and ErrNotOwner if
	// it no longer is. Any other error is an outage.
	Owns func(context.Context) error
	// Ready, if set, must succeed once before the sink is first opened. Its errors count as the sink's.
	Ready func(context.Context) error

	ready bool
}

// Run moves changes, retrying through outages. It returns nil when the source is exhausted, ctx ends or the
// pipeline has another owner, and otherwise the error that stopped it.
func (p *Pipeline) Run(ctx context.Context) error {
	if p.Meter == nil {
		p.Meter = meter.New()
	}
	delay := firstRetryDelay
	var recent reclaims
	for {
		began := time.Now()
		err := p.attempt(ctx, func() { p.Health(nil) })
		if time.Since(began) > 2*longestRetryDelay {
			delay = firstRetryDelay
		}
		if err != nil && ctx.Err() == nil {
			err = p.judge(ctx, err, &recent)
		}
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrNotOwner) {
			return nil
		}
		if fault.ClassOf(err) != fault.Transient {
			return err
		}
		p.Log.Warn("retrying", "in", delay, "cause", err)
		p.Health(err)
		if source.Sleep(ctx, delay) != nil {
			return nil
		}
		delay = min(2*delay, longestRetryDelay)
	}
}

// attempt runs one session, and calls flowing once changes do.
func (p *Pipeline) attempt(ctx context.Context, flowing func()) error {
	if !p.ready && p.Ready != nil {
		if err := p.Ready(ctx); err != nil {
			return err
		}
		p.ready = true
	}
	if err := Confirm(ctx, p.Owns); err != nil {
		return err
	}
	writer, stored, err := p.Meter.Open(ctx, p.Sink)
	if err != nil {
		return err
	}
	defer writer.Close()
	crash.Opened.Visit()
	if err := Confirm(ctx, p.Owns); err != nil {
		return err
	}

	// The sink outlives a stop for a moment, so that it is not cut off in the middle of a commit.
	sinkCtx, cancelSink := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelSink()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancelSink) })()

	length := queueLength
	if p.Pace > 0 { // Such a sink's commits are also the slowest.
		length *= 2
	}
	batches := change.NewQueue(length)
	group, sourceCtx := fault.NewGroup(ctx)
	var sourceErr error
	group.Go(func() error {
		// What the source sent before it failed is sound, and is still delivered.
		defer batches.Close()
		sourceErr = p.Meter.Read(sourceCtx, p.Source, stored, batches)
		return nil
	})
	group.Go(func() error { return p.drain(sinkCtx, batches, writer, sync.OnceFunc(flowing)) })
	if err := group.Wait(); err != nil {
		return err
	}
	if fault.ClassOf(sourceErr) == fault.Fenced {
		return displaced{sourceErr}
	}
	return sourceErr
}

// drain writes batches until the queue closes. It commits at once when the source is idle, and otherwise at
// intervals, so transactions grow with the load and nobody has to tune them.
func (p *Pipeline) drain(ctx context.Context, batches *change.Queue, writer sink.Writer, flowing func()) error {
	var earliest time.Time
	for first := range batches.Ready() {
		checkpoint, err := p.fill(ctx, batches, writer, first, earliest, flowing)
		if err != nil || checkpoint == nil {
			return err
		}
		// A commit that came early leaves no debt.
		earliest = time.Now().Add(p.Pace + min(max(time.Until(earliest), -savedCommits*p.Pace), 0))
		crash.Written.Visit()
		if err := writer.Commit(ctx, checkpoint); err != nil {
			return err
		}
		crash.Committed.Visit()
		p.Source.Acknowledge(checkpoint)
		crash.Acknowledged.Visit()
		flowing()
	}
	return nil
}

// fill writes one transaction's batches, starting with the one given, and returns the last one's checkpoint. It
// returns none if the source stopped at a point where the sink may not commit. Unless the source stops or waits, it goes on
// until the earliest time for a commit.
func (p *Pipeline) fill(
	ctx context.Context, batches *change.Queue, writer sink.Writer, batch *change.Batch, earliest time.Time, flowing func(),
) (change.Checkpoint, error) {
	began := time.Now()
	due := began.Add(max(commitInterval, time.Until(earliest)))
	for {
		if err := writer.Write(ctx, batch); err != nil {
			return nil, err
		}
		visitCrashPoints(batch)
		checkpoint, urgent, ahead := batch.Checkpoint, batch.Urgent, batch.Ahead
		held := batch.Joined || batch.Unfinished && p.WholeTransactions
		if batch.Blocking {
			earliest = time.Now()
		}
		batches.Done(batch)
		batch.Recycle()
		if held {
			flowing() // The commit may be hours away.
			if batch = <-batches.Ready(); batch == nil {
				return nil, nil
			}
			continue
		}
		if urgent && len(batches.Ready()) == 0 {
			due = earliest
		}
		wait := time.Until(due)
		if ahead {
			wait = max(wait, p.patience()-time.Since(began))
		}
		if wait <= 0 {
			return checkpoint, nil
		}
		select {
		case batch = <-batches.Ready():
		case <-time.After(wait):
			return checkpoint, nil
		}
		switch {
		case batch == nil && ahead:
			return nil, nil
		case batch == nil:
			return checkpoint, nil
		}
	}
}

// patience leaves most of the sink's timeout for the commit itself.
func (p *Pipeline) patience() time.Duration {
	return min(aheadPatience, cmp.Or(p.Timeout/4, aheadPatience))
}
