package meter

import (
	"fmt"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
)

// Health says in one word whether changes get through.
type Health string

// The healths. A Meter knows nothing of copies, nor why a pipeline does not run, so its owner adds those.
const (
	Flowing    Health = "flowing"  // Changes were committed lately.
	Idle       Health = "idle"     // The source is in touch, and has nothing to deliver.
	Copying    Health = "copying"  // Tables are being copied.
	Stalled    Health = "stalled"  // It runs with no error, and yet what should move does not.
	Retrying   Health = "retrying" // It is waiting out an outage.
	Failed     Health = "failed"
	Paused     Health = "paused"
	Stopped    Health = "stopped"
	Unassigned Health = "unassigned" // No worker runs it, or the one that should does not answer.
)

// Healths lists them all, from the best to the worst.
var Healths = []Health{Stopped, Paused, Idle, Flowing, Copying, Unassigned, Retrying, Stalled, Failed}

// WorseThan compares by the order of Healths.
func (h Health) WorseThan(other Health) bool {
	return slices.Index(Healths, h) > slices.Index(Healths, other)
}

// Unwell reports whether changes are held up although nobody asked for that.
func (h Health) Unwell() bool { return h == Unassigned || h == Retrying || h == Stalled || h == Failed }

// Problem is why a pipeline is unwell.
type Problem struct {
	Class fault.Class
	// Message names the cause and the remedy.
	Message string
	// Since is zero if that is not known.
	Since time.Time
}

const (
	// lately is how long a pipeline counts as flowing after its last change.
	lately = 10 * time.Second
	// sinkPatience is far beyond any one write or commit, each of which is bounded in size.
	sinkPatience = 30 * time.Second
	// sourcePatience outlasts the half minute for which PostgreSQL is deaf while it passes over a large transaction.
	sourcePatience = 45 * time.Second
)

// call is what a pipeline is waiting for its sink to do.
type call string

const (
	noCall     call = ""
	opening    call = "open"
	writing    call = "take a write"
	committing call = "commit"
	closing    call = "close"
)

// judge goes by the evidence that the package comment lists. The caller has the mutex.
func (m *Meter) judge(now time.Time) (Health, *Problem) {
	switch {
	case m.problem != nil && m.failed:
		return Failed, m.problem
	case m.problem != nil:
		return Retrying, m.problem
	case m.uncommitted && !m.refused.IsZero() && now.Sub(m.refused) >= sinkPatience:
		return Stalled, &Problem{fault.Transient, "the sink can be reached, but has committed no change since it failed with: " +
			m.lastOutage, m.refused}
	case m.call != noCall && now.Sub(m.called) >= sinkPatience:
		return Stalled, &Problem{fault.Transient, fmt.Sprintf("the sink was asked to %s and has not answered; look there for a lock, "+
			"a full disk or a dead connection. Nothing is lost while the source keeps its log", m.call), m.called}
	case m.reading && m.silence(now) >= sourcePatience:
		return Stalled, &Problem{fault.Transient, "the source sends neither changes nor word that it has none; see the warnings, " +
			"look there for a long transaction, a lock or a dead connection, and otherwise restart the pipeline", m.heard}
	case m.oldestWaiting() != never || now.Sub(m.moved) < lately:
		return Flowing, nil
	default:
		return Idle, nil
	}
}

// silence leaves out the time spent in the sink, for which the source may have had to wait.
func (m *Meter) silence(now time.Time) time.Duration {
	if m.call != noCall {
		now = m.called
	}
	return now.Sub(m.heard)
}
