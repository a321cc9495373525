package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// A section is some listed cells, which make one table of the page on performance.
type section struct {
	name  string
	items []item
}

// An item is a listed cell. Where its size or its target is zero, the usual one holds.
type item struct {
	name   string
	size   int
	target float64
}

// headline cells get a new Debezium worker, so that its peak memory is theirs alone.
var headline = section{"headline", []item{
	{name: "snapshot", size: 2_000_000, target: 6},
	{name: "backlog", size: 2_000_000, target: 4},
	{name: "small-transactions", size: 300_000, target: 4},
	{name: "sink/to-postgres/schemas", size: 500_000, target: 8},
	{name: "latency"},
	{name: "start", target: 10},
}}

// Each cell after the headline varies one thing from one there, or from one earlier in its section.
var sections = []section{
	headline,
	{"shapes", []item{
		{name: "snapshot/wide"}, {name: "backlog/wide"},
		{name: "snapshot/large-values"}, {name: "backlog/large-values"},
		{name: "snapshot/text-keys"}, {name: "backlog/text-keys"},
		{name: "snapshot/unicode"}, {name: "backlog/unicode"},
		{name: "snapshot/numerics"}, {name: "backlog/numerics"},
		{name: "snapshot/arrays"}, {name: "backlog/arrays"},
		{name: "snapshot/tables"}, {name: "backlog/tables"},
		{name: "snapshot/partitions"}, {name: "backlog/partitions"},
		{name: "snapshot/ten-rows"}, {name: "backlog/hot-keys"},
		{name: "huge-transaction"},
	}},
	{"formats", []item{
		{name: "snapshot/schemas", target: 4}, {name: "backlog/schemas"},
		{name: "backlog/unwrap"}, {name: "backlog/outbox"},
		{name: "snapshot/avro"}, {name: "backlog/avro"},
		{name: "latency/at-least-once", target: 2},
	}},
	{"sources", []item{
		{name: "snapshot/mysql", target: 4}, {name: "backlog/mysql", target: 4}, {name: "small-transactions/mysql"},
		{name: "snapshot/mariadb"}, {name: "backlog/mariadb"},
		{name: "snapshot/mongodb", target: 3}, {name: "backlog/mongodb"},
		{name: "snapshot/couchbase"}, {name: "backlog/couchbase"},
	}},
	{"sinks", []item{
		{name: "sink/to-mysql/schemas"}, {name: "sink/to-sqlite/schemas"}, {name: "sink/to-clickhouse/schemas"},
		{name: "sink/to-postgres"}, {name: "sink/to-postgres/avro"},
		{name: "sink/to-postgres/schemas/wide"}, {name: "sink/to-postgres/schemas/hot-keys"}, {name: "sink/to-postgres/schemas/partitions"},
	}},
	{"direct", []item{
		{name: "snapshot/to-postgres", size: 2_000_000}, {name: "backlog/to-postgres", size: 1_000_000},
		{name: "small-transactions/to-postgres"},
		{name: "snapshot/to-postgres/tables"}, {name: "backlog/to-postgres/wide"}, {name: "backlog/to-postgres/hot-keys"},
		{name: "snapshot/to-clickhouse", size: 2_000_000}, {name: "backlog/to-clickhouse", size: 2_000_000}, {name: "latency/to-clickhouse"},
		{name: "snapshot/to-mysql"}, {name: "backlog/to-mysql"},
		{name: "snapshot/to-sqlite"}, {name: "backlog/to-sqlite"},
		{name: "snapshot/to-stdout"}, {name: "backlog/to-stdout"},
	}},
	{"network", []item{
		{name: "snapshot/far"}, {name: "backlog/far"}, {name: "latency/far"},
		{name: "sink/to-postgres/schemas/far"}, {name: "snapshot/to-postgres/far"}, {name: "backlog/to-postgres/far"},
	}},
	{"commands", []item{
		{name: "verify/to-postgres"}, {name: "backfill/to-postgres"}, {name: "backfill-lag/to-postgres"},
		{name: "check/to-postgres"}, {name: "check/to-postgres/tables", size: 200_000},
		{name: "cat"}, {name: "api"}, {name: "idle/untuned"},
	}},
	{"growth", []item{
		{name: "snapshot/growth", size: 5_000_000}, {name: "backlog/growth", size: 2_000_000},
		{name: "huge-transaction/growth", size: 2_000_000}, {name: "snapshot/to-postgres/growth", size: 2_000_000},
		{name: "snapshot/tables/growth"}, {name: "backlog/tables/growth"}, {name: "snapshot/to-postgres/tables/growth"},
		{name: "connectors/growth", size: 100}, {name: "idle/growth", size: 100},
	}},
}

// listed returns a cell's item, or a zero one.
func listed(c cell) item {
	for _, s := range sections {
		if index := s.index(c); index >= 0 {
			return s.items[index]
		}
	}
	return item{}
}

func (s section) index(c cell) int {
	name := c.String()
	return slices.IndexFunc(s.items, func(i item) bool { return i.name == name })
}

// choose returns the cells that some names of cells and sections stand for. No name stands for every listed cell.
func choose(names []string) ([]cell, error) {
	if len(names) == 0 {
		for _, s := range sections {
			names = append(names, s.name)
		}
	}
	var cells []cell
	for _, name := range names {
		items := []item{{name: name}}
		if index := slices.IndexFunc(sections, func(s section) bool { return s.name == name }); index >= 0 {
			items = sections[index].items
		}
		for _, item := range items {
			c, err := parseCell(item.name)
			if err != nil {
				return nil, err
			}
			cells = append(cells, c)
		}
	}
	return cells, nil
}

// listing describes the listed cells, and the words.
func listing(size sizing) string {
	var text strings.Builder
	grid := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, s := range sections {
		fmt.Fprintf(grid, "%s\tSize\tBaseline\tTarget\n", s.name)
		cells, _ := choose([]string{s.name}) // A test has parsed them all.
		for _, c := range cells {
			g := c.goals(size)[0]
			fmt.Fprintf(grid, "  %s\t%d\t%s\t%gx\n", c, g.ours.cell.size, g.baselineTitle(), g.target)
		}
	}
	fmt.Fprintln(grid, "\nA cell's name is a work and any other words, joined by slashes.")
	for _, d := range new(cell).dimensions() {
		fmt.Fprintf(grid, "  %s\t%s\n", d.name, strings.Join(d.words, " "))
	}
	grid.Flush()
	return text.String()
}
