package document_test

import (
	"encoding/json"
	"log/slog"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/document"
	"github.com/rowtide/rowtide/test/servers"
)

// recorder is a destination that tells a function of each row.
type recorder struct {
	layout string
	row    func(*row.Write, *plan.Env)
}

func (r *recorder) Compile(write row.Write) (plan.Step, error) {
	return func(env *plan.Env) error {
		r.row(&write, env)
		return nil
	}, nil
}

func (r *recorder) Save(_, layout string) error {
	r.layout = layout
	return nil
}

func (*recorder) Tolerate(step plan.Step, err error) (plan.Step, error) { return step, err }
func (*recorder) Inspect(*row.Write) (document.Target, error)           { return document.Target{}, nil }
func (*recorder) Peek(string, string) ([]string, error)                 { return nil, nil }

func (r *recorder) start() (*document.Stage, *plan.Runner) {
	settings, rows := document.Defaults(), row.Mirror()
	stage := document.NewStage(&settings, &rows, r, slog.New(slog.DiscardHandler), &document.Patience{})
	return stage, plan.NewRunner(planner, stage.Compile)
}

// rebuild returns the JSON of each field of a row.
func (r *recorder) rebuild(write *row.Write, env *plan.Env) map[string]json.RawMessage {
	var layout struct {
		Columns []struct{ Field, Column, Type string }
	}
	_ = json.Unmarshal([]byte(r.layout), &layout)
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(write.Values[len(layout.Columns)+1](env).Bytes(), &fields)
	for i, each := range layout.Columns {
		switch value := write.Values[1+i](env); {
		case value.State == change.Null:
		case each.Type == "json":
			fields[each.Field] = append([]byte{}, value.Bytes()...)
		case each.Type == "text":
			fields[each.Field], _ = json.Marshal(string(value.Bytes()))
		case each.Type == "boolean":
			fields[each.Field], _ = json.Marshal(value.Number != 0)
		case each.Type == "bigint":
			fields[each.Field], _ = json.Marshal(value.Number)
		case each.Type == "double":
			fields[each.Field], _ = json.Marshal(value.Float())
		default:
			fields[each.Field] = change.AppendDecimal(nil, value)
		}
	}
	return fields
}

// meanings spells equal numbers alike.
func meanings(fields map[string]json.RawMessage) map[string]string {
	meant := map[string]string{}
	for name, value := range fields {
		meant[name] = string(value)
		if number, isNumber := new(big.Rat).SetString(string(value)); isNumber {
			meant[name] = number.String()
		}
	}
	return meant
}

func TestDocumentCanBeRebuiltFromItsRow(t *testing.T) {
	names := rapid.OneOf(rapid.SampledFrom([]string{"a", "A", "b", "", "_id", "_overflow"}), rapid.String())
	values := rapid.OneOf(
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,21})(\.[0-9]{1,12}[1-9]{0,12})?(e-?[0-9]{1,3})?`).Filter(func(number string) bool {
			digits, _, _ := strings.Cut(number, "e")
			count := len(strings.Trim(strings.NewReplacer("-", "", ".", "").Replace(digits), "0"))
			double, _ := strconv.ParseFloat(number, 64)
			subnormal := double != 0 && math.Abs(double) < 0x1p-1022
			return count != 16 && count != 17 && !subnormal // Two spellings of those may name one double.
		}),
		rapid.SampledFrom([]string{"true", "false", "[]", `{"a":[1,"NaN"]}`, "1", "1.0"}),
		rapid.Map(rapid.String(), func(text string) string {
			quoted, _ := json.Marshal(text)
			return string(quoted)
		}))
	raw := rapid.Map(values, func(value string) json.RawMessage { return json.RawMessage(value) })
	rapid.Check(t, func(t *rapid.T) {
		var want, got []map[string]string
		var r recorder
		r.row = func(write *row.Write, env *plan.Env) { got = append(got, meanings(r.rebuild(write, env))) }
		stage, runner := r.start()
		for _, fields := range rapid.SliceOf(rapid.MapOf(names, raw)).Draw(t, "documents") {
			text, _ := json.Marshal(fields)
			want = append(want, meanings(fields))
			if err := runner.Run(batchOf(event{couchbase, change.Create, "k", string(text)})); err != nil {
				t.Fatal(err)
			}
			if rapid.Bool().Draw(t, "commits") && stage.Release() != nil {
				t.Fatal("the release failed")
			}
		}
		if err := stage.Release(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v and %v, but want %v", got, err, want)
		}
	})
}

func TestKnownLayoutAllocatesNothing(t *testing.T) {
	stage, runner := (&recorder{row: func(*row.Write, *plan.Env) {}}).start()
	const fields = `"n": 1, "f": 0.25, "s": "a\nb", "at": {"$date": 1}, "d": {"$numberDecimal": "1.5"}, "o": {"a": [1]}}`
	batch := batchOf(put(`{"$oid": "64b7f0c2a1b2c3d4e5f60718"}`, `{`+fields), put(`"text"`, `{`+fields), put(`7`, `{"n": "misfit"}`))
	servers.Must(t, runner.Run(batch))
	servers.Must(t, stage.Release())
	if allocations := testing.AllocsPerRun(100, func() { _ = runner.Run(batch) }); allocations > 0 {
		t.Errorf("three documents take %v allocations", allocations)
	}
}
