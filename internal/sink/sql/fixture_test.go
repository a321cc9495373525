package sql

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// database is a target, with a connection that is not the sink's.
type database struct {
	*testing.T
	dialect schema.Dialect
	url     string
	pool    *sql.DB
}

// databases makes an empty target of each dialect. The integration tests add those that need a server.
var databases = map[schema.Dialect]func(*testing.T) (url string, pool *sql.DB, err error){
	schema.SQLite: func(t *testing.T) (string, *sql.DB, error) {
		path := filepath.Join(t.TempDir(), "replica.db")
		pool, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)")
		return "sqlite:" + path, pool, err
	},
}

func newDatabase(t *testing.T, dialect schema.Dialect) *database {
	url, pool, err := databases[dialect](t)
	d := &database{t, dialect, url, pool}
	d.must(err)
	t.Cleanup(func() { pool.Close() })
	return d
}

func eachDialect(t *testing.T, test func(d *database)) {
	for _, dialect := range slices.Sorted(maps.Keys(databases)) {
		t.Run(dialect.String(), func(t *testing.T) { test(newDatabase(t, dialect)) })
	}
}

func (d *database) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *database) exec(statements ...string) {
	d.Helper()
	for _, statement := range statements {
		_, err := d.pool.Exec(statement)
		d.must(err)
	}
}

// rows returns a query's rows, sorted, with bars between the values.
func (d *database) rows(query string) (all []string) {
	d.Helper()
	rows, err := d.pool.Query(query)
	d.must(err)
	defer rows.Close()
	names, _ := rows.Columns()
	for rows.Next() {
		values, into, shown := make([]sql.NullString, len(names)), make([]any, len(names)), make([]string, len(names))
		for i := range values {
			into[i] = &values[i]
		}
		d.must(rows.Scan(into...))
		for i, value := range values {
			if shown[i] = value.String; !value.Valid {
				shown[i] = "NULL"
			}
		}
		all = append(all, strings.Join(shown, "|"))
	}
	d.must(rows.Err())
	slices.Sort(all)
	return all
}

func (d *database) expect(query string, want ...string) {
	d.Helper()
	if got := d.rows(query); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		d.Fatalf("%s:\n got %.600q\nwant %.600q", query, got, want)
	}
}

func (d *database) expectError(err error, class fault.Class, parts ...string) {
	d.Helper()
	if err == nil || fault.ClassOf(err) != class {
		d.Fatalf("got %v of class %d, want class %d", err, fault.ClassOf(err), class)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			d.Fatalf("%q lacks %q", err, part)
		}
	}
}

func (d *database) mirror() Settings {
	settings, err := Mirror(d.url)
	d.must(err)
	return assembled(settings)
}

// connector returns the settings of a JDBC sink that upserts, deletes and truncates, with some properties changed.
func (d *database) connector(changes config.Values) Settings {
	values := config.Values{
		"connection.url": "jdbc:" + d.url, "insert.mode": "upsert", "primary.key.mode": "record_key", "delete.enabled": "true",
		"truncate.enabled": "true", "schema.evolution": "basic", "collection.name.format": "${source.table}",
	}
	maps.Copy(values, changes)
	var settings Settings
	d.must(settings.Properties().Apply(values, config.Providers{}).Problems.Err())
	return assembled(settings)
}

func assembled(settings Settings) Settings {
	events := envelope.Settings{Topics: envelope.Topics{Prefix: "shop", Delimiter: "."}, Columns: column.Defaults(), Tombstones: true}
	settings.Name, settings.Direct = "replica", true
	settings.Planner = envelope.New(events, envelope.Origin{Fields: func(table *change.Table) []plan.Member {
		return []plan.Member{envelope.Text("schema", table.Schema), envelope.Text("table", table.Name)}
	}})
	return settings
}

// feed sends changes to a writer.
type feed struct {
	*database
	writer  sink.Writer
	commits int
}

func (d *database) open(settings Settings) *feed { return d.reopen(New(settings)) }

func (d *database) reopen(s *Sink) *feed {
	d.Helper()
	writer, _, err := s.Open(d.Context())
	d.must(err)
	d.Cleanup(writer.Close)
	return &feed{database: d, writer: writer}
}

// event is a change whose values are nil, int, string or change.Value.
type event struct {
	table         *change.Table
	op            change.Op
	before, after []any
	marker        change.Marker
	awaited       bool
}

var unchanged = change.Value{State: change.Unchanged}

func create(table *change.Table, row ...any) event {
	return event{table: table, op: change.Create, after: row}
}
func read(table *change.Table, row ...any) event {
	return event{table: table, op: change.Read, after: row}
}
func put(table *change.Table, row ...any) event {
	return event{table: table, op: change.Update, after: row}
}
func drop(table *change.Table, row ...any) event {
	return event{table: table, op: change.Delete, before: row}
}

func notice(op change.Op, table *change.Table) event { return event{table: table, op: op} }

func (e event) from(row ...any) event {
	e.before = row
	return e
}

func (e event) marked(as change.Marker) event {
	e.marker = as
	return e
}

func (e event) ahead() event {
	e.awaited = true
	return e
}

func batchOf(events []event) *change.Batch {
	batch := change.NewBatch()
	appendRow := func(table *change.Table, values []any) (row change.Row) {
		if values == nil {
			return 0
		}
		row = batch.StartRow()
		for _, value := range values {
			switch value := value.(type) {
			case nil:
				batch.Append(change.Value{})
			case int:
				batch.Append(change.Int(int64(value)))
			case string:
				batch.Append(change.String(value))
			case change.Value:
				batch.Append(value)
			}
		}
		for range len(table.Columns) - len(values) {
			batch.Append(change.Value{State: change.Absent})
		}
		return row
	}
	for i, e := range events {
		batch.Changes = append(batch.Changes, change.Change{
			Table: e.table, Op: e.op, Before: appendRow(e.table, e.before), After: appendRow(e.table, e.after), Position: int64(i),
			Marker: e.marker, Awaited: e.awaited,
		})
	}
	batch.Unfinished = true
	return batch
}

func (f *feed) write(events ...event) error {
	return f.writer.Write(context.Background(), batchOf(events))
}

// try writes and commits.
func (f *feed) try(events ...event) error {
	if err := f.write(events...); err != nil {
		return err
	}
	f.commits++
	return f.writer.Commit(context.Background(), fmt.Appendf(nil, `{"commit":%d}`, f.commits))
}

func (f *feed) commit(events ...event) {
	f.Helper()
	f.must(f.try(events...))
}

// newTable takes columns such as "*id int" and "note text", where a star marks the key.
func newTable(name string, columns ...string) *change.Table {
	table := &change.Table{Database: "shop", Schema: "public", Name: name}
	for i, declaration := range columns {
		space := strings.LastIndexByte(declaration, ' ')
		name, isKey := strings.CutPrefix(declaration[:space], "*")
		kind := map[string]change.Kind{"int": change.Int32, "text": change.Text}[declaration[space+1:]]
		table.Columns = append(table.Columns, change.Column{Name: name, Type: change.Type{Kind: kind}, Nullable: !isKey, ID: i + 1})
		if isKey {
			table.Key = append(table.Key, i)
		}
	}
	return table
}

// many returns enough events for the bulk paths.
func many(each func(i int) event) (events []event) {
	for i := range 3 * fewRows {
		events = append(events, each(i))
	}
	return events
}
