package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// results are the runs of each entry, which a file may keep.
type results struct {
	path    string
	byEntry map[string][]figures
}

// openResults reads a file that need not exist. With no path, nothing is kept.
func openResults(path string) (*results, error) {
	r := &results{path: path, byEntry: map[string][]figures{}}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &r.byEntry)
	}
	if err != nil {
		return nil, fmt.Errorf("read the results in %s: %w", path, err)
	}
	return r, nil
}

func (r *results) runs(e entry) []figures { return r.byEntry[e.String()] }

func (r *results) add(e entry, run figures) { r.byEntry[e.String()] = append(r.runs(e), run) }

func (r *results) forget(e entry) { delete(r.byEntry, e.String()) }

// save replaces the file in one step, so that an interruption cannot spoil it.
func (r *results) save() error {
	if r.path == "" {
		return nil
	}
	text, err := json.MarshalIndent(r.byEntry, "", "\t")
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.path+".new", text, 0o644); err != nil {
		return err
	}
	return os.Rename(r.path+".new", r.path)
}

// A summary is one figure over some runs. It is zero if no run has that figure.
type summary struct {
	runs   int
	median float64
	// spread is half the distance between the extremes, as a share of the median.
	spread float64
}

func (r *results) summary(e entry, m metric) summary {
	var values []float64
	for _, run := range r.runs(e) {
		if value, found := run[m]; found {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return summary{}
	}
	slices.Sort(values)
	last := len(values) - 1
	s := summary{runs: len(values), median: (values[last/2] + values[len(values)/2]) / 2}
	if s.median > 0 {
		s.spread = (values[last] - values[0]) / 2 / s.median
	}
	return s
}

// A verdict is a goal with its figures.
type verdict struct {
	goal
	measured, theirs summary
	// usage is what Rowtide's runs took. Only a cell's main verdict has it.
	usage map[metric]summary
}

// judge returns a verdict for each goal of some cells that Rowtide has a figure for.
func (r *results) judge(cells []cell, size sizing) []verdict {
	var verdicts []verdict
	for _, c := range cells {
		for i, g := range c.goals(size) {
			v := verdict{goal: g, measured: r.summary(g.ours, g.metric), theirs: summary{median: g.limit}}
			if g.limit == 0 {
				v.theirs = r.summary(g.baseline, g.metric)
			}
			if i == 0 {
				v.usage = map[metric]summary{}
				for _, m := range usageMetrics {
					v.usage[m] = r.summary(g.ours, m)
				}
			}
			if v.measured.runs > 0 {
				verdicts = append(verdicts, v)
			}
		}
	}
	return verdicts
}

// ratio tells how many times better Rowtide's figure is. It is zero if the baseline has none.
func (v verdict) ratio() float64 {
	switch {
	case v.theirs.median == 0 || v.measured.median == 0:
		return 0
	case v.metric == throughput:
		return v.measured.median / v.theirs.median
	default:
		return v.theirs.median / v.measured.median
	}
}

func (v verdict) missed() bool { return v.ratio() > 0 && v.ratio() < v.target }
