// Package meter measures a pipeline: what it has committed, how late that was, and whether it still moves.
//
// A meter is told of each batch and each commit, and has no timer: whatever depends on the passing of time is worked
// out when it is next touched. A row costs a few instructions, with no lock and no allocation.
//
// That nothing is committed proves nothing, since the database may be quiet. So each end has to give other evidence:
//
//   - A sink only ever works inside a call. It is stalled if one call lasts too long, or if it keeps failing changes
//     although it opens and stores a position, as one whose table is locked does. Otherwise it is not to blame.
//   - A source that is in touch with its server either sends changes or gives a source.Pulse, which says that the server
//     has just answered on the very connection that changes would come by. It is stalled if it does neither. A
//     heartbeat is no evidence, because our own clock makes those.
package meter

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
)

// sourceTime is a change.Change.Time.
type sourceTime int64

// never is later than any change.
const never sourceTime = math.MaxInt64

// ageAt is never negative, although the source's clock may be ahead.
func (t sourceTime) ageAt(now time.Time) time.Duration {
	if t == never {
		return NoLag
	}
	return max(now.Sub(time.UnixMicro(int64(t))), 0)
}

// Meter measures one run of a pipeline after another. It is safe for concurrent use.
type Meter struct {
	mutex   sync.Mutex
	totals  Totals
	tables  tables
	history history

	// queued holds the oldest change of each batch on its way to the sink, and written that of all which are past it but
	// not committed.
	queued  []sourceTime
	written sourceTime
	// lastLag is that of the commit at lastCommit.
	lastLag    time.Duration
	lastCommit time.Time

	call   call
	called time.Time
	// refused is when the first call began that the sink has failed since it last got on, or zero.
	refused time.Time
	// uncommitted says that the open transaction has changes.
	uncommitted bool
	// reading is set while the source should be heard from.
	reading bool
	// heard is when that last happened, and moved is when the sink last took or committed a change.
	heard, moved time.Time

	problem *Problem
	failed  bool
	// lastOutage outlasts the recovery from it.
	lastOutage string
}

// New returns a meter at zero.
func New() *Meter {
	return &Meter{tables: tables{indexes: map[string]int{}}, history: newHistory(time.Now()), written: never, lastLag: NoLag}
}

// lock takes the mutex and brings the history up to the time that it returns.
func (m *Meter) lock() time.Time {
	m.mutex.Lock()
	now := time.Now()
	m.history.advance(now, m.oldestWaiting)
	return now
}

func (m *Meter) oldestWaiting() sourceTime {
	if len(m.queued) == 0 {
		return m.written
	}
	return min(m.written, slices.Min(m.queued))
}

// Outage notes one that is being retried, or with nil that changes flow again.
func (m *Meter) Outage(cause error) {
	now := m.lock()
	defer m.mutex.Unlock()
	if cause == nil {
		m.problem = nil
		return
	}
	if m.problem != nil {
		now = m.problem.Since
	}
	m.totals.Retries++
	m.problem, m.lastOutage = &Problem{fault.Transient, cause.Error(), now}, cause.Error()
}

// Fail notes what has stopped the pipeline.
func (m *Meter) Fail(cause error) {
	now := m.lock()
	defer m.mutex.Unlock()
	m.problem, m.failed = &Problem{fault.ClassOf(cause), cause.Error(), now}, true
}

// Reset forgets what the last run left undone, and keeps the counts.
func (m *Meter) Reset() {
	m.lock()
	defer m.mutex.Unlock()
	m.problem, m.failed, m.written, m.lastLag, m.refused = nil, false, never, NoLag, time.Time{}
}
