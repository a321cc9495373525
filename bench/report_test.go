package main

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"
)

// storedVerdicts passes some runs through a file.
func storedVerdicts(t *testing.T) []verdict {
	t.Helper()
	path, cells := filepath.Join(t.TempDir(), "results.json"), mustChoose(t, "backlog/wide", "latency", "snapshot/mysql", "cat")
	kept, err := openResults(path)
	if err != nil {
		t.Fatal(err)
	}
	add := func(c cell, contestant string, m metric, values ...float64) {
		for _, value := range values {
			kept.add(entry{fullSize.of(c), contestant}, figures{m: value})
		}
	}
	add(cells[0], debezium, throughput, 10_000)
	add(cells[0], rowtide, throughput, 51_234, 90_000, 40_000)
	add(cells[1], debezium, tailLatency, 20)
	add(cells[1], rowtide, tailLatency, 9, 11)
	add(cells[2], debezium, throughput, 100_000)
	add(cells[2], rowtide, throughput, 300_000)
	if err := kept.save(); err != nil {
		t.Fatal(err)
	}
	if kept, err = openResults(path); err != nil {
		t.Fatal(err)
	}
	return kept.judge(cells, fullSize)
}

func TestRankingPutsTheWidestGapFirst(t *testing.T) {
	_, rows, _ := strings.Cut(ranking(storedVerdicts(t)), "\n")
	want := `
		snapshot/mysql 800,000 Debezium 100,000 300,000 events/s 3.0x 4x, missed - -, -, -
		latency 5,000 Debezium 20.0 10.0 ±10% p99 ms 2.0x 1x -
		backlog/wide 60,000 Debezium 10,000 51,200 ±49% events/s 5.1x 2x - -, -, -`
	if strings.Join(strings.Fields(rows), " ") != strings.Join(strings.Fields(want), " ") {
		t.Errorf("got\n%s\nwant%s", rows, want)
	}
}

func TestChartSaysWhichTargetIsMissed(t *testing.T) {
	svg, err := drawChart(storedVerdicts(t))
	var chart struct {
		Texts []string `xml:"g>g>text"`
	}
	if err == nil {
		err = xml.Unmarshal([]byte(svg), &chart)
	}
	const want = "backlog/wide|5.1x|latency|2.0x|snapshot/mysql|3.0x, short of 4x"
	if got := strings.Join(chart.Texts, "|"); err != nil || got != want {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
}

func TestPublishingReplacesOnlyItsOwnTable(t *testing.T) {
	const page = "a\n<!-- bench: one -->\nold\n<!-- end -->\nb\n<!-- bench: two -->\nkept\n<!-- end -->\n"
	got, err := replaceTable(page, "one", "new\n")
	if want := strings.Replace(page, "old", "\nnew\n", 1); err != nil || got != want {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
}
