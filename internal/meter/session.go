package meter

import (
	"context"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

// Open is to.Open, with a writer that is metered. A meter has one writer at a time.
func (m *Meter) Open(ctx context.Context, to sink.Sink) (sink.Writer, change.Checkpoint, error) {
	m.enter(opening, false)
	inner, stored, err := to.Open(ctx)
	m.leave()
	m.mutex.Unlock()
	if err != nil {
		return nil, nil, err
	}
	return &writer{Writer: inner, meter: m, tally: newTally(m), opened: time.Now()}, stored, nil
}

// Read is from.Read, metered. Its output must lead to the writer that is open, and Read must return before that is closed.
func (m *Meter) Read(ctx context.Context, from source.Source, after change.Checkpoint, out source.Output) error {
	m.expect(true)
	defer m.expect(false)
	return from.Read(source.WithPulse(ctx, m.pulse), after, output{out, m})
}

func (m *Meter) expect(reading bool) {
	now := m.lock()
	defer m.mutex.Unlock()
	m.reading, m.heard = reading, now
}

func (m *Meter) pulse(rest time.Duration) {
	now := m.lock()
	defer m.mutex.Unlock()
	m.heard = now.Add(rest)
}

func (m *Meter) enter(next call, uncommitted bool) {
	now := m.lock()
	defer m.mutex.Unlock()
	m.call, m.called, m.uncommitted = next, now, uncommitted
}

// leave is lock, at the end of a call.
func (m *Meter) leave() time.Time {
	now := m.lock()
	if silence := m.silence(now); m.heard.Before(now) {
		m.heard = now.Add(-max(silence, 0))
	}
	m.call = noCall
	return now
}

// output sees changes before they are queued, so that lag rises behind a sink that hangs.
type output struct {
	source.Output
	meter *Meter
}

func (o output) Send(ctx context.Context, batch *change.Batch) error {
	oldest := oldestIn(batch)
	alive := slices.ContainsFunc(batch.Changes, func(c change.Change) bool { return c.Op != change.Heartbeat })
	m := o.meter
	now := m.lock()
	if m.queued = append(m.queued, oldest); alive {
		m.heard = now
	}
	m.mutex.Unlock()
	return o.Output.Send(ctx, batch)
}

// oldestIn passes over the rows of a database's copy, which were not committed at their Time.
func oldestIn(batch *change.Batch) sourceTime {
	oldest := never
	for i := range batch.Changes {
		if c := &batch.Changes[i]; isCounted(c) && c.Time > 0 && (c.Op != change.Read && c.Marker == change.Streamed || c.Table.Topic != "") {
			oldest = min(oldest, sourceTime(c.Time))
		}
	}
	return oldest
}

type writer struct {
	sink.Writer
	meter  *Meter
	tally  *tally
	opened time.Time
	// events and bytes are those of the open transaction.
	events, bytes int64
}

func (w *writer) enter(next call) { w.meter.enter(next, w.events > 0) }

// leave is Meter.leave for a call that may have failed. A write alone may only have filled a buffer, so it takes a commit of
// changes to show that the sink has got on, or else writes over a long time.
func (w *writer) leave(err error) time.Time {
	m, commits := w.meter, w.meter.call == committing
	now := m.leave()
	switch {
	case w.events == 0:
	case err == nil && (commits || now.Sub(w.opened) >= sinkPatience):
		m.refused = time.Time{}
	case err != nil && m.refused.IsZero():
		m.refused = m.called
	}
	return now
}

func (w *writer) Write(ctx context.Context, batch *change.Batch) error {
	m, events := w.meter, w.tally.add(batch)
	if events > 0 {
		w.events, w.bytes = w.events+events, w.bytes+int64(batch.Size())
	}
	w.enter(writing)
	err := w.Writer.Write(ctx, batch)
	now := w.leave(err)
	defer m.mutex.Unlock()
	m.written, m.queued = min(m.written, m.queued[0]), slices.Delete(m.queued, 0, 1)
	if err == nil && events > 0 {
		m.history.write(events)
		m.moved = now
	}
	return err
}

func (w *writer) Commit(ctx context.Context, checkpoint change.Checkpoint) error {
	m := w.meter
	w.enter(committing)
	err := w.Writer.Commit(ctx, checkpoint)
	now := w.leave(err)
	defer m.mutex.Unlock()
	if err != nil {
		return err
	}
	if w.events > 0 {
		m.lastCommit, m.moved, m.lastLag = now, now, m.written.ageAt(now)
		m.history.commit(m.lastLag)
		w.tally.commit()
	}
	m.totals.add(Totals{Events: w.events, Bytes: w.bytes, Commits: 1})
	m.written, m.uncommitted, w.events, w.bytes = never, false, 0, 0
	return nil
}

// Close leaves what was not committed waiting, so that lag rises through an outage.
func (w *writer) Close() {
	m := w.meter
	w.enter(closing)
	w.Writer.Close()
	m.leave()
	defer m.mutex.Unlock()
	m.written, m.queued = m.oldestWaiting(), nil
	m.history.rollBack()
}
