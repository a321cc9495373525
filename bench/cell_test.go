package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

var fullSize = sizing{scale: 1}

func mustChoose(t *testing.T, names ...string) []cell {
	t.Helper()
	cells, err := choose(names)
	if err != nil {
		t.Fatal(err)
	}
	return cells
}

func TestListedCellsCanBeRunAndPublished(t *testing.T) {
	for _, c := range mustChoose(t) {
		if listed(c).name == "" {
			t.Errorf("the list has %s with its words in another order, so its size and target would be missed", c)
		}
		for _, e := range c.entries(fullSize) {
			if err := e.cell.check(); err != nil || e.cell.size == 0 {
				t.Errorf("%s needs %s, which cannot be run: %v", c, e, err)
			}
		}
	}
	page, err := os.ReadFile("../" + pagePath)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range sections {
		if _, err := replaceTable(string(page), s.name, ""); err != nil {
			t.Error(err)
		}
	}
}

func TestNamesAreComposedOrRefusedWithAdvice(t *testing.T) {
	for name, want := range map[string]string{
		"wide/avro/backlog/mysql": "backlog/mysql/avro/wide",
		"snapshot/postgres/json":  "snapshot",
		"backlog/oracle":          `"oracle" is not a word that -list shows`,
		"backlog/wide/arrays":     "a cell has one shape, so choose between wide and arrays",
		"mysql":                   "name a work, such as snapshot",
		"sink":                    "needs a database as its sink, such as to-postgres",
	} {
		c, err := parseCell(name)
		got := c.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s gave %q, want %q", name, got, want)
		}
	}
}

func TestEachCellHasItsBaselineAndTarget(t *testing.T) {
	for name, want := range map[string]string{
		"snapshot":               "snapshot at 2000000 by debezium, 6",
		"backlog/mysql/wide":     "backlog/mysql/wide at 60000 by debezium, 2",
		"backlog/untuned":        "backlog at 2000000 by untuned-debezium, 2",
		"latency/at-least-once":  "latency at 5000 by debezium, 2",
		"backlog/to-postgres":    "backlog/to-postgres at 1000000 by subscription, 2",
		"backlog/to-clickhouse":  "backlog at 2000000 by rowtide, 1",
		"snapshot/to-sqlite":     "sink/to-postgres/schemas at 500000 by debezium, 2",
		"snapshot/tables/growth": "snapshot/tables at 20000 by rowtide, 0.8",
	} {
		g := mustChoose(t, name)[0].goals(fullSize)[0]
		if got := fmt.Sprint(g.baseline, ", ", g.target); got != want {
			t.Errorf("%s is held against %q, want %q", name, got, want)
		}
	}
}
