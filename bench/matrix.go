package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// warmUpShare is how many times smaller a warm-up is than the timed run.
const warmUpShare = 5

// A matrix works out which runs some cells still lack, and makes them.
type matrix struct {
	options
	kept  *results
	arena *arena
}

// run measures the named cells and sections, and reports on them. A cell that fails does not hold up the others.
func (m matrix) run(ctx context.Context, names []string) error {
	cells, err := choose(names)
	if err != nil {
		return err
	}
	var failed []string
	if !m.report && !m.publish {
		failed = m.measure(ctx, cells)
	}
	fmt.Print(ranking(m.kept.judge(cells, m.size)))
	if len(failed) > 0 {
		return fmt.Errorf("these cells failed: %s", strings.Join(failed, " "))
	}
	if m.publish {
		return publish(m.kept, cells, m.size)
	}
	return ctx.Err()
}

// measure makes one race of all the entries that share a cell, and returns the names of those that fail.
func (m matrix) measure(ctx context.Context, cells []cell) (failed []string) {
	var order []cell
	entrants := map[cell][]string{}
	for _, c := range cells {
		for _, e := range c.entries(m.size) {
			if slices.Contains(entrants[e.cell], e.contestant) || m.only != "" && m.only != e.contestant {
				continue
			}
			if entrants[e.cell] == nil {
				order = append(order, e.cell)
			}
			entrants[e.cell] = append(entrants[e.cell], e.contestant)
		}
	}
	for _, c := range order {
		if err := m.race(ctx, c, entrants[c]); err != nil {
			fmt.Fprintf(os.Stderr, "%s failed: %v\n", c, err)
			failed = append(failed, c.String())
		}
		if ctx.Err() != nil {
			break
		}
	}
	return failed
}

// race warms the contestants up, and has them take turns until each has its runs.
func (m matrix) race(ctx context.Context, c cell, entrants []string) error {
	var turns []string
	for run := range m.runs {
		for _, contestant := range entrants {
			if m.only != "" || run >= len(m.kept.runs(entry{c, contestant})) {
				turns = append(turns, contestant)
			}
		}
	}
	if len(turns) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	began, present := time.Now(), slices.Compact(slices.Sorted(slices.Values(turns)))
	fmt.Fprintf(os.Stderr, "timing %s at %d: %s\n", c, c.size, strings.Join(present, ", "))

	failed := true
	defer func() { m.arena.dismissWorkers(failed) }()
	if warmUp := c.resized(c.size / warmUpShare); warmUp.size > 0 && !m.size.smoke {
		if _, err := newRace(m.arena, warmUp, present).run(ctx); err != nil {
			return fmt.Errorf("warm-up: %w", err)
		}
	}
	measured, err := newRace(m.arena, c, turns).run(ctx)
	if err != nil {
		return err
	}
	failed = false
	if m.only != "" {
		m.kept.forget(entry{c, m.only})
	}
	for i, contestant := range turns {
		m.kept.add(entry{c, contestant}, measured[i])
	}
	fmt.Fprintf(os.Stderr, "  took %v\n", time.Since(began).Round(time.Second))
	return m.kept.save()
}
