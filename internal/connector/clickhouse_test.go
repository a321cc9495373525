package connector

import (
	"strings"
	"testing"
)

func TestClickHouseURLTakesPropertiesAndKeepsItsPipeline(t *testing.T) {
	plain := mustJoin(t, urls(shopURL, "clickhouse://127.0.0.1"))
	equal(t, plain.sink.traits().Mirrors, true)
	tuned := mustJoin(t, urls(shopURL, "clickhouse://localhost:9000/cdc?user=app&password=a+b%20c&delete.enabled=false"))
	equal(t, tuned.sink.traits().Mirrors, false)
	equal(t, tuned.Slot(), plain.Slot())
}

func TestUnusableClickHouseURLIsExplainedWithoutItsPassword(t *testing.T) {
	for query, want := range map[string]string{
		"history.enable=true":       "history.enable is not a known property; the nearest is history.enabled",
		"out.of.range.policy=guess": "out.of.range.policy",
		"colour=red":                "unknown option",
		"history.enabled=%":         "malformed",
	} {
		connector, report := urls(shopURL, "https://app:hunter2@localhost/cdc?"+query).Parse()
		if connector != nil {
			t.Fatalf("%s was accepted", query)
		}
		if got := report.Problems.Err().Error(); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want it to hold %q and no password", query, got, want)
		}
	}
}
