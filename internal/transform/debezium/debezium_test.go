package debezium

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
)

// The recorded cases in test/conformance hold these transforms to Debezium's output. The tests here cover what a
// recording cannot: failures, older options, expressions, and records that come without schemas.

var text = change.Type{Kind: change.Text}

var orders = &change.Table{Schema: "public", Name: "orders", Key: []int{0}, Columns: []change.Column{
	{Name: "id", Type: change.Type{Kind: change.Int32}}, {Name: "status", Type: text, Nullable: true},
}}

// configure reads one transform, named t, from a class and some options as in "name=value".
func configure(class string, options ...string) (transform.Chain, error) {
	if !strings.HasPrefix(class, documentClassPrefix) {
		class = classPrefix + class
	}
	values := config.Values{"transforms": "t", "transforms.t.type": class}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		values["transforms.t."+name] = value
	}
	var chain transform.Chain
	report := chain.Properties(Transforms, values).Apply(values, config.Providers{})
	return chain, report.Problems.Err()
}

func mustConfigure(t *testing.T, class string, options ...string) plan.Transform {
	t.Helper()
	chain, err := configure(class, options...)
	if err != nil {
		t.Fatal(err)
	}
	return chain.Apply
}

// run takes a row that goes from "new" to "paid" through some operations, and returns each record's topic and value.
// An envelope is shown as its op.
func run(apply plan.Transform, table *change.Table, ops ...change.Op) (records []string, err error) {
	batch := change.NewBatch()
	for _, op := range ops {
		next := change.Change{Table: table, Op: op}
		if op == change.Update || op == change.Delete {
			next.Before = batch.StartRow()
			batch.Append(change.Int(2))
			batch.Append(change.String("new"))
		}
		if op == change.Update || op == change.Create {
			next.After = batch.StartRow()
			batch.Append(change.Int(2))
			batch.Append(change.String("paid"))
		}
		batch.Changes = append(batch.Changes, next)
	}
	settings := envelope.Settings{
		Topics:  envelope.Topics{Prefix: "db", Delimiter: ".", Heartbeat: "beat"},
		Columns: column.Defaults(), Tombstones: true,
	}
	events := envelope.New(settings, envelope.Origin{Fields: func(*change.Table) []plan.Member { return nil }})
	err = plan.NewRunner(events.Then(apply), func(shape plan.Shape) (plan.Step, error) {
		value := shape.Value
		if isEvent(value) {
			value = value.At("op")
		} else if value.Schema == nil || shape.Variant.Op == change.Heartbeat {
			value = plan.Node{Schema: plan.Required(plan.String), Expr: plan.Text("-")}
		}
		topic := plan.Compile(shape.Topic)
		encode, err := json.Format{}.Compile(value)
		return func(env *plan.Env) error {
			name := strings.TrimPrefix(string(topic(env).Bytes()), "db.public.")
			records = append(records, strings.ReplaceAll(fmt.Sprintf("%s %s", name, encode(nil, env)), `"`, ""))
			return env.Err()
		}, err
	}).Run(batch)
	return records, err
}

func expect(t *testing.T, apply plan.Transform, ops []change.Op, want ...string) {
	t.Helper()
	if got, err := run(apply, orders, ops...); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

var (
	deletes  = []change.Op{change.Delete}
	everyOp  = []change.Op{change.Create, change.Update, change.Delete, change.Truncate}
	withBeat = append(slices.Clip(everyOp), change.Heartbeat)
)

func TestOlderDeleteOptionsKeepTheirMeaning(t *testing.T) {
	const class = "UnwrapFromEnvelope"
	expect(t, mustConfigure(t, class, "drop.tombstones=false"), deletes, "orders -")
	expect(t, mustConfigure(t, class, "delete.handling.mode=drop"), deletes)
	expect(t, mustConfigure(t, class, "delete.handling.mode=none", "drop.tombstones=false"), deletes, "orders null", "orders -")
	expect(t, mustConfigure(t, class, "delete.handling.mode=rewrite"), deletes, "orders {id:2,status:new,__deleted:true}")
	expect(t, mustConfigure(t, class, "drop.tombstones=false", "delete.tombstone.handling.mode=drop"), deletes)
}

func TestUnwrapKeepsADeleteForEachAudience(t *testing.T) {
	const row = "orders {id:2,status:paid}"
	expect(t, Unwrap("", Topics).Apply, withBeat, row, row, "orders -", "beat -")
	expect(t, Unwrap("", Tables).Apply, []change.Op{change.Create, change.Truncate}, row, "orders t")
	expect(t, Unwrap("", Lines).Apply, everyOp[1:],
		"orders {id:2,status:paid,__deleted:false}", "orders {id:2,status:new,__deleted:true}", "orders t")
}

func TestUnwrapLeavesColumnsNative(t *testing.T) {
	check := mustConfigure(t, "ExtractNewRecordState", "delete.tombstone.handling.mode=rewrite").Then(func(shape plan.Shape) ([]plan.Shape, error) {
		if _, native := shape.Value.At("status").Expr.(plan.Native); !native {
			t.Error("a database sink would not get the cell")
		}
		return transform.Unchanged(shape)
	})
	expect(t, check, everyOp[:1], "orders {id:2,status:paid,__deleted:false}")
}

// withoutNames gives an event the form that it has when it is read without a schema.
func withoutNames(shape plan.Shape) ([]plan.Shape, error) {
	if shape.Value.Schema != nil {
		shape.Value = plan.NewStruct(plan.Schema{}, shape.Value.Members()...)
	}
	return transform.Unchanged(shape)
}

func TestEventsWithoutSchemasAreRecognised(t *testing.T) {
	unwrap := plan.Transform(withoutNames).Then(mustConfigure(t, "ExtractNewRecordState", "add.fields=op"))
	expect(t, unwrap, withBeat[1:], "orders {id:2,status:paid,__op:u}", "orders null", "beat -")
}

func TestARowWithoutASchemaIsNoEventForHavingAFractionNamedAfter(t *testing.T) {
	fraction := plan.NewStruct(plan.Schema{Name: "io.debezium.data.VariableScaleDecimal", Optional: true}, envelope.Text("value", "1"))
	row := plan.NewStruct(plan.Schema{Optional: true}, envelope.Text("op", "raise"), plan.Member{Name: "after", Node: fraction})
	shapes, err := mustConfigure(t, "ExtractNewRecordState")(plan.Shape{Topic: plan.Text("prices"), Value: row})
	if err != nil || len(shapes) != 1 || shapes[0].Value.Schema != row.Schema {
		t.Errorf("the row became %+v (%v)", shapes, err)
	}
}

func TestFilterKeepsTombstonesAndTruncatesThatItCannotJudge(t *testing.T) {
	const condition = "condition=value.op == 'u' && value.before.id == 2"
	expect(t, mustConfigure(t, "Filter", condition, "topic.regex=db.*"), withBeat, "orders u", "orders -", "beat -")
	expect(t, mustConfigure(t, "Filter", condition, "null.handling.mode=drop"), everyOp, "orders u")
	expect(t, mustConfigure(t, "Filter", "condition=value?.op == 'c'", "null.handling.mode=evaluate"), everyOp, "orders c")
	expect(t, mustConfigure(t, "Filter", "condition=(value.after ?: value.before).status == 'new'"), everyOp,
		"orders d", "orders -", "orders t")
}

func TestContentRouterLeavesTheTopicForNull(t *testing.T) {
	router := mustConfigure(t, "ContentBasedRouter", "topic.expression=value.op == 'u' ? 'now-' + value.after.status : null")
	expect(t, router, everyOp, "orders c", "now-paid u", "orders d", "orders -", "orders t")
}

var asOutbox = []string{"table.field.event.key=id", "table.field.event.payload=status", "route.by.field=status"}

func TestOutboxSendsOnlyInserts(t *testing.T) {
	expect(t, mustConfigure(t, "outbox.EventRouter", asOutbox...), withBeat, "outbox.event.paid paid", "beat -")
}

func TestAFailureNamesTheTransform(t *testing.T) {
	keyless := *orders
	keyless.Key = nil
	for want, apply := range map[string]plan.Transform{
		"cannot read id of null":               mustConfigure(t, "Filter", "condition=value.before.id == 2"),
		"the row has no field aggregatetype":   mustConfigure(t, "outbox.EventRouter"),
		"a row of the outbox was updated":      mustConfigure(t, "outbox.EventRouter", append(asOutbox, "table.op.invalid.behavior=fatal")...),
		"field id is not a string":             mustConfigure(t, "ExtractNewRecordState", "route.by.field=id"),
		"cannot add the field status":          mustConfigure(t, "ExtractNewRecordState", "add.fields=op:status", "add.fields.prefix="),
		"field after is a struct":              mustConfigure(t, "partitions.PartitionRouting", "partition.payload.fields=after", "partition.topic.num=2"),
		"the row has no key, so an update or ": Unwrap("transform t", Tables).Apply,
	} {
		if _, err := run(apply, &keyless, everyOp...); err == nil || !strings.Contains(err.Error(), "transform t: "+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMistakesAreRefusedAtValidation(t *testing.T) {
	for _, c := range [][]string{ // The option to blame, the class, and the options.
		{"add.fields", "ExtractNewRecordState", "add.fields=a.b.c"},
		{"table.fields.additional.placement", "outbox.EventRouter", "table.fields.additional.placement=type:footer"},
		{"route.topic.replacement", "outbox.EventRouter", "route.topic.regex=(.*)"},
		{"key.field.replacement", "ByLogicalTableRouter", "topic.regex=a", "topic.replacement=b", "key.field.regex=a"},
		{"fields", "HeaderToValue", "headers=a,b", "fields=a", "operation=copy"},
		{"converted.timezone", "TimezoneConverter", "converted.timezone=Local"},
		{"converted.timezone", "TimezoneConverter", "converted.timezone=+19:00"},
		{"include.list", "TimezoneConverter", "converted.timezone=UTC", "include.list=a:b:c"},
		{"condition", "Filter", "condition=value.tags.any { it }"},
		{"language", "Filter", "condition=true", "language=jsr223.graal.js"},
	} {
		if _, err := configure(c[1], c[2:]...); err == nil || !strings.Contains(err.Error(), "transforms.t."+c[0]) {
			t.Errorf("%q gave %v", c[1:], err)
		}
	}
}

func FuzzOptionLists(f *testing.F) {
	for _, seed := range []string{"op,source.lsn:at", "type:header:kind", "source:t:after.f,t", ":,.", "+05:30"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		for _, c := range [][]string{
			{"ExtractNewRecordState", "add.fields=" + list},
			append([]string{"outbox.EventRouter", "table.fields.additional.placement=" + list}, asOutbox...),
			{"TimezoneConverter", "converted.timezone=UTC", "include.list=" + list},
			{"partitions.PartitionRouting", "partition.topic.num=2", "partition.payload.fields=" + list},
		} {
			chain, err := configure(c[0], c[1:]...)
			if err != nil {
				continue
			}
			if _, err := run(chain.Apply, orders, everyOp...); err != nil && !transform.Failed(err) {
				t.Errorf("%q gave %v, which names no transform", c, err)
			}
		}
	})
}
