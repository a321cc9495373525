//go:build integration

package kafka_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/test/servers"
)

// BenchmarkSink measures everything after the encoders, on records that look like Debezium's.
func BenchmarkSink(b *testing.B) {
	server, err := servers.StartKafka(b.Context(), servers.KafkaOptions{})
	servers.Must(b, err)
	defer func() { servers.Must(b, server.Close()) }()
	connector := func(b *testing.B) *fixture {
		b.Helper()
		f := newFixture(b, server.Address())
		f.Client["compression.type"] = "lz4"
		for _, name := range []string{"connectorLogicalName", "taskId", "connectorName", "runId"} {
			value := plan.Node{Schema: plan.Required(plan.String), Expr: plan.Text("postgresql")}
			f.shape.Headers = append(f.shape.Headers, plan.Member{Name: "__debezium.context." + name, Node: value})
		}
		return f
	}
	b.Run("backlog", func(b *testing.B) { benchmarkBacklog(b, connector(b)) })
	b.Run("commit", func(b *testing.B) { benchmarkCommit(b, connector(b)) })
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			f := connector(b)
			writer := f.open(f.sink(), "")
			f.commit(writer, `{}`, event(0))
			writer.Close()
		}
	})
}

func event(id int) string {
	return fmt.Sprintf(`{"id":%d}={"before":null,"after":{"id":%[1]d,"customer":%d,"email":"user%d@example.com","amount":"%x",`+
		`"status":"shipped","token":"%x","note":"Leave the parcel with a neighbour if nobody answers the door","paid":true,`+
		`"created_at":"2026-01-01T10:%02d:00.%06dZ"},"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop",`+
		`"ts_ms":1767261600000,"snapshot":"false","db":"shop","sequence":"[\"24023128\",\"%d\"]","ts_us":1767261600000000,`+
		`"ts_ns":1767261600000000000,"schema":"public","table":"orders","txId":555,"lsn":%[8]d,"xmin":null,"origin":null,`+
		`"origin_lsn":null},"transaction":null,"op":"c","ts_ms":1767261600123,"ts_us":1767261600123456,"ts_ns":1767261600123456789}`,
		id, rand.N(100_000), rand.N(100_000), rand.Uint32(), rand.Uint64(), rand.N(60), rand.N(1_000_000), 24023128+id*200)
}

func processorTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	servers.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchmarkBacklog counts one transaction of 100,000 records as an operation.
func benchmarkBacklog(b *testing.B, f *fixture) {
	b.Helper()
	const perBatch, batches = 1000, 100
	rows := make([]string, perBatch)
	for i := range rows {
		rows[i] = event(i)
	}
	batch, writer := inserts(rows...), f.open(f.sink(), "")
	b.ReportAllocs()
	before, records := processorTime(b), 0
	for b.Loop() {
		for range batches {
			servers.Must(b, writer.Write(b.Context(), batch))
		}
		records += perBatch * batches
		f.commit(writer, fmt.Sprintf(`{"n":%d}`, records))
	}
	b.ReportMetric(float64(records)/b.Elapsed().Seconds(), "records/s")
	b.ReportMetric(float64(processorTime(b)-before)/float64(records), "cpu-ns/record")
}

// benchmarkCommit commits one record after another, with no pause.
func benchmarkCommit(b *testing.B, f *fixture) {
	b.Helper()
	writer := f.open(f.sink(), "")
	f.commit(writer, `{}`, event(0))
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		f.commit(writer, fmt.Sprintf(`{"n":%d}`, len(times)), event(len(times)))
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}
