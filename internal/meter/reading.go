package meter

import (
	"cmp"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/source"
)

// Totals only ever grow.
type Totals struct {
	// Events counts the changes of rows that were committed, and Bytes their size in memory.
	Events, Bytes int64
	// Commits includes those that store only a position.
	Commits, Retries int64
}

func (t *Totals) add(other Totals) {
	*t = Totals{t.Events + other.Events, t.Bytes + other.Bytes, t.Commits + other.Commits, t.Retries + other.Retries}
}

// Detail says how much a Reading holds.
type Detail struct {
	// Steps is at most MostSteps.
	Steps  int
	Tables bool
}

// Reading is a pipeline at one moment. Workers send it to each other as JSON.
type Reading struct {
	Health Health
	// Problem is set exactly if the health is unwell.
	Problem *Problem
	Totals
	// Rate is in events a second.
	Rate float64
	// Lag is the age of the oldest change that waits, or that of the last commit's if that is recent and greater.
	Lag time.Duration
	// LastCommit is that of the last event, or zero.
	LastCommit time.Time
	// Heard is when the source last showed that it is alive, or zero while it is not being read. Merge leaves the earliest.
	Heard time.Time
	Copy  source.Progress
	// OwedTables counts those that a backfill has yet to copy.
	OwedTables int
	History    []Step
	// Tables is in the order in which they first appeared.
	Tables []Table
}

// Reading returns the present one.
func (m *Meter) Reading(detail Detail) Reading {
	now := m.lock()
	defer m.mutex.Unlock()
	reading := Reading{
		Totals: m.totals, Rate: m.history.rate(), Lag: m.oldestWaiting().ageAt(now), LastCommit: m.lastCommit,
		History: m.history.last(detail.Steps),
	}
	reading.Health, reading.Problem = m.judge(now)
	if now.Sub(m.lastCommit) < lately {
		reading.Lag = max(reading.Lag, m.lastLag)
	}
	if m.reading {
		reading.Heard = now.Add(-max(m.silence(now), 0))
	}
	if detail.Tables {
		reading.Tables = slices.Clone(m.tables.list)
	}
	return reading
}

// Blank returns the reading of a pipeline that no meter has seen.
func Blank(detail Detail) Reading {
	return Reading{Health: Idle, Lag: NoLag, History: slices.Repeat([]Step{{Lag: NoLag}}, detail.Steps)}
}

// Merge adds the reading of another share of the pipeline. The worse health and the greater lag stand for both.
func (r *Reading) Merge(other Reading) {
	if other.Health.WorseThan(r.Health) {
		r.Health, r.Problem = other.Health, other.Problem
	}
	r.add(other.Totals)
	r.Rate, r.Lag = r.Rate+other.Rate, max(r.Lag, other.Lag)
	r.Copy, r.OwedTables = cmp.Or(r.Copy, other.Copy), r.OwedTables+other.OwedTables
	if other.LastCommit.After(r.LastCommit) {
		r.LastCommit = other.LastCommit
	}
	if r.Heard.IsZero() || !other.Heard.IsZero() && other.Heard.Before(r.Heard) {
		r.Heard = other.Heard
	}
	for i, step := range other.History[:min(len(other.History), len(r.History))] {
		r.History[i] = Step{r.History[i].Events + step.Events, max(r.History[i].Lag, step.Lag)}
	}
	indexes := make(map[string]int, len(r.Tables))
	for i, table := range r.Tables {
		indexes[table.Name] = i
	}
	for _, table := range other.Tables {
		if i, found := indexes[table.Name]; found {
			r.Tables[i].Counts.Add(table.Counts)
		} else {
			r.Tables = append(r.Tables, table)
		}
	}
}
