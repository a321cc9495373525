package row

import (
	"cmp"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

const (
	topic       = "app.public.orders"
	placeholder = "__debezium_unavailable_value"
)

func scalar(name string, schema plan.Schema, expr plan.Expr) plan.Member {
	return plan.Member{Name: name, Node: plan.Node{Schema: &schema, Expr: expr}}
}

func text(name, value string) plan.Member {
	return scalar(name, plan.Schema{Type: plan.String}, plan.Text(value))
}

func number(name string, value int64) plan.Member {
	return scalar(name, plan.Schema{Type: plan.Int64}, plan.Const(change.Int(value)))
}

func unknown(name string) plan.Member {
	return scalar(name, plan.Schema{Type: plan.String, Name: plan.UnknownName}, plan.Null)
}

func object(fields ...plan.Member) plan.Node { return plan.NewStruct(plan.Schema{}, fields...) }

func nested(name string, fields ...plan.Member) plan.Member {
	return plan.Member{Name: name, Node: object(fields...)}
}

// from returns a source block whose table is not known until a record is.
func from(table plan.Expr) plan.Member {
	varying := plan.Case{On: plan.Position, Present: table}
	return nested("source", text("schema", "sales"), scalar("table", plan.Schema{Type: plan.String}, varying))
}

func keyed(id int64) plan.Shape { return plan.Shape{Key: object(number("id", id))} }

func event(op string, id int64, fields ...plan.Member) plan.Shape {
	shape := keyed(id)
	shape.Value = object(append(fields, text("op", op))...)
	return shape
}

func order(image string, id int64, note string) plan.Member {
	return nested(image, text("note", note), number("id", id))
}

// consumed runs shapes as the records of a topic, at offsets from 0.
func consumed(settings Settings, shapes ...plan.Shape) outcome {
	batch, byTable := &change.Batch{}, map[*change.Table]plan.Shape{}
	for offset, shape := range shapes {
		table := &change.Table{Topic: topic}
		byTable[table] = shape
		batch.Changes = append(batch.Changes, change.Change{Table: table, Partition: 3, Position: int64(offset)})
	}
	lines, err := transcript(settings, func(variant plan.Variant) ([]plan.Shape, error) {
		shape := byTable[variant.Table]
		shape.Topic, shape.Variant = cmp.Or(shape.Topic, plan.Text(topic)), variant
		return []plan.Shape{shape}, nil
	}, batch)
	return outcome{lines, err}
}

func replica(t *testing.T, more ...string) Settings {
	t.Helper()
	return configured(t, append([]string{"pk.mode=record_key", "delete.enabled=true", "collection.name.format=t"}, more...)...)
}

func TestEachRecordDoesWhatItSays(t *testing.T) {
	flat := keyed(4)
	flat.Value = object(text("op", "add"), text("source", "web"), text("note", placeholder), unknown("extra"))
	consumed(replica(t),
		event("r", 1, order("after", 1, placeholder)),
		event("c", 2, unknown("before"), order("after", 2, placeholder)),
		event("u", 2, order("before", 2, "a"), order("after", 2, placeholder)),
		event("d", 2, order("before", 2, ""), unknown("after")),
		keyed(2),
		plan.Shape{},
		plan.Shape{Value: object(text("op", "t"), unknown("after"))},
		flat,
	).is(t,
		`read /t *id=1 note="`+placeholder+`"`,
		`create /t *id=2 note="`+placeholder+`"`,
		"update /t *id=2 note=(unchanged)",
		"delete /t *id=2",
		"delete /t *id=2",
		"truncate /t",
		`create /t *id=4 op="add" source="web" note=(unchanged) extra=NULL`,
	)
}

func TestRecordsThatHoldNoRowArePassedOver(t *testing.T) {
	consumed(Mirror(),
		event("m", 1, from(plan.Text("")), nested("message", text("prefix", "p"))),
		plan.Shape{Value: object(number("ts_ms", 1))},
		plan.Shape{Value: object(text("status", "END"), text("id", "1"), unknown("event_count"), unknown("data_collections"))},
		plan.Shape{Value: plan.NewStruct(plan.Schema{Name: "io.debezium.connector.mysql.SchemaChangeValue"}, text("ddl", ""))},
	).is(t)
}

func TestTruncatesFollowDeletesUnlessStated(t *testing.T) {
	truncate := event("t", 0, from(plan.Text("orders")))
	consumed(replica(t, "truncate.enabled=false"), truncate, keyed(1)).is(t, "delete /t *id=1")
	consumed(replica(t, "delete.enabled=false", "truncate.enabled=true"), truncate, keyed(1)).is(t, "truncate /t")
	consumed(replica(t, "delete.enabled=false"), truncate, keyed(1)).is(t)
}

func TestAChangeOfKeyIsMarked(t *testing.T) {
	typed, untyped := event("c", 2, order("after", 2, placeholder)), event("c", 2, order("after", 2, "b"))
	typed.Headers = []plan.Member{nested("__debezium.oldkey", number("id", 1))}
	untyped.Headers = []plan.Member{text("__debezium.oldkey", "Struct{id=1}")}
	consumed(replica(t), typed, untyped).
		is(t, "create /t *id=2 note=(unchanged) rekeyed old.id=1", `create /t *id=2 note="b" rekeyed`)
}

func TestSettingsChooseTheKeyAndTheColumns(t *testing.T) {
	update := event("u", 1, order("after", 1, "a"))
	update.Headers = []plan.Member{text("tenant", "x"), text("trace", "y")}
	for want, properties := range map[string][]string{
		`create /t note="a" id=1`:               nil,
		`update /t *note="a" *id=1`:             {"pk.mode=record_value"},
		`update /t *id=1`:                       {"pk.mode=record_value", "pk.fields=id", "field.exclude.list=id," + topic + ":note"},
		`update /t *id=1 note="a"`:              {"pk.mode=record_key", "field.exclude.list=other:note"},
		`update /t *tenant="x" note="a"`:        {"pk.mode=record_header", "pk.fields=tenant", "field.include.list=note"},
		`update /t *tenant="x" *trace="y" id=1`: {"pk.mode=record_header", "field.exclude.list=note"},
		`create /t *__connect_topic="` + topic + `" *__connect_partition=3 *__connect_offset=0 id=1`: {
			"pk.mode=kafka", "field.include.list=id",
		},
	} {
		consumed(configured(t, append(properties, "collection.name.format=t")...), update).is(t, want)
	}
	update.Key = number("", 9).Node
	consumed(replica(t, "pk.fields=number"), update).is(t, `update /t *number=9 note="a" id=1`)
}

func TestTheFormatNamesTheTable(t *testing.T) {
	truncate := event("t", 0, from(plan.Text("a.b")))
	for format, want := range map[string]string{
		"${topic}":                         "/app_public_orders",
		"report.x_${topic}":                "report/x_app_public_orders",
		"${source.schema}.${source.table}": "sales/a.b",
		`db."my.schema"."Zoë ""q"""`:       `my.schema/Zoë "q"`,
	} {
		consumed(replica(t, "collection.name.format="+format), truncate).is(t, "truncate "+want)
	}
	consumed(replica(t, "collection.name.format=${topic}", "collection.naming.strategy="+verbatimTableNaming), truncate).
		is(t, "truncate public/orders")
}

func TestOneShapeCanGoToSeveralTables(t *testing.T) {
	byOffset := plan.Call{Of: plan.Position, Func: func(_ *plan.Env, offset change.Value) change.Value {
		return change.String([]string{"a", "b", "a"}[offset.Number])
	}}
	table := &change.Table{Topic: topic}
	batch := &change.Batch{Changes: []change.Change{{Table: table}, {Table: table, Position: 1}, {Table: table, Position: 2}}}
	lines, err := transcript(Mirror(), always(event("t", 0, from(byOffset))), batch)
	outcome{lines, err}.is(t, "truncate sales/a", "truncate sales/b", "truncate sales/a")
}

func always(shape plan.Shape) plan.Planner {
	return func(variant plan.Variant) ([]plan.Shape, error) {
		shape.Topic, shape.Variant = plan.Text(topic), variant
		return []plan.Shape{shape}, nil
	}
}

func TestAMirrorLearnsWhichTableATombstoneIsFor(t *testing.T) {
	into := func(table string) plan.Shape { return event("c", 1, order("after", 1, "a"), from(plan.Text(table))) }
	consumed(Mirror(), keyed(1), into("one"), keyed(1), into("two"), keyed(1)).is(t,
		"delete public/orders *id=1",
		`create sales/one note="a" *id=1`,
		"delete sales/one *id=1",
		`create sales/two note="a" *id=1`,
	)
}

func TestACloudEventIsReadFromItsData(t *testing.T) {
	wrapped := event("c", 1, order("after", 1, "a"))
	wrapped.Value = plan.NewStruct(plan.Schema{Name: "app.CloudEvents.Envelope"}, plan.Member{Name: "data", Node: wrapped.Value})
	consumed(replica(t), wrapped).is(t, `create /t *id=1 note="a"`)
}

func TestABadRecordIsRefusedWithItsCause(t *testing.T) {
	flat := keyed(1)
	flat.Value = order("", 1, "a").Node
	unkeyed, nullKey, singleKey := flat, flat, flat
	unkeyed.Key, nullKey.Key, singleKey.Key = plan.Node{}, object(unknown("id")), number("", 1).Node
	mixed := event("u", 0, nested("before", number("a", 1)), nested("after", text("a", "1")))
	mixed.Key = plan.Node{}
	for cause, got := range map[string]outcome{
		"not a Debezium envelope":  consumed(Mirror(), flat),
		"and no old row":           consumed(Mirror(), plan.Shape{Value: object(text("op", "d"))}),
		"has no fields":            consumed(replica(t), plan.Shape{Value: text("", "a").Node}),
		`op is "x"`:                consumed(replica(t), event("x", 1, order("after", 1, "a"))),
		`no row in "after"`:        consumed(replica(t), event("c", 1, text("after", "{}"), from(nil))),
		"has no key":               consumed(replica(t), unkeyed),
		"its value is NULL":        consumed(replica(t), nullKey),
		"single value":             consumed(replica(t), singleKey),
		"primary.key.fields (uid)": consumed(replica(t, "pk.fields=uid"), flat),
		"needs ${source.table}":    consumed(replica(t, "collection.name.format=${source.table}"), flat),
		"another in":               consumed(Mirror(), mixed),
	} {
		got.fails(t, fault.BadRecord, cause)
	}
}

func BenchmarkTopic(b *testing.B) {
	moment := scalar("at", plan.Schema{Type: plan.String, Name: "io.debezium.time.ZonedTimestamp"}, plan.Text("2026-08-01T12:00:00.123456Z"))
	total := plan.NewStruct(plan.Schema{Name: "io.debezium.data.VariableScaleDecimal"},
		number("scale", 2), scalar("value", plan.Schema{Type: plan.Bytes}, plan.Text("ab")))
	after := nested("after", number("id", 1), text("note", "gift"), moment, plan.Member{Name: "total", Node: total})
	table, batch := &change.Table{Topic: topic}, &change.Batch{}
	for range 1000 {
		batch.Changes = append(batch.Changes, change.Change{Table: table})
	}
	benchmark(b, always(event("u", 1, after, from(plan.Text("orders")))), batch)
}
