package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A cell is a work and the circumstances in which it is done, as one word for each dimension.
// Its name is the work, followed by the words that differ from [base]: backlog/mysql/wide.
type cell struct {
	work, source, sink, format, transforms, shape, network, delivery, comparison string

	// size counts events, or connectors for the works that have many. It is zero until a [sizing] has set it.
	size int
}

var base = cell{
	source: "postgres", sink: "to-kafka", format: "json", transforms: "plain", shape: "orders",
	network: "loopback", delivery: "exactly-once", comparison: "baseline",
}

// A dimension is a field of a cell, and the words that it may hold.
type dimension struct {
	name  string
	word  *string
	words []string
}

func (c *cell) dimensions() []dimension {
	return []dimension{
		{"work", &c.work, words(works)},
		{"source", &c.source, words(sources)},
		{"sink", &c.sink, append([]string{"to-kafka", "to-stdout"}, words(replicaKinds)...)},
		{"format", &c.format, words(formats)},
		{"transforms", &c.transforms, words(chains)},
		{"shape", &c.shape, words(shapes)},
		{"network", &c.network, []string{"loopback", "far"}},
		{"delivery", &c.delivery, []string{"exactly-once", "at-least-once"}},
		{"comparison", &c.comparison, []string{"baseline", "untuned", "growth"}},
	}
}

func words[T any](choices map[string]T) []string { return slices.Sorted(maps.Keys(choices)) }

// parseCell reads a name, whose words may come in any order.
func parseCell(name string) (cell, error) {
	c := base
	dimensions, given := c.dimensions(), map[string]bool{}
	for word := range strings.SplitSeq(name, "/") {
		index := slices.IndexFunc(dimensions, func(d dimension) bool { return slices.Contains(d.words, word) })
		if index < 0 {
			return cell{}, fmt.Errorf("%s: %q is not a word that -list shows", name, word)
		}
		d := dimensions[index]
		if given[d.name] {
			return cell{}, fmt.Errorf("%s: a cell has one %s, so choose between %s and %s", name, d.name, *d.word, word)
		}
		*d.word, given[d.name] = word, true
	}
	if err := c.check(); err != nil {
		return cell{}, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

func (c cell) String() string {
	var name []string
	usual := base
	for i, d := range usual.dimensions() {
		if word := *c.dimensions()[i].word; word != *d.word {
			name = append(name, word)
		}
	}
	return strings.Join(name, "/")
}

func (c cell) resized(size int) cell {
	c.size = size
	return c
}

// raced returns a cell without its comparison, which changes nothing about a run.
func (c cell) raced() cell {
	c.comparison = base.comparison
	return c
}

func (c cell) does(works ...string) bool { return slices.Contains(works, c.work) }

func (c cell) hasReplica() bool { return c.sink != "to-kafka" && c.sink != "to-stdout" }

func (c cell) hasDocuments() bool { return c.source == "mongodb" || c.source == "couchbase" }

// check refuses the cells that mean nothing, or that cannot be audited.
func (c cell) check() error {
	direct := c.sink != "to-kafka" && !c.does("sink")
	for _, rule := range []struct {
		broken bool
		advice string
	}{
		{c.work == "", "name a work, such as snapshot"},
		{c.does("sink", "verify", "backfill", "backfill-lag") && !c.hasReplica(), "this work needs a database as its sink, such as to-postgres"},
		{c.does("cat", "start", "connectors", "idle", "api") && direct, "this work needs Kafka as its sink"},
		{c.does("cat") && (c.network == "far" || c.format == "avro"), "the console consumer reads only text, on loopback"},
		{c.does("latency") && c.sink == "to-stdout", "latency needs Kafka or a database as its sink"},
		{c.does("sink", "verify", "backfill", "backfill-lag", "huge-transaction") && c.hasDocuments(), "this work needs a SQL source"},
		{c.does("sink", "verify", "backfill", "backfill-lag", "latency") && c.shape == "tables", "this work needs a single table"},
		{c.does("sink", "cat") && c.transforms != base.transforms, "this work takes no transforms"},
		{c.transforms != base.transforms && (c.hasReplica() || c.hasDocuments()), "these transforms need a SQL source, and no database as the sink"},
		{c.transforms == "outbox" && (c.shape != base.shape || c.format == "avro" || c.does("snapshot")), "an outbox is a stream of the usual table, as JSON"},
		{direct && (c.format == "avro" || c.shape == "partitions" || c.delivery != base.delivery), "Avro, partitions and a choice of delivery need Kafka"},
		{direct && c.hasReplica() && c.format != base.format, "a direct pipeline into a database has no format"},
		{c.format == "avro" && (c.hasDocuments() || c.shape == "text-keys"), "Avro is audited only with integer keys"},
		{c.source == "couchbase" && (c.network == "far" || c.shape == "hot-keys" || c.shape == "tables"), "the stand-in has one collection, on loopback, and keeps no old versions"},
		{c.comparison == "growth" && (c.does("start") || c.shape == "ten-rows"), "this cell has a fixed size"},
	} {
		if rule.broken {
			return errors.New(rule.advice)
		}
	}
	return nil
}

// A sizing sets the sizes of cells.
type sizing struct {
	scale float64
	smoke bool
}

// of returns a cell at its listed size, or else at one that keeps Debezium busy for about ten seconds.
func (s sizing) of(c cell) cell {
	const fewest, smokeShare = 10, 1000
	size := cmp.Or(listed(c).size, listed(c.raced()).size)
	switch {
	case c.shape == "ten-rows":
		size = fewest
	case size == 0 && works[c.work].fixedSize:
		size = works[c.work].size
	case size == 0:
		size = works[c.work].size / shapes[c.shape].cost / sources[c.source].cost / formats[c.format].cost
	}
	if size <= fewest {
		return c.resized(size)
	}
	if s.smoke {
		size /= smokeShare
	}
	return c.resized(max(fewest, int(float64(size)*s.scale)))
}
