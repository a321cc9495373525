//go:build integration

package kafka_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/test/servers"
)

// benchmarkField has a schema's attributes, and a value in which %[1]d is the record's number.
type benchmarkField struct{ name, schema, value string }

func benchmarkStruct(name, title string, fields ...benchmarkField) benchmarkField {
	var schemas, values []string
	for _, field := range fields {
		schemas = append(schemas, fmt.Sprintf(`{%s,"optional":true,"field":%q}`, field.schema, field.name))
		values = append(values, fmt.Sprintf(`%q:%s`, field.name, field.value))
	}
	schema := fmt.Sprintf(`"type":"struct","fields":[%s],"name":%q`, strings.Join(schemas, ","), title)
	return benchmarkField{name, schema, "{" + strings.Join(values, ",") + "}"}
}

func benchmarkEvent() (key, value benchmarkField) {
	const long, text = `"type":"int64"`, `"type":"string"`
	named := func(name string) string { return text + `,"name":"io.debezium.` + name + `","version":1` }
	id := benchmarkField{"id", long, "%[1]d"}
	after := benchmarkStruct("after", "shop.public.orders.Value", id,
		benchmarkField{"customer", long, "7%[1]d"}, benchmarkField{"status", text, `"shipped"`},
		benchmarkField{"total", `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`, `"AeJA"`},
		benchmarkField{"placed_at", named("time.ZonedTimestamp"), `"2026-03-04T05:06:07.%06[1]dZ"`},
		benchmarkField{"token", named("data.Uuid"), `"c4ca4238-a0b9-2382-0dcc-%012[1]x"`},
		benchmarkField{"note", text, `"Please leave order %[1]d with the neighbour"`}, benchmarkField{"gift", `"type":"boolean"`, "false"},
		benchmarkField{"attributes", named("data.Json"), `"{\"size\": %[1]d, \"colour\": \"red\"}"`},
		benchmarkField{"weight", `"type":"double"`, "%[1]d.25"})
	source := benchmarkStruct("source", "io.debezium.connector.postgresql.Source",
		benchmarkField{"version", text, `"3.7.1.Final"`}, benchmarkField{"connector", text, `"postgresql"`},
		benchmarkField{"name", text, `"shop"`}, benchmarkField{"ts_ms", long, "1772600767000"},
		benchmarkField{"snapshot", named("data.Enum"), `"false"`}, benchmarkField{"db", text, `"shop"`},
		benchmarkField{"sequence", text, `"[\"24023128\",\"2%[1]d\"]"`}, benchmarkField{"ts_us", long, "1772600767000123"},
		benchmarkField{"ts_ns", long, "1772600767000123000"}, benchmarkField{"schema", text, `"public"`},
		benchmarkField{"table", text, `"orders"`}, benchmarkField{"txId", long, "755"},
		benchmarkField{"lsn", long, "2%[1]d"}, benchmarkField{"xmin", long, "null"})
	return benchmarkStruct("", "shop.public.orders.Key", id), benchmarkStruct("", "shop.public.orders.Envelope",
		benchmarkField{"before", after.schema, "null"}, after, source, benchmarkField{"op", text, `"c"`},
		benchmarkField{"ts_ms", long, "1772600767000"}, benchmarkField{"ts_us", long, "1772600767000123"},
		benchmarkField{"ts_ns", long, "1772600767000123000"})
}

// counter is a source.Output.
type counter int

func (c *counter) Send(_ context.Context, batch *change.Batch) error {
	*c += counter(len(batch.Changes))
	batch.Recycle()
	return nil
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkRead fetches, decompresses and parses records that look like Debezium's.
func BenchmarkRead(b *testing.B) {
	const records = 200_000
	server := servers.NewKafka(b, servers.KafkaOptions{})
	key, value := benchmarkEvent()
	for _, schemas := range []bool{true, false} {
		b.Run(fmt.Sprint("schemas=", schemas), func(b *testing.B) {
			f := newFixture(b, server.Address(), 1)
			producer, err := broker.Properties{"compression.type": "lz4"}.Producer()
			servers.Must(b, err)
			client := f.connect(kgo.WithCompressor(producer.Compressor))
			spell := func(part benchmarkField, number int) []byte {
				if !schemas {
					return fmt.Appendf(nil, part.value, number)
				}
				return fmt.Appendf(nil, `{"schema":{%s},"payload":%s}`, part.schema, fmt.Sprintf(part.value, number))
			}
			for number := range records {
				client.Produce(b.Context(), &kgo.Record{Topic: f.topic, Key: spell(key, number), Value: spell(value, number)}, nil)
			}
			servers.Must(b, client.Flush(b.Context()))

			f.Name, f.UntilCaughtUp = "", true
			source, began := f.source(), processorTime()
			var read counter
			for b.Loop() {
				servers.Must(b, source.Read(b.Context(), nil, &read))
			}
			if int(read) != records*b.N {
				b.Fatalf("read %d records", read)
			}
			b.ReportMetric(float64(processorTime()-began)/float64(read), "cpu-ns/record")
			b.ReportMetric(float64(len(spell(key, records))+len(spell(value, records))), "B/record")
		})
	}
}
