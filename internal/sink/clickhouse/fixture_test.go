//go:build integration

package clickhouse

import (
	"cmp"
	"fmt"
	"maps"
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
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// notes is the source of every test. The values of its texts may be left out.
var notes = &change.Table{Database: "shop", Schema: "public", Name: "notes", ID: 1, Key: []int{0}, Columns: []change.Column{
	{Name: "id", ID: 1, Type: change.Type{Kind: change.Int32}},
	{Name: "title", ID: 2, Type: change.Type{Kind: change.Text}},
	{Name: "body", ID: 3, Type: change.Type{Kind: change.Text}, Nullable: true},
}}

// unchanged stands for a text that an update leaves out.
const unchanged = "~"

// event is a change to notes.
type event struct {
	op          change.Op
	id          int
	title, body string
	// from is the former key, if that changed.
	from int
	// place is both its position and its time. By default each event has the next.
	place int
	// half, if set, makes it a record of a topic: the Delete or the Create of a change of key.
	half    change.Op
	awaited bool
}

func insert(id int, title, body string) event {
	return event{op: change.Create, id: id, title: title, body: body}
}

func update(id int, title, body string) event {
	return event{op: change.Update, id: id, title: title, body: body}
}

func copied(id int, title, body string) event {
	return event{op: change.Read, id: id, title: title, body: body}
}

func remove(id int) event { return event{op: change.Delete, id: id} }

func rekey(from, to, place int) event {
	return event{op: change.Update, from: from, id: to, title: unchanged, body: unchanged, place: place}
}

func (e event) only(half change.Op) event {
	e.half = half
	return e
}

func (e event) ahead() event {
	e.awaited = true
	return e
}

// halves holds the topics whose records are each one half of a change of key.
var halves = map[change.Op]*change.Table{change.Delete: asTopic(), change.Create: asTopic()}

func asTopic() *change.Table {
	topic := *notes
	topic.Topic = "shop.public.notes"
	return &topic
}

func planner() plan.Planner {
	settings := envelope.Settings{Topics: envelope.Topics{Prefix: "shop", Delimiter: "."}, Columns: column.Defaults()}
	events := envelope.New(settings, envelope.Origin{Fields: func(table *change.Table) []plan.Member {
		return []plan.Member{envelope.Text("schema", table.Schema), envelope.Text("table", table.Name)}
	}})
	return func(variant plan.Variant) ([]plan.Shape, error) {
		planned := variant
		planned.Table = notes
		shapes, err := events(planned)
		for i := range shapes {
			shapes[i].Variant = variant
		}
		switch variant.Table {
		case halves[change.Delete]:
			return shapes[:1], err
		case halves[change.Create]:
			return shapes[1:], err
		}
		return shapes, err
	}
}

type fixture struct {
	*testing.T
	*servers.ClickHouseDatabase
	settings Settings
	events   int
}

func newFixture(t *testing.T, properties config.Values) *fixture {
	f := &fixture{T: t, ClickHouseDatabase: servers.SharedClickHouse(t).NewDatabase(t)}
	f.settings.Name, f.settings.Planner = "analysts", planner()
	f.configure(properties)
	return f
}

func (f *fixture) configure(properties config.Values) {
	values := config.Values{sink.URLProperty: f.URL()}
	maps.Copy(values, properties)
	f.must(f.settings.Properties().Apply(values, config.Providers{}).Problems.Err())
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fails(err error, class fault.Class, parts ...string) {
	f.Helper()
	if err == nil || fault.ClassOf(err) != class {
		f.Fatalf("got %v of class %d, want class %d", err, fault.ClassOf(err), class)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			f.Fatalf("%q lacks %q", err, part)
		}
	}
}

// gives compares a query's rows, in any order, with texts that have bars between the values.
func (f *fixture) gives(query string, want ...string) {
	f.Helper()
	var got []string
	for _, row := range f.Query(f.T, query) {
		got = append(got, strings.Join(row, "|"))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Fatalf("%s:\n got %.80q\nwant %.80q", query, got, want)
	}
}

// holds checks the live rows, before and after a merge.
func (f *fixture) holds(want ...string) {
	f.Helper()
	const query = "SELECT id, title, body FROM notes FINAL WHERE _cdc_deleted = 0"
	f.gives(query, want...)
	f.merge()
	f.gives(query, want...)
}

func (f *fixture) merge() { f.Exec(f.T, "OPTIMIZE TABLE notes FINAL") }

// session is a writer, and the checkpoint with which it opened.
type session struct {
	*fixture
	sink.Writer
	sink   *Sink
	stored string
}

// start opens a writer as a new process would.
func (f *fixture) start() *session {
	f.Helper()
	s := New(f.settings)
	writer, stored, err := s.Open(f.Context())
	f.must(err)
	f.Cleanup(writer.Close)
	return &session{f, writer, s, string(stored)}
}

func (f *fixture) batchOf(events []event) *change.Batch {
	batch := change.NewBatch()
	appendRow := func(id int, texts ...string) change.Row {
		row := batch.StartRow()
		batch.Append(change.Int(int64(id)))
		for _, text := range texts {
			switch text {
			case "":
				batch.Append(change.Value{State: change.Absent})
			case unchanged:
				batch.Append(change.Value{State: change.Unchanged})
			default:
				batch.Append(change.String(text))
			}
		}
		return row
	}
	for _, e := range events {
		f.events++
		place := int64(cmp.Or(e.place, f.events))
		next := change.Change{Table: cmp.Or(halves[e.half], notes), Op: e.op, Position: place, Time: place, Awaited: e.awaited}
		if e.op == change.Delete || e.from != 0 {
			next.Before = appendRow(cmp.Or(e.from, e.id), "", "")
		}
		if e.op < change.Delete {
			next.After = appendRow(e.id, e.title, e.body)
		}
		batch.Changes = append(batch.Changes, next)
	}
	batch.Unfinished = true
	return batch
}

func (s *session) write(events ...event) error { return s.Write(s.Context(), s.batchOf(events)) }

// store gets rows to the server, as under load, without a commit.
func (s *session) store(events ...event) error {
	if err := s.write(events...); err != nil {
		return err
	}
	return s.Writer.(*writer).finishSweeps(everySweep)
}

func (s *session) try(events ...event) error {
	if err := s.write(events...); err != nil {
		return err
	}
	return s.Commit(s.Context(), fmt.Append(nil, s.events))
}

func (s *session) commit(events ...event) {
	s.Helper()
	s.must(s.try(events...))
}
