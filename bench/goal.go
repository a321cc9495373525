package main

import (
	"cmp"
	"fmt"
	"slices"
)

// An entry is a contestant in a sized cell. Results are kept by entry, so cells with the same baseline share its runs.
type entry struct {
	cell       cell
	contestant string
}

func (e entry) String() string {
	return fmt.Sprintf("%s at %d by %s", e.cell, e.cell.size, e.contestant)
}

// A goal asks that one of Rowtide's figures be so many times better than a baseline's.
type goal struct {
	cell   cell
	metric metric
	ours   entry
	// The baseline is another entry, or else a limit for the figure.
	baseline entry
	limit    float64
	target   float64
}

const (
	// usualTarget holds beside Debezium wherever the list states no other.
	usualTarget = 2
	// frugalTarget is that of the headline's CPU time and memory.
	frugalTarget = 8
	// steadyTarget is that of growth. Linear time and flat memory are both a ratio of 1, less what runs vary by.
	steadyTarget = 0.8
	growthFactor = 10
)

// goals returns what a cell is judged by, the main goal first.
func (c cell) goals(size sizing) []goal {
	g := goal{cell: c, metric: works[c.work].metric, ours: entry{size.of(c).raced(), rowtide}}
	if c.shape == "ten-rows" && g.metric == throughput {
		g.metric = elapsed
	}
	also := func(m metric, target float64) goal {
		further := g
		further.metric, further.target = m, target
		return further
	}

	if c.comparison == "growth" {
		g.baseline, g.target = entry{g.ours.cell.resized(g.ours.cell.size / growthFactor), rowtide}, steadyTarget
		switch {
		case g.metric == elapsed:
			g.metric = throughput
		case c.shape != "tables" && !works[c.work].fixedSize: // Only rows may cost no memory.
			return []goal{g, also(peakMemory, steadyTarget)}
		}
		return []goal{g}
	}

	g.target = 1
	if g.limit = c.limit(); g.limit == 0 {
		g.baseline, g.target = c.baseline()
		g.baseline.cell.delivery = base.delivery
		g.baseline.cell = size.of(g.baseline.cell.raced())
		if c.comparison == "untuned" && g.baseline.contestant == debezium {
			g.baseline.contestant = untunedDebezium
		}
	}
	g.target = cmp.Or(listed(c).target, g.target)
	if headline.index(c) >= 0 && g.metric == throughput {
		return []goal{g, also(workerCPU, frugalTarget), also(peakMemory, frugalTarget)}
	}
	return []goal{g}
}

// limit returns the milliseconds allowed to a cell that has nothing to be compared with, and zero for any other.
func (c cell) limit() float64 {
	switch {
	case c.does("check") && c.shape == "tables":
		return 5000
	case c.does("check", "backfill-lag"), c.does("latency") && c.hasReplica():
		return 1000
	}
	return 0
}

// baseline returns the nearest thing to a cell that another product, or another path of Rowtide's, can do.
func (c cell) baseline() (_ entry, target float64) {
	other := c
	switch {
	case c.does("verify"):
		other.work = "snapshot"
		return entry{other, rowtide}, 1
	case c.does("backfill"):
		other.work = "snapshot"
		return entry{other, rowtide}, 0.5
	case c.does("cat"):
		return entry{c, consoleConsumer}, usualTarget
	case c.source == "couchbase":
		other.source = "mongodb"
		return entry{other, rowtide}, 1
	case c.does("latency"):
		return entry{c, debezium}, 1
	case !c.hasReplica():
		other.sink = "to-kafka"
		return entry{other, debezium}, usualTarget
	case c.does("sink"):
		return c.besideJDBCSink(), usualTarget
	case c.source == "postgres" && c.sink == "to-postgres" && c.does("snapshot"):
		return entry{c, pipedCopy}, 1
	case c.source == "postgres" && c.sink == "to-postgres":
		return entry{c, subscription}, 2
	case c.source == "postgres" && c.sink == "to-clickhouse" && c.does("snapshot"):
		return entry{c, copyAlone}, 0.5
	case c.sink == "to-clickhouse" || c.shape == "tables":
		other.sink = "to-kafka"
		return entry{other, rowtide}, 1
	default:
		return c.besideJDBCSink(), usualTarget
	}
}

// besideJDBCSink returns Debezium's sink, which needs schemas and a SQL source, and has no SQLite or ClickHouse.
func (c cell) besideJDBCSink() entry {
	c.work = "sink"
	if c.format == "json" {
		c.format = "schemas"
	}
	if c.hasDocuments() {
		c.source = base.source
	}
	if c.sink != "to-mysql" {
		c.sink = "to-postgres"
	}
	return entry{c, debezium}
}

// entries returns what must be measured to judge a cell.
func (c cell) entries(size sizing) []entry {
	g := c.goals(size)[0]
	return slices.DeleteFunc([]entry{g.baseline, g.ours}, func(e entry) bool { return e == entry{} })
}

func (g goal) baselineTitle() string {
	title, theirs := contestants[g.baseline.contestant].title, g.baseline.cell
	switch {
	case g.limit > 0:
		return "A limit"
	case g.cell.comparison == "growth":
		return "A tenth of it"
	case theirs.resized(0) != g.ours.cell.resized(0):
		return fmt.Sprintf("%s, `%s`", title, theirs)
	}
	return title
}
