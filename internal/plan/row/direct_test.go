package row

import (
	"reflect"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

var (
	unchanged = change.Value{State: change.Unchanged}
	absent    = change.Value{State: change.Absent}
)

func notes(key ...int) *change.Table {
	return &change.Table{Database: "shop", Schema: "public", Name: "my.notes", ID: 7, Engine: "postgresql", Key: key,
		Columns: []change.Column{
			{
				Name: "body", Type: change.Type{Kind: change.Text}, Nullable: true, ID: 1, Initial: change.String("none"),
				Declared: change.Declaration{Name: "citext", Length: -1, SQL: "citext"},
			},
			{Name: "id", Type: change.Type{Kind: change.Int64}, ID: 3},
		}}
}

func note(body change.Value, id int64) []change.Value { return []change.Value{body, change.Int(id)} }

// edit is a change with its rows.
type edit struct {
	op            change.Op
	before, after []change.Value
}

func batchOf(table *change.Table, edits ...edit) *change.Batch {
	batch := &change.Batch{}
	add := func(values []change.Value) (row change.Row) {
		if values != nil {
			row = batch.StartRow()
		}
		for _, value := range values {
			batch.Append(value)
		}
		return row
	}
	for _, each := range edits {
		next := change.Change{Op: each.op, Before: add(each.before), After: add(each.after)}
		if each.op < change.Message {
			next.Table = table
		}
		batch.Changes = append(batch.Changes, next)
	}
	return batch
}

func events(t testing.TB, columnProperties config.Values) plan.Planner {
	t.Helper()
	settings := envelope.Settings{Tombstones: true, Columns: column.Defaults()}
	settings.Topics.Prefix, settings.Topics.Delimiter = "app", "."
	if err := settings.Columns.Properties().Apply(columnProperties, config.Providers{}).Problems.Err(); err != nil {
		t.Fatal(err)
	}
	return envelope.New(settings, envelope.Origin{Fields: func(table *change.Table) []plan.Member {
		if table == nil {
			return nil
		}
		return []plan.Member{envelope.Text("schema", table.Schema), envelope.Text("table", table.Name)}
	}})
}

func direct(t *testing.T, settings Settings, table *change.Table, edits ...edit) outcome {
	t.Helper()
	lines, err := transcript(settings, events(t, nil), batchOf(table, edits...))
	return outcome{lines, err}
}

var (
	hello  = change.String("hello")
	rekey  = edit{change.Update, note(absent, 1), note(unchanged, 2)}
	remove = edit{op: change.Delete, before: note(absent, 2)}
)

func TestAMirrorMakesOneWriteOfEachChange(t *testing.T) {
	direct(t, Mirror(), notes(1),
		edit{op: change.Copy},
		edit{op: change.Read, after: note(hello, 1)},
		edit{op: change.Begin},
		edit{op: change.Update, after: note(change.Bytes(column.Defaults().Placeholder), 1)},
		rekey,
		remove,
		edit{op: change.Truncate},
		edit{op: change.Heartbeat},
	).is(t,
		"copy public/my.notes body *id",
		`read public/my.notes body="hello" *id=1`,
		`update public/my.notes body="__debezium_unavailable_value" *id=1`,
		"update public/my.notes body=(unchanged) *id=2 old.id=1",
		"delete public/my.notes *id=2",
		"truncate public/my.notes",
	)
}

func TestAMirrorSeesTheSourcesOwnTable(t *testing.T) {
	settings, table := Mirror(), notes(1)
	shapes, err := events(t, nil)(plan.Variant{Table: table, Op: change.Describe})
	if err != nil {
		t.Fatal(err)
	}
	var got Write
	if _, err := settings.Compile(shapes[0], func(write Write) (plan.Step, error) { got = write; return pass, nil }); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got.Table, table) || got.Source != "public.my.notes" {
		t.Errorf("got %+v from %s", got.Table, got.Source)
	}
}

func TestARowWithNoKeyIsFoundByAllItsValues(t *testing.T) {
	direct(t, Mirror(), notes(),
		edit{change.Update, note(hello, 1), note(change.Value{}, 2)},
		edit{op: change.Delete, before: note(change.Value{}, 2)},
	).is(t,
		`update public/my.notes body=NULL id=2 old.body="hello" old.id=1`,
		"delete public/my.notes body=NULL id=2",
	)
	direct(t, Mirror(), notes(), edit{op: change.Update, after: note(hello, 1)}).fails(t, fault.BadRecord, "REPLICA IDENTITY")
}

func TestAMaskHoldsWithNoKafka(t *testing.T) {
	planner := events(t, config.Values{"column.mask.hash.v2.MD5.with.salt.s": ".*body"})
	lines, err := transcript(Mirror(), planner, batchOf(notes(1), edit{op: change.Create, after: note(change.String("ecret"), 1)}, rekey))
	outcome{lines, err}.is(t,
		`create public/my.notes body="5ebe2294ecd0e0f08eab7690d2a6ee69" *id=1`,
		"update public/my.notes body=(unchanged) *id=2 old.id=1",
	)
}

func TestWithoutDeletesAChangeOfKeyLeavesTheOldRow(t *testing.T) {
	settings := configured(t, "primary.key.mode=record_key", "collection.name.format=${source.schema}.copy_${source.table}")
	direct(t, settings, notes(1), rekey, remove, edit{op: change.Truncate}).
		is(t, "create public/copy_my.notes *id=2 body=(unchanged) rekeyed old.id=1")
}

func TestAKeyFromTheValueMustHaveBeenLogged(t *testing.T) {
	settings := configured(t, "primary.key.mode=record_value", "delete.enabled=true", "collection.name.format=n")
	direct(t, settings, notes(1), edit{change.Update, note(absent, 1), note(hello, 2)}).
		is(t, `update /n *body="hello" *id=2 old.body="hello" old.id=1`)
	direct(t, settings, notes(1), remove).fails(t, fault.BadRecord, "column body is part of the key, but its value is (not logged)")
}

func TestOffsetsAreNoKeyWithoutKafka(t *testing.T) {
	direct(t, configured(t, "primary.key.mode=kafka"), notes(1), rekey).fails(t, fault.Operator, "primary.key.mode=kafka")
}

func BenchmarkDirect(b *testing.B) {
	edits := make([]edit, 1000)
	for i := range edits {
		edits[i] = edit{op: change.Create, after: note(hello, int64(i))}
	}
	benchmark(b, events(b, nil), batchOf(notes(1), edits...))
}

func benchmark(b *testing.B, planner plan.Planner, batch *change.Batch) {
	runner := runnerOf(Mirror(), planner, func(write *Write, env *plan.Env) {
		for _, value := range write.Values {
			value(env)
		}
	})
	b.ReportAllocs()
	for b.Loop() {
		if err := runner.Run(batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*len(batch.Changes))/b.Elapsed().Seconds(), "rows/s")
}
