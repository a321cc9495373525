package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

var usageMetrics = []metric{peakMemory, workerCPU, sourceCPU, sinkCPU}

// ranking sets out verdicts for a terminal, with the widest gap to its target first.
func ranking(verdicts []verdict) string {
	verdicts = slices.Clone(verdicts)
	slices.SortStableFunc(verdicts, func(a, b verdict) int { return cmp.Compare(a.ratio()/a.target, b.ratio()/b.target) })
	var text strings.Builder
	grid := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range tabulate(verdicts) {
		fmt.Fprintln(grid, strings.NewReplacer("`", "", "**", "").Replace(strings.Join(row, "\t")))
	}
	grid.Flush()
	return text.String()
}

// markdown sets out verdicts for the page, in their order.
func markdown(verdicts []verdict) string {
	var text strings.Builder
	for i, row := range tabulate(verdicts) {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

// tabulate returns the headings, and a row for each verdict.
func tabulate(verdicts []verdict) [][]string {
	rows := [][]string{{"Cell", "Size", "Baseline", "Its figure", "Rowtide", "Ratio", "Target", "MiB", "CPU µs: own, source, sink"}}
	for _, v := range verdicts {
		ratio, target := unmeasured, fmt.Sprintf("%gx", v.target)
		if v.ratio() > 0 {
			ratio = figure(v.ratio()) + "x"
		}
		if v.missed() {
			target += ", **missed**"
		}
		row := []string{v.title(), humanize.Comma(int64(v.ours.cell.size)), v.baselineTitle(), v.theirs.String(), fmt.Sprint(v.measured, " ", v.metric), ratio, target}
		rows = append(rows, append(row, v.usageColumns()...))
	}
	return rows
}

func (v verdict) title() string {
	if v.cell.source == "couchbase" {
		return fmt.Sprintf("`%s` (stand-in)", v.cell)
	}
	return fmt.Sprintf("`%s`", v.cell)
}

func (v verdict) usageColumns() []string {
	if v.usage == nil {
		return []string{"", ""}
	}
	var medians []string
	for _, m := range usageMetrics {
		medians = append(medians, summary{runs: min(1, v.usage[m].runs), median: v.usage[m].median}.String())
	}
	if v.metric != throughput || works[v.cell.work].fixedSize { // There are no events to share the time.
		return []string{medians[0], ""}
	}
	return []string{medians[0], strings.Join(medians[1:], ", ")}
}

// unmeasured stands for a figure that no run has.
const unmeasured = "-"

func (s summary) String() string {
	switch {
	case s == summary{}:
		return unmeasured
	case s.runs > 1:
		return fmt.Sprintf("%s ±%.0f%%", figure(s.median), 100*s.spread)
	}
	return figure(s.median)
}

// figure keeps no more digits than runs agree on: three from 10 up, and two below.
func figure(value float64) string {
	switch {
	case value >= 100:
		unit := math.Pow(10, math.Floor(math.Log10(value))-2)
		return humanize.Comma(int64(math.Round(value/unit) * unit))
	case value >= 1:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}
