package plan_test

import (
	standard "encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

// These tests hold the model to the two hardest kinds of transform: one that reshapes the envelope, and one whose
// topic and schema depend on the data.

func field(node plan.Node, path ...string) plan.Node {
	for _, name := range path {
		node, _ = node.Field(name)
	}
	return node
}

// unwrap keeps the row, and marks deletes. The operation is a constant in each variant, so it is decided here.
func unwrap(shape plan.Shape) ([]plan.Shape, error) {
	if shape.Value.Schema == nil {
		return nil, nil
	}
	row, deleted := field(shape.Value, "after"), string(field(shape.Value, "op").Expr.(plan.Const).Bytes()) == "d"
	if deleted {
		row = field(shape.Value, "before")
	}
	shape.Value = plan.NewStruct(*row.Schema,
		plan.Member{Name: "kind", Node: field(row, "kind")},
		plan.Member{Name: "__table", Node: field(shape.Value, "source", "table")},
		envelope.Text("__deleted", fmt.Sprint(deleted)))
	return []plan.Shape{shape}, nil
}

func members(document change.Value) map[string]int64 {
	var parsed map[string]int64
	_ = standard.Unmarshal(document.Bytes(), &parsed) // The tests' documents are sound.
	return parsed
}

// outbox routes by one column, and expands the JSON in another into a struct.
func outbox(shape plan.Shape) ([]plan.Shape, error) {
	payload := field(shape.Value, "after", "payload").Expr
	outline := plan.Call{Of: payload, Func: func(_ *plan.Env, document change.Value) change.Value {
		return change.String(strings.Join(slices.Sorted(maps.Keys(members(document))), " "))
	}}
	return []plan.Shape{{Fork: &plan.Fork{On: outline, Shapes: func(names change.Value) ([]plan.Shape, error) {
		var fields []plan.Member
		for name := range strings.FieldsSeq(string(names.Bytes())) {
			member := func(_ *plan.Env, document change.Value) change.Value { return change.Int(members(document)[name]) }
			fields = append(fields, envelope.Field(name, plan.Optional(plan.Int64), plan.Call{Of: payload, Func: member}))
		}
		return []plan.Shape{{
			Topic: plan.Concat{plan.Text("outbox."), field(shape.Value, "after", "kind").Expr},
			Value: plan.NewStruct(plan.Schema{}, fields...),
		}}, nil
	}}}}, nil
}

// run returns each record's topic and value, and how many shapes were compiled.
func run(t *testing.T, op change.Op, rows [][2]string, transforms ...plan.Transform) (records []string, compiled int) {
	t.Helper()
	text := change.Type{Kind: change.Text}
	table := &change.Table{Schema: "public", Name: "t", Columns: []change.Column{{Name: "kind", Type: text}, {Name: "payload", Type: text}}}
	batch := change.NewBatch()
	for _, values := range rows {
		next := change.Change{Table: table, Op: op, After: batch.StartRow()}
		if op == change.Delete {
			next.Before, next.After = next.After, 0
		}
		batch.Append(change.String(values[0]))
		batch.Append(change.String(values[1]))
		batch.Changes = append(batch.Changes, next)
	}

	settings := envelope.Settings{Topics: envelope.Topics{Prefix: "db", Delimiter: "."}, Columns: column.Defaults(), Tombstones: true}
	planner := envelope.New(settings, envelope.Origin{Fields: func(table *change.Table) []plan.Member {
		return []plan.Member{envelope.Text("table", table.Name)}
	}})
	for _, transform := range transforms {
		planner = planner.Then(transform)
	}
	err := plan.NewRunner(planner, func(shape plan.Shape) (plan.Step, error) {
		compiled++
		topic := plan.Compile(shape.Topic)
		encode, err := json.Format{}.Compile(shape.Value)
		return func(env *plan.Env) error {
			records = append(records, string(topic(env).Bytes())+" "+string(encode(nil, env)))
			return env.Err()
		}, err
	}).Run(batch)
	if err != nil {
		t.Fatal(err)
	}
	return records, compiled
}

func TestUnwrapCompilesOncePerVariant(t *testing.T) {
	got, compiled := run(t, change.Delete, [][2]string{{"a", ""}, {"b", ""}}, unwrap)
	want := []string{
		`db.public.t {"kind":"a","__table":"t","__deleted":"true"}`,
		`db.public.t {"kind":"b","__table":"t","__deleted":"true"}`,
	}
	if !slices.Equal(got, want) || compiled != 1 {
		t.Errorf("got %q from %d shapes, want %q from 1", got, compiled, want)
	}
}

func TestOutboxCompilesOncePerOutlineWithTheRestOfTheChain(t *testing.T) {
	hoist := func(shape plan.Shape) ([]plan.Shape, error) {
		shape.Value = plan.NewStruct(plan.Schema{}, plan.Member{Name: "event", Node: shape.Value})
		return []plan.Shape{shape}, nil
	}
	got, compiled := run(t, change.Create, [][2]string{{"Order", `{"id": 1}`}, {"Payment", `{"id": 2, "sum": 5}`}, {"Refund", `{"id": 3}`}}, outbox, hoist)
	want := []string{`outbox.Order {"event":{"id":1}}`, `outbox.Payment {"event":{"id":2,"sum":5}}`, `outbox.Refund {"event":{"id":3}}`}
	if !slices.Equal(got, want) || compiled != 2 {
		t.Errorf("got %q from %d shapes, want %q from 2", got, compiled, want)
	}
}
