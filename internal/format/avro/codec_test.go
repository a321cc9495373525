package avro_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	independent "github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// generic returns a value as the independent library holds it.
func generic(schema *plan.Schema, cells []change.Value) any {
	value := cells[0]
	switch {
	case value.State != change.Present:
		return nil
	case schema.Type == plan.Struct:
		fields, rest := map[string]any{}, cells[1:]
		for _, field := range schema.Fields {
			fields[field.Name], rest = generic(field.Schema, rest), rest[format.Width(field.Schema):]
		}
		return fields
	case schema.Type >= plan.Array:
		return genericList(schema, value.Bytes())
	default:
		return map[plan.Type]any{
			plan.Boolean: value.Number != 0, plan.Int8: value.Number, plan.Int16: value.Number, plan.Int32: value.Number,
			plan.Int64: value.Number, plan.Float32: float32(value.Float()), plan.Float64: value.Float(),
			plan.String: string(value.Bytes()), plan.Bytes: value.Bytes(),
		}[schema.Type]
	}
}

func genericList(schema *plan.Schema, list []byte) any {
	next := func(of *plan.Schema) any {
		cells := make([]change.Value, format.Width(of))
		cells[0], list = change.CutItem(list)
		for i, rest := 1, cells[0].Bytes(); i < len(cells) && len(rest) > 0; i++ {
			cells[i], rest = change.CutItem(rest)
		}
		return generic(of, cells)
	}
	items, entries := []any{}, map[string]any{}
	isMap := schema.Keys != nil && schema.Keys.Type == plan.String && !schema.Keys.Optional
	for len(list) > 0 {
		switch {
		case isMap:
			key := fmt.Sprint(next(schema.Keys))
			entries[key] = next(schema.Items)
		case schema.Keys != nil:
			items = append(items, map[string]any{"key": next(schema.Keys), "value": next(schema.Items)})
		default:
			items = append(items, next(schema.Items))
		}
	}
	if isMap {
		return entries
	}
	return items
}

// nameMaps gives each map's entries a name of their own, without which Avro could hold only one kind. It
// leaves the keys plain, as Avro's are.
func nameMaps(schema *plan.Schema, path string) {
	if schema.Type == plan.Map {
		schema.Name = path
		schema.Keys = &plan.Schema{Type: schema.Keys.Type, Optional: schema.Keys.Optional}
	}
	if schema.Items != nil {
		nameMaps(schema.Items, path+"i")
	}
	for i, field := range schema.Fields {
		nameMaps(field.Schema, fmt.Sprint(path, i))
	}
}

// plainer has decimals compared as the bytes that they are, and drops the defaults that only Java can read.
var plainer = strings.NewReplacer(`,"logicalType":"decimal"`, "", `,"default":"NaN"`, "", `,"default":"-Infinity"`, "")

func TestCodecAgreesWithAnIndependentLibrary(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		schema := record("a.Whole", field("v", formattest.DrawSchema(t, rapid.StringMatching(`[a-c_][a-c0-9]?`))))
		nameMaps(schema, "b.Entry")
		cells := formattest.DrawCells(t, schema, true)
		want := fmt.Sprint(generic(schema, cells))
		written, err := f.write(schema, cells...)
		must(err)

		registered, err := f.Registry.Fetch(t.Context(), int(binary.BigEndian.Uint32(written[1:])))
		must(err)
		codec, err := independent.Parse(plainer.Replace(registered.Texts[0]))
		must(err)
		var theirs any
		rest, err := codec.Decode(written[5:], &theirs)
		if got := fmt.Sprint(theirs); err != nil || len(rest) > 0 || got != want {
			t.Fatalf("they read %s, leaving %x (%v), want %s", got, rest, err, want)
		}

		rewritten, err := codec.AppendEncode(written[:5:5], theirs)
		must(err)
		var read format.Cells
		layout, err := f.NewDecoder(t.Context()).Decode(rewritten, &read)
		must(err)
		if got := fmt.Sprint(generic(layout.Schema, read.Values)); got != want {
			t.Fatalf("we read %s, want %s", got, want)
		}
	})
}

func TestSchemaAndValueComeBackAsThroughJSON(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		schema := formattest.DrawSchema(t, rapid.StringMatching(`[a-c]`))
		nameMaps(schema, "Entry")
		cells := formattest.DrawCells(t, schema, true)
		want, _ := formattest.Write(json.Format{Schemas: true}, &format.Layout{Schema: schema}, cells)
		written, err := f.write(schema, cells...)
		if err != nil {
			t.Fatal(err)
		}
		var read format.Cells
		layout, err := f.NewDecoder(t.Context()).Decode(written, &read)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := formattest.Write(json.Format{Schemas: true}, layout, read.Values); string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

// foreign holds schemas and values that other producers write.
var foreign = []struct{ schema, data, want string }{
	{`{"type":"enum","name":"E","symbols":["a","b"]}`, "\x02", `"b"`},
	{`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":1}`, "\xff\xf1", `-1.5`},
	{`{"type":"array","items":"int"}`, "\x03\x04\x02\x04\x02\x06\x00", `[1,2,3]`},
	{`["int","null",{"type":"record","name":"a.R","fields":[{"name":"x","type":["string"]}]}]`, "\x04\x00\x02y", `{"int":null,"R":{"x":"y"}}`},
	{`["null","int"]`, "\x00", "none"},
	{`"bytes"`, "ab", `"YWI="`},
	{`{"type":"map","values":["null","double"]}`, "\x02\x02k\x00\x00", `{"k":null}`},
}

func TestReadsWhatOnlyOtherProducersWrite(t *testing.T) {
	f := newFixture(t)
	for _, each := range foreign {
		if got, err := f.read(append(f.register("s", each.schema), each.data...)); got != each.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", each.schema, got, err, each.want)
		}
	}

	f.register("part", `{"type":"record","name":"a.Part","fields":[{"name":"n","type":"int"}]}`)
	header := f.register("whole", `{"type":"array","items":"a.Part"}`, sr.SchemaReference{Name: "a.Part", Subject: "part", Version: 1})
	if got, err := f.read(append(header, 2, 6, 0)); got != `[{"n":3}]` {
		t.Errorf("with a reference, got %s (%v)", got, err)
	}
}

func TestBadRecordSaysWhatIsWrong(t *testing.T) {
	f := newFixture(t)
	const empty = `{"type":"record","name":"E","fields":[]}`
	doubling := `"int"`
	for level := range 40 {
		inner := map[bool]string{true: "int", false: fmt.Sprint("R", level-1)}[level == 0]
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":%q}]}`, level, doubling, inner)
	}
	for _, each := range []struct{ schema, data, want string }{
		{`{"type":"record","name":"R","fields":[{"name":"s","type":"string"}]}`, "\x08ab", `field "s": it ends too soon`},
		{`"int"`, "\x02\x02", "more after its end"},
		{`{"type":"int","connect.type":"int8"}`, "\x80\x02", "does not fit"},
		{`"string"`, "\x02\xff", "UTF-8"},
		{`"boolean"`, "\x02", "neither true nor false"},
		{`["null","int"]`, "\x04", "alternative"},
		{`{"type":"bytes","logicalType":"decimal","precision":2}`, "", "0 bytes"},
		{`{"type":"array","items":` + empty + `}`, "\xfe\xff\xff\xff\xff\xff\x01", "expands"},
		{`{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`, "\x00", "contains itself"},
		{doubling, "", "more than 100000 types"},
	} {
		_, err := f.read(append(f.register("s", each.schema), each.data...))
		wantError(t, err, fault.BadRecord, each.want)
	}
	_, err := f.read([]byte(`{"id":1}`))
	wantError(t, err, fault.BadRecord, "zero byte")
	_, err = f.read([]byte{0, 0, 0, 3, 231, 0})
	wantError(t, err, fault.BadRecord, "id 999", "does not have it")
}
