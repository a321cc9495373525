package avro

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

func structOf(name string, schemas ...*plan.Schema) *plan.Schema {
	connect := &plan.Schema{Type: plan.Struct, Name: name}
	for i, schema := range schemas {
		connect.Fields = append(connect.Fields, plan.Field{Name: string(rune('a' + i)), Schema: schema})
	}
	return connect
}

// A registry compares text, so the order of attributes counts.
func TestSchemaIsSpelledAsConfluentSpellsIt(t *testing.T) {
	decimal := &plan.Schema{
		Type: plan.Bytes, Optional: true, Name: plan.DecimalName, Version: 1,
		Parameters: []plan.Parameter{{Name: "scale", Value: "2"}}, Default: plan.Const(change.Bytes([]byte{0, 0x96})),
	}
	tagged := func(column string) *plan.Schema {
		return &plan.Schema{Type: plan.Struct, Name: "P", Parameters: []plan.Parameter{{Name: "column", Value: column}}}
	}
	full, long := Mapping{Metadata: true}, plan.Required(plan.Int64)
	for _, each := range []struct {
		mapping Mapping
		connect *plan.Schema
		want    string
	}{
		{full, decimal, `[{"type":"bytes","scale":2,"precision":64,"connect.version":1,"connect.parameters":{"scale":"2"},` +
			`"connect.default":"\u0000` + "\u0096" + `","connect.name":"org.apache.kafka.connect.data.Decimal","logicalType":"decimal"},"null"]`},
		{Mapping{}, decimal, `[{"type":"bytes","scale":2,"precision":64,"logicalType":"decimal"},"null"]`},
		{
			full, structOf("x.R", &plan.Schema{Type: plan.Int16, Doc: "d", Default: plan.Const(change.Int(7))}),
			`{"type":"record","name":"R","namespace":"x","fields":[{"name":"a","type":` +
				`{"type":"int","connect.doc":"d","connect.default":7,"connect.type":"int16"},"default":7}],"connect.name":"x.R"}`,
		},
		{
			full, structOf("", structOf(""), structOf("", long), structOf("")),
			`{"type":"record","name":"ConnectDefault","namespace":"io.confluent.connect.avro","fields":[` +
				`{"name":"a","type":{"type":"record","name":"ConnectDefault2","fields":[]}},` +
				`{"name":"b","type":{"type":"record","name":"ConnectDefault3","fields":[{"name":"a","type":"long"}]}},` +
				`{"name":"c","type":"ConnectDefault2"}]}`,
		},
		{
			full, structOf("R", tagged("a"), tagged("b")),
			`{"type":"record","name":"R","fields":[` +
				`{"name":"a","type":{"type":"record","name":"P","fields":[],"connect.parameters":{"column":"a"},"connect.name":"P"}},` +
				`{"name":"b","type":"P","connect.parameters":{"column":"b"}}],"connect.name":"R"}`,
		},
		{
			full, &plan.Schema{Type: plan.Map, Keys: long, Items: long},
			`{"type":"array","items":{"type":"record","name":"MapEntry","namespace":"io.confluent.connect.avro",` +
				`"fields":[{"name":"key","type":"long"},{"name":"value","type":"long"}]}}`,
		},
		{
			Mapping{OptionalMapKeys: true}, &plan.Schema{Type: plan.Map, Keys: plan.Optional(plan.String), Items: long},
			`{"type":"map","values":"long"}`,
		},
		{
			Mapping{Scrub: true}, structOf("my-shop.1 é*~"),
			`{"type":"record","name":"x1__C3_A9__7E","namespace":"my_shop","fields":[]}`,
		},
	} {
		derived, err := each.mapping.derive(each.connect)
		if err != nil {
			t.Fatal(err)
		}
		if got := spell(derived); got != each.want {
			t.Errorf("got  %s\nwant %s", got, each.want)
		}
	}
}

func TestInvalidNameComesWithItsRemedy(t *testing.T) {
	spaced := &plan.Schema{Type: plan.Struct, Fields: []plan.Field{{Name: "unit price", Schema: plan.Required(plan.Int32)}}}
	for want, connect := range map[string]*plan.Schema{
		`"unit price" is not a valid name for a field in Avro; set field.name.adjustment.mode`: spaced,
		`"a.b-c" is not a valid name for a record in Avro; set schema.name.adjustment.mode`:    structOf("a.b-c"),
	} {
		if _, err := (Mapping{}).derive(connect); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
