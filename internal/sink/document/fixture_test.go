package document_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse"
	"github.com/rowtide/rowtide/internal/sink/sql"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// kinds grows where there are servers.
var kinds = []targets.Kind{targets.SQLite}

var (
	mongo      = &change.Table{Database: "shop", Name: "items", Engine: "mongodb"}
	mongoTopic = &change.Table{Name: "app.shop.items", Topic: "app.shop.items"}
	couchbase  = &change.Table{Database: "shop", Name: "items", Engine: "couchbase"}
)

// An event is a change whose row is a key and a document.
type event struct {
	table         *change.Table
	op            change.Op
	key, document string
}

func put(key, document string) event { return event{mongo, change.Create, key, document} }

func member(name string, of plan.Type, expr plan.Expr) plan.Member {
	return plan.Member{Name: name, Node: plan.Node{Schema: plan.Optional(of), Expr: expr}}
}

// planner gives the records of the two connectors, as far as a table needs them.
func planner(variant plan.Variant) ([]plan.Shape, error) {
	key, content := plan.Column{Image: plan.After}, plan.Column{Image: plan.After, Index: 1}
	shape := plan.Shape{Topic: plan.Text("app.shop.items"), Variant: variant, Notice: variant.Op == change.Copy}
	if variant.Table == couchbase {
		name := map[bool]string{false: "mutation", true: "expiration"}[variant.Op == change.Delete]
		shape.Value = plan.NewStruct(plan.Schema{}, member("event", plan.String, plan.Text(name)), member("key", plan.String, key),
			member("cas", plan.Int64, plan.Null), member("bySeqno", plan.Int64, plan.Null), member("revSeqno", plan.Int64, plan.Null),
			member("content", plan.Bytes, content))
		return []plan.Shape{shape}, nil
	}
	shape.Key = plan.NewStruct(plan.Schema{}, member("id", plan.String, key))
	if variant.Table == mongoTopic && variant.Op == change.Delete {
		return []plan.Shape{shape}, nil
	}
	source := plan.NewStruct(plan.Schema{}, member("db", plan.String, plan.Text("shop")),
		member("collection", plan.String, plan.Text("items")), member("ord", plan.Int32, plan.Null))
	shape.Value = plan.NewStruct(plan.Schema{}, member("op", plan.String, plan.Text("rcudtrr"[variant.Op:variant.Op+1])),
		member("after", plan.String, content), member("updateDescription", plan.String, plan.Text("")), plan.Member{Name: "source", Node: source})
	return []plan.Shape{shape}, nil
}

func batchOf(events ...event) *change.Batch {
	batch := change.NewBatch()
	batch.Checkpoint = change.Checkpoint(`{"at":1}`)
	for _, e := range events {
		batch.Changes = append(batch.Changes, change.Change{Table: e.table, Op: e.op, After: batch.StartRow()})
		batch.Append(change.String(e.key))
		if e.document == "" {
			batch.Append(change.Value{})
		} else {
			batch.Append(change.String(e.document))
		}
	}
	return batch
}

// A mirror is a target and a sink into it. Each delivery is a new session, so that what it knows was stored.
type mirror struct {
	*targets.Target
	t       *testing.T
	planner plan.Planner
	sink    sink.Sink
}

func eachKind(t *testing.T, test func(*testing.T, *mirror)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, newMirror(t, kind)) })
	}
}

func newMirror(t *testing.T, kind targets.Kind) *mirror {
	m := &mirror{Target: targets.New(t, kind), t: t, planner: planner}
	m.configure(nil)
	return m
}

// configure makes a JDBC sink if the values have an insert.mode.
func (m *mirror) configure(values config.Values) {
	log, plans := slog.New(slog.DiscardHandler), func(variant plan.Variant) ([]plan.Shape, error) { return m.planner(variant) }
	apply := func(declared config.Declarations, base servers.Properties) {
		servers.Must(m.t, declared.Apply(config.Values(base.With(servers.Properties(values))), config.Providers{}).Problems.Err())
	}
	if m.Kind == targets.ClickHouse {
		settings := clickhouse.Settings{Run: sink.Run{Name: "test", Planner: plans, Log: log}}
		apply(settings.Properties(), servers.Properties{sink.URLProperty: m.URL})
		m.sink = clickhouse.New(settings)
		return
	}
	settings, err := sql.Mirror(m.URL)
	servers.Must(m.t, err)
	if values["insert.mode"] != "" {
		settings = sql.Settings{}
		apply(settings.Properties(), m.Sink)
	} else {
		apply(settings.MirrorProperties(), servers.Properties{})
	}
	settings.Name, settings.Planner, settings.Log, settings.Direct = "test", plans, log, true
	m.sink = sql.New(settings)
}

func (m *mirror) try(batch *change.Batch, commits bool) error {
	ctx := m.t.Context()
	writer, _, err := m.sink.Open(ctx)
	if err != nil {
		return err
	}
	defer writer.Close()
	if err := writer.Write(ctx, batch); err != nil || !commits {
		return err
	}
	return writer.Commit(ctx, batch.Checkpoint)
}

// deliver retries once, as MySQL needs when a column is added in the middle of a transaction.
func (m *mirror) deliver(events ...event) {
	m.t.Helper()
	err := m.try(batchOf(events...), true)
	if err != nil && strings.Contains(err.Error(), "starts again") {
		err = m.try(batchOf(events...), true)
	}
	servers.Must(m.t, err)
}

// deliverJSON delivers a topic's record, whose value JsonConverter reads.
func (m *mirror) deliverJSON(value string) {
	m.t.Helper()
	var cells format.Cells
	layout, err := json.Format{}.NewDecoder(context.Background()).Decode([]byte(value), &cells)
	servers.Must(m.t, err)
	m.deliverRecord(plan.Node{}, plan.Node{Schema: layout.Schema, Expr: format.Constant(layout.Schema, cells.Values)})
}

func (m *mirror) deliverRecord(key, value plan.Node) {
	m.t.Helper()
	m.planner = func(variant plan.Variant) ([]plan.Shape, error) {
		return []plan.Shape{{Topic: plan.Text("items"), Key: key, Value: value, Variant: variant}}, nil
	}
	m.deliver(event{table: &change.Table{Name: "items", Topic: "items"}, op: change.Create})
}

func (m *mirror) rows(columns ...string) (lines []string) {
	m.t.Helper()
	rows, err := m.Rows(m.t.Context(), m.Kind.Quote("items"), columns)
	servers.Must(m.t, err)
	for _, each := range rows {
		lines = append(lines, each.String())
	}
	return slices.Sorted(slices.Values(lines))
}

func (m *mirror) want(columns string, want ...string) {
	m.t.Helper()
	if got := m.rows(strings.Fields(columns)...); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		m.t.Fatalf("columns %s hold\n%s\nbut should hold\n%s", columns, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (m *mirror) layout() string {
	m.t.Helper()
	rows, err := m.Query(m.t.Context(), "SELECT layout FROM _rowtide_documents"+map[bool]string{true: " FINAL"}[m.Kind == targets.ClickHouse])
	servers.Must(m.t, err)
	return fmt.Sprint(rows)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, but want an error with %q", err, text)
	}
}
