package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// The paths start at the root of the repository.
const (
	pagePath  = "docs/performance.md"
	chartPath = "docs/performance.svg"
)

// publish rewrites the chart, and the table of each section in which some chosen cell has been measured.
func publish(kept *results, chosen []cell, size sizing) error {
	text, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	page, verdicts := string(text), kept.judge(chosen, size)
	for _, s := range sections {
		own := slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return s.index(v.cell) < 0 })
		if len(own) == 0 {
			continue
		}
		if page, err = replaceTable(page, s.name, markdown(own)); err != nil {
			return err
		}
	}
	if err := os.WriteFile(pagePath, []byte(page), 0o644); err != nil {
		return err
	}
	chart, err := drawChart(verdicts)
	if err != nil || chart == "" {
		return err
	}
	return os.WriteFile(chartPath, []byte(chart), 0o644)
}

// replaceTable replaces what a page has between a section's two markers.
func replaceTable(page, section, table string) (string, error) {
	opening, closing := fmt.Sprintf("<!-- bench: %s -->\n", section), "<!-- end -->\n"
	before, rest, opened := strings.Cut(page, opening)
	_, after, closed := strings.Cut(rest, closing)
	if !opened || !closed {
		return "", fmt.Errorf("%s has no place for a table: add the lines %q and %q", pagePath, opening, closing)
	}
	return before + opening + "\n" + table + "\n" + closing + after, nil
}
