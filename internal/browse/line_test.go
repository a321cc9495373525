package browse_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format/avro"
	numbers "github.com/rowtide/rowtide/internal/format/binary"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/format/text"
	"github.com/rowtide/rowtide/test/servers"
)

const (
	orderColumns = `"type":"struct","optional":true,"fields":[{"field":"id","type":"int64"},
		{"field":"amount","type":"bytes","optional":true,"name":"org.apache.kafka.connect.data.Decimal",
			"parameters":{"scale":"2","connect.decimal.precision":"10"}},
		{"field":"at","type":"int64","optional":true,"name":"io.debezium.time.MicroTimestamp"}]`
	orderSchema = `{"type":"struct","name":"shop.orders.Envelope","fields":[{"field":"before",` + orderColumns + `},
		{"field":"after",` + orderColumns + `},{"field":"op","type":"string"}]}`
	order, readableOrder = `{"id":9007199254740993,"amount":"BBo=","at":1705314600000001}`,
		`{"id":9007199254740993,"amount":10.50,"at":"2024-01-15 10:30:00.000001"}`
)

func event(op, before, after string) string {
	return fmt.Sprintf(`{"schema":%s,"payload":{"before":%s,"after":%s,"op":%q}}`, orderSchema, before, after, op)
}

func TestValuesAreReadableWhereASchemaSaysWhatTheyAre(t *testing.T) {
	const variable = `"type":"struct","optional":true,"name":"io.debezium.data.VariableScaleDecimal",` +
		`"fields":[{"field":"scale","type":"int32"},{"field":"value","type":"bytes"}]`
	f := newFixture(t, 1)
	var want []string
	for _, column := range [][3]string{
		{`"type":"int32","name":"io.debezium.time.Date"`, `19737`, `"2024-01-15"`},
		{`"type":"int64","name":"io.debezium.time.MicroTime"`, `3723500000`, `"01:02:03.5"`},
		{`"type":"int64","name":"org.apache.kafka.connect.data.Timestamp"`, `-1`, `"1969-12-31 23:59:59.999"`},
		{`"type":"int64","name":"io.debezium.time.NanoTimestamp"`, `1001`, `1001`}, // It would be rounded.
		{`"type":"int64","name":"io.debezium.time.MicroDuration"`, `90000000`, `"00:01:30"`},
		{`"type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"4"}`, `"BQ=="`, `"0101"`},
		{`"type":"boolean","name":"io.debezium.time.Date"`, `true`, `true`},
		{`"type":"string","name":"io.debezium.data.Json"`, `"{\"a\":\n [1]}"`, `{"a":[1]}`},
		{`"type":"string","name":"io.debezium.data.Json"`, `"null"`, `"null"`},
		{`"type":"string","optional":true,"default":"new"`, `null`, `null`},
		{`"type":"double"`, `"NaN"`, `"NaN"`},
		{variable, `{"scale":3,"value":"/w=="}`, `-0.001`},
		{`"type":"array","items":{` + variable + `}`, `[{"scale":1,"value":"Dw=="},null]`, `[1.5,null]`},
		{`"type":"map","keys":{"type":"string"},"values":{"type":"int32","name":"io.debezium.time.Date"}`, `{"a":1,"b":2}`, `{"a":"1970-01-02","b":"1970-01-03"}`},
		{`"type":"map","keys":{"type":"int32"},"values":{"type":"bytes"}`, `[[1,"AQ=="]]`, `[[1,"AQ=="]]`},
	} {
		f.produce(record("k", `{"schema":{"type":"struct","fields":[{"field":"c",`+column[0]+`}]},"payload":{"c":`+column[1]+`}}`))
		want = append(want, `{"c":`+column[2]+`}`)
	}
	f.expect(browse.Query{}, want...)
}

func TestValuesWithNoSchemaStayAsTheyWere(t *testing.T) {
	f := newFixture(t, 1)
	lines := []string{order, `{"price":10.50,"tags":["a"],"more":{"a":{"b":null}}}`, `{"id":1}`, `{}`, `[1,2]`, `12`, `{"a":1,"a":2}`}
	for _, line := range lines {
		f.produce(record("k", line))
	}
	f.expect(browse.Query{Unwrap: true}, lines...)
}

func TestUnwrappingGivesRowsAndKeepsDeletesAndTruncates(t *testing.T) {
	const source = `"source":{"collection":"c"}`
	f := newFixture(t, 1)
	f.produce(
		record(`{"id":1}`, event("c", "null", order)),
		record(`{"id":1}`, event("d", `{"id":1}`, "null")), record(`{"id":1}`, ""),
		record(`{"id":2}`, ""), record("three", ""),
		record("-", event("t", "null", "null")),
		record(`{"id":"7"}`, `{"before":null,"after":"{\"_id\": 7}",`+source+`,"op":"r"}`),
		record(`{"id":"7"}`, `{"before":null,"after":null,`+source+`,"op":"u"}`),
		record(`{"id":"7"}`, `{"before":null,"after":null,`+source+`,"op":"d"}`),
	)
	f.expect(browse.Query{Unwrap: true},
		readableOrder,
		`{"id":1,"amount":null,"at":null,"__deleted":"true"}`,
		`{"id":2,"__deleted":"true"}`, `{"__key":"three","__deleted":"true"}`,
		`{"before":null,"after":null,"op":"t"}`,
		`{"_id":7}`, `{"before":null,"after":null,`+source+`,"op":"u"}`, `{"id":"7","__deleted":"true"}`,
	)
}

func TestWholeRecordHasItsPlaceKeyAndHeaders(t *testing.T) {
	f := newFixture(t, 2)
	update := record(`{"id":1}`, event("u", "null", order))
	update.Partition, update.Timestamp = 1, time.UnixMilli(1705314600123)
	update.Headers = []kgo.RecordHeader{{Key: "a", Value: []byte("b")}, {Key: "a"}}
	f.produce(update)
	want := `{"partition":1,"offset":0,"time":"2024-01-15T10:30:00.123Z","op":"update","key":{"id":1},"value":{"before":null,"after":` +
		readableOrder + `,"op":"u"},"headers":[{"name":"a","value":"b"},{"name":"a","value":null}]}` + "\n"
	if got := f.print(browse.Query{}); got != want {
		t.Errorf("got %s", got)
	}
}

func TestRecordThatCannotBeDecodedIsShownAndReadingGoesOn(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(record("k", "plain"), record("k", "\x00\x00\x00\x00\x00\x00\x01\x00"), record("k", `{"a":1}`))
	f.expect(browse.Query{}, `"plain"`, `{"__base64":"AAAAAAAAAQA="}`, `{"a":1}`)

	const refusal = `{"__unreadable":"it is neither JSON nor in the notation of its connector's converter","content":`
	f.written.Value = json.Format{}
	f.expect(browse.Query{}, refusal+`"plain"}`, refusal+`{"__base64":"AAAAAAAAAQA="}}`, `{"a":1}`)
	f.written.Value = numbers.Long
	f.expect(browse.Query{}, `{"__unreadable":"its 5 byte(s) are not an int64","content":"plain"}`, `256`, `{"a":1}`)
	f.written.Value = text.Format{}
	f.expect(browse.Query{Last: new(1)}, `"{\"a\":1}"`)
}

func TestAvroIsReadThroughTheRegistryWhoseOutageIsAFailure(t *testing.T) {
	registry := srfake.New()
	defer registry.Close()
	id, _, err := registry.RegisterSchema("s", sr.Schema{Schema: `{"type":"record","name":"r","fields":[
		{"name":"amount","type":{"type":"bytes","logicalType":"decimal","scale":2,"precision":9}}]}`})
	servers.Must(t, err)
	var converter avro.Converter
	servers.Must(t, converter.Properties("").Apply(config.Values{"schema.registry.url": registry.URL()}, config.Providers{}).Problems.Err())
	f := newFixture(t, 1)
	f.written.Value = browse.Registry{Converter: converter}
	header := string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)))
	f.produce(record("k", header+"\x04\x04\x1a"), record("k", header), record("k", "text"))
	lines := strings.Split(f.print(browse.Query{Bare: true}), "\n")
	if lines[0] != `{"amount":10.50}` || !strings.HasPrefix(lines[1], `{"__unreadable":"it does not match its schema`) || lines[2] != `"text"` {
		t.Errorf("got %q", lines)
	}

	registry.Close()
	f.produce(record("k", "\x00\x00\x00\x00\x63"))
	if err := browse.Print(io.Discard, f.stream(browse.Query{})); err == nil || !strings.Contains(err.Error(), "its schema, with id") {
		t.Errorf("got %v", err)
	}
}

func TestNothingCanActOnATerminal(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(record("k", "\x1b[2J\x7f\u009b\u202e é😀"), record("k", "{\"\u009b\":[\"\u2028\x7f\"]}"), record("k", "[\"\x9b\"]"))
	f.expect(browse.Query{}, `"\u001B[2J\u007f\u009b\u202e é😀"`, `{"\u009b":["\u2028\u007f"]}`, `["\ufffd"]`)
}

func TestHugeValuesAreWholeUnlessCutIsAskedFor(t *testing.T) {
	f := newFixture(t, 1)
	huge := `{"text":"` + strings.Repeat("é", 200_000) + `","list":[` + strings.Repeat("1,", 100_000) + `1],"last":1}`
	f.produce(record("k", huge))
	f.expect(browse.Query{}, huge)
	got := f.print(browse.Query{Cut: 5})
	if len(got) > 400 || !strings.Contains(got, `{"text":"éé… (400000 bytes, checksum `) || !strings.Contains(got, `1],"last":1},"headers":[],"cut":true}`) {
		t.Errorf("got %.1000s", got)
	}
}

func TestKafkaConnectsPasswordsAreWithheldUnderAnyTopicsName(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(
		record("connector-shop", `{"properties":{"connector.class":"x","database.password":"hunter2"}}`),
		record("task-shop-0", `{"properties":{"task.class":"x","database.password":"hunter2"}}`),
		record("session-key", `{"key":"hunter2","algorithm":"HmacSHA256","creation-timestamp":1}`),
		record("status-task-shop-0", `{"state":"FAILED","trace":"jdbc:x?password=hunter2"}`),
		record("task-17", `{"title":"water the plants"}`),
	)
	for _, query := range []browse.Query{{}, {Bare: true}, {Unwrap: true}} {
		if got := f.print(query); strings.Contains(got, "hunter2") || strings.Count(got, "__withheld") != 4 || !strings.Contains(got, "plants") {
			t.Errorf("got %s", got)
		}
	}
}

func TestSchemaIsThatOfTheNewestRow(t *testing.T) {
	f := newFixture(t, 1)
	schema := func() browse.Schema {
		reader := f.open(t.Context())
		defer reader.Close()
		found, err := reader.Schema(t.Context())
		servers.Must(t, err)
		return found
	}
	if got := schema(); got.Notation != "" || len(got.Row) != 0 {
		t.Errorf("an empty topic has %+v", got)
	}
	f.produce(record("k", `{"old":1}`), record(`{"id":1}`, event("c", "null", order)), record(`{"id":1}`, ""))
	want := []browse.Field{{Name: "id", Type: "int64"}, {Name: "amount", Type: "decimal(10,2)", Optional: true}, {Name: "at", Type: "timestamp", Optional: true}}
	if got := schema(); got.Notation != browse.JSONWithSchema || !got.Envelope || !reflect.DeepEqual(got.Row, want) || got.Key[0].Type != "number" {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkRowsOfEventsWithSchemas(b *testing.B) {
	const count = 100_000
	f := newFixture(b, 1)
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = record(`{"id":1}`, event("u", order, order))
	}
	f.produce(records...)
	for b.Loop() {
		servers.Must(b, browse.Print(io.Discard, f.stream(browse.Query{Unwrap: true, Bare: true})))
	}
	b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "records/s")
}
