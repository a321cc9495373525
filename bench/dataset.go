package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/rowtide/rowtide/test/servers"
)

// An operation is the op of Debezium's envelope.
type operation byte

const (
	// loaded rows are there before any connector, so they may be written in whatever way is fastest.
	loaded  operation = 'r'
	created operation = 'c'
	updated operation = 'u'
	deleted operation = 'd'
)

// A span is one operation on a run of consecutive ids.
type span struct {
	operation    operation
	first, count int
	// status is what an update sets.
	status string
}

func (s span) end() int { return s.first + s.count }

func (s span) ids() iter.Seq[int] {
	return func(yield func(int) bool) {
		for id := s.first; id < s.end(); id++ {
			if !yield(id) {
				return
			}
		}
	}
}

// A statement is a part of a span that lies in one table.
type statement struct {
	span
	table           string
	begins, commits bool
}

// A store is one database of a source, with the dataset's tables.
type store interface {
	write(ctx context.Context, statements iter.Seq[statement]) error
	// settle does now what the server would otherwise do in the middle of a run.
	settle(ctx context.Context) error
	// connector returns a config that captures the database, with a name as its topic prefix.
	connector(name string) servers.Properties
	// namespace is what stands between the prefix and the table in a topic's name.
	namespace() string
}

// A source is a make of database to capture.
type source struct {
	// open creates a dataset's store, and says where its server is.
	open func(r *race, ctx context.Context, d *dataset) error
	// cost is about how many times longer Debezium takes over an event than from PostgreSQL.
	cost int
}

var sources = map[string]source{
	"postgres":  {open: (*race).openPostgres, cost: 1},
	"mysql":     {open: (*race).openMySQL, cost: 1},
	"mariadb":   {open: (*race).openMySQL, cost: 1},
	"mongodb":   {open: (*race).openMongoDB, cost: 2},
	"couchbase": {open: (*race).openCouchbase, cost: 2},
}

const mainTable = "orders"

// A dataset is a source's database, and all that has been written to it.
type dataset struct {
	store
	shape  shape
	tables []string
	// server is nil for a stand-in, which has no process of its own.
	server process
	route  route

	history []span
	rows    int
}

func (r *race) newDataset(ctx context.Context) (*dataset, error) {
	d := &dataset{shape: shapes[r.shape], tables: []string{mainTable}}
	for r.shape == "tables" && len(d.tables) < r.size/eventsPerTable {
		d.tables = append(d.tables, fmt.Sprintf("%s_%d", mainTable, len(d.tables)))
	}
	return d, sources[r.source].open(r, ctx, d)
}

// newLoadedDataset returns a dataset that has so many rows for a snapshot to read.
func (r *race) newLoadedDataset(ctx context.Context, rows int) (*dataset, error) {
	d, err := r.newDataset(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.change(ctx, rows, d.newRows(loaded, rows)); err != nil {
		return nil, err
	}
	return d, d.settle(ctx)
}

func (d *dataset) topic(prefix, table string) string {
	return prefix + "." + d.namespace() + "." + table
}

// newRows reserves the next ids, which start at 1.
func (d *dataset) newRows(op operation, count int) span {
	d.rows += count
	return span{operation: op, first: d.rows - count + 1, count: count}
}

// insert commits so many new rows.
func (d *dataset) insert(ctx context.Context, count int) (span, error) {
	rows := d.newRows(created, count)
	return rows, d.change(ctx, count, rows)
}

// change carries out spans, so many rows a transaction, and adds them to the history.
func (d *dataset) change(ctx context.Context, perTransaction int, spans ...span) error {
	d.history = append(d.history, spans...)
	return d.write(ctx, d.statements(perTransaction, spans...))
}

// Ids go round the tables in stripes, so that a backlog's inserts reach every table.
const stripe = eventsPerTable / 2

func (d *dataset) tableOf(id int) string { return d.tables[id/stripe%len(d.tables)] }

func (d *dataset) statements(perTransaction int, spans ...span) iter.Seq[statement] {
	longest := max(1, 1000/d.shape.cost)
	return func(yield func(statement) bool) {
		for _, whole := range spans {
			for part := whole; part.first < whole.end(); part.first = part.end() {
				written := (part.first - whole.first) % perTransaction
				part.count = min(whole.end()-part.first, perTransaction-written, longest)
				if len(d.tables) > 1 {
					part.count = min(part.count, stripe-part.first%stripe)
				}
				commits := written+part.count == perTransaction || part.end() == whole.end()
				if !yield(statement{span: part, table: d.tableOf(part.first), begins: written == 0, commits: commits}) {
					return
				}
			}
		}
	}
}

// mixture returns so many changes: 60% inserts, 30% updates and 10% deletes.
func (d *dataset) mixture(count int) []span {
	updates, deletes := count*3/10, count/10
	inserts := d.newRows(created, count-updates-deletes)
	return []span{
		inserts,
		{operation: updated, first: inserts.first, count: updates, status: "returned"},
		{operation: deleted, first: inserts.first + updates, count: deletes},
	}
}

// churn returns so many changes of a few rows.
func (d *dataset) churn(count int) []span {
	hot := d.newRows(created, min(hotKeys, count))
	spans := []span{hot}
	for left := count - hot.count; left > 0; left -= hot.count {
		spans = append(spans, span{operation: updated, first: hot.first, count: min(hot.count, left), status: fmt.Sprint("returned ", left)})
	}
	return spans
}

func countEvents(spans []span) (events int) {
	for _, s := range spans {
		events += s.count
	}
	return events
}
