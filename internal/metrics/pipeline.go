package metrics

import (
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/verify"
)

// mostTables is how many tables of one pipeline get series of their own.
const mostTables = 100

var (
	info     = gauge("pipeline_info", "Always 1. Its labels say what the pipeline joins.", "connector", "kind", "source", "sink")
	state    = gauge("pipeline_state", "1 for the pipeline's state in Kafka Connect's terms.", "connector", "state")
	health   = gauge("pipeline_health", "1 for the pipeline's health.", "connector", "health")
	warnings = gauge("pipeline_warnings", "Warnings that the pipeline's status shows.", "connector")

	events      = counter("events_total", "Changes that the sink has committed.", "connector")
	tableEvents = counter("table_events_total", "Committed changes by table, or by topic where Kafka is read.", "connector", "table", "op")
	eventBytes  = counter("event_bytes_total", "Size in memory of the changes that the sink has committed.", "connector")
	commits     = counter("commits_total", "Commits at the sink, with those that store only a position.", "connector")
	retries     = counter("retries_total", "Times that an outage has made the pipeline start again.", "connector")
	lag         = gauge("lag_seconds", "Time from the source's commit to the sink's, or to now while a change waits.", "connector")
	lastEvent   = gauge("last_event_timestamp_seconds", "When the sink last committed a change.", "connector")
	heard       = gauge("source_heard_timestamp_seconds", "When the source last sent a change or a sign of life.", "connector")

	snapshotRows     = gauge("snapshot_rows", "Rows that the running snapshot has read.", "connector")
	snapshotProgress = gauge("snapshot_progress_ratio", "Estimated share of its rows that the running snapshot has read.", "connector")
	backfillTables   = gauge("backfill_tables", "Tables that a backfill has yet to copy.", "connector")

	verifications    = counter("verifications_total", "Comparisons of the copy with its source that have ended.", "connector", "verdict")
	lastVerdict      = gauge("verification_verdict", "1 for the verdict of the last comparison.", "connector", "verdict")
	lastVerification = gauge("verification_timestamp_seconds", "When the last comparison ended.", "connector")
)

var opNames = [len(meter.Counts{})]string{
	change.Read: "read", change.Create: "create", change.Update: "update", change.Delete: "delete", change.Truncate: "truncate",
}

func (s subject) putPipeline(p Pipeline) {
	s.put(info, 1, p.Kind, p.Source.Kind, p.Sink.Kind)
	putChoice(s, state, p.State, connect.Running, connect.Paused, connect.Stopped, connect.Restarting, connect.Failed, connect.Unassigned)
	putChoice(s, health, p.Health, meter.Healths...)
	s.put(warnings, float64(len(p.Warnings)))

	s.put(events, float64(p.Events))
	s.put(eventBytes, float64(p.Bytes))
	s.put(commits, float64(p.Commits))
	s.put(retries, float64(p.Retries))
	s.put(lag, max(p.Lag, 0).Seconds())
	if !p.LastCommit.IsZero() {
		s.put(lastEvent, secondsOf(p.LastCommit))
	}
	if !p.Heard.IsZero() {
		s.put(heard, secondsOf(p.Heard))
	}
	s.putTables(p.Tables)

	if p.Copy.Table != "" {
		s.put(snapshotRows, float64(p.Copy.Rows))
		s.put(snapshotProgress, min(max(p.Copy.Fraction, 0), 1))
	}
	s.put(backfillTables, float64(p.OwedTables))
	s.putVerifications(p.Verifications)
}

// putTables favours the first tables rather than the busiest, since one that changed sides would make a counter fall.
func (s subject) putTables(tables []meter.Table) {
	var others meter.Counts
	for i, table := range tables {
		if i < mostTables && table.Name != meter.OtherTables {
			s.putCounts(table.Name, table.Counts)
		} else {
			others.Add(table.Counts)
		}
	}
	s.putCounts(meter.OtherTables, others)
}

func (s subject) putCounts(table string, counts meter.Counts) {
	for op, count := range counts {
		if count > 0 {
			s.put(tableEvents, float64(count), table, opNames[op])
		}
	}
}

func (s subject) putVerifications(all connect.Verifications) {
	if all.Last == nil {
		return
	}
	s.put(verifications, float64(all.Counts.Equal), string(verify.Equal))
	s.put(verifications, float64(all.Counts.Different), string(verify.Different))
	s.put(verifications, float64(all.Counts.Unknown), string(verify.Unknown))
	putChoice(s, lastVerdict, all.Last.Report.Verdict, verify.Equal, verify.Different, verify.Unknown)
	s.put(lastVerification, secondsOf(all.Last.Ended))
}

func secondsOf(moment time.Time) float64 { return float64(moment.UnixMilli()) / 1000 }
