//go:build integration

package fencing

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestMain(m *testing.M) { servers.Main(m) }

func uniqueName() string { return "c" + strings.ToLower(rand.Text()[:10]) }

func defaults(t *testing.T) *connector.Defaults {
	t.Helper()
	worker, report := connector.NewDefaults(config.Values{"bootstrap.servers": servers.SharedKafka(t).Address()})
	servers.Must(t, report.Problems.Err())
	return worker
}

func parse(t *testing.T, values servers.Properties) *connector.Connector {
	t.Helper()
	parsed, report := defaults(t).Parse(config.Values(values))
	servers.Must(t, report.Problems.Err())
	return parsed
}

// task is one that runs in the background.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func start(t *testing.T, of *connector.Connector, observer connector.Observer) *task {
	if observer.Log == nil {
		observer.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	if observer.Health == nil {
		observer.Health = func(error) {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	started := &task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(started.done)
		if started.err = of.Task(observer).Run(ctx); started.err != nil {
			t.Log("a task ended:", started.err)
		}
	}()
	t.Cleanup(started.stop)
	return started
}

func (r *task) stop() {
	r.cancel()
	<-r.done
}

func (r *task) wait() error {
	<-r.done
	return r.err
}

func (r *task) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// awaitRows waits until a table's live rows have some values, in any order.
func awaitRows(t *testing.T, in *targets.Target, table, columns string, want ...string) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) error {
		rows, err := in.Rows(ctx, table, strings.Fields(columns))
		var got []string
		for _, row := range rows {
			got = append(got, row.String())
		}
		if slices.Sort(got); err == nil && !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("%s has %.300q, want %.300q", table, got, want)
		}
		return err
	})
}

// feed writes Debezium's events to the topics of a sink connector.
type feed struct {
	*testing.T
	name   string
	client *kgo.Client
}

func newFeed(t *testing.T, partitions int32, tables ...string) *feed {
	client, err := servers.SharedKafka(t).Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	servers.Must(t, err)
	t.Cleanup(client.Close)
	f := &feed{T: t, name: uniqueName(), client: client}
	for _, table := range tables {
		_, err := kadm.NewClient(client).CreateTopic(t.Context(), partitions, 1, nil, f.topic(table))
		servers.Must(t, err)
	}
	return f
}

func (f *feed) topic(table string) string { return f.name + ".public." + table }

// sink returns the config of a connector that keeps a copy of the tables.
func (f *feed) sink(into *targets.Target, tables ...string) servers.Properties {
	var topics []string
	for _, table := range tables {
		topics = append(topics, f.topic(table))
	}
	values := into.Sink.With(servers.Properties{"name": f.name, "topics": strings.Join(topics, ","), "tasks.max": "4"})
	if into.Kind == targets.ClickHouse {
		return values
	}
	return values.With(servers.Properties{
		"insert.mode": "upsert", "primary.key.mode": "record_key", "delete.enabled": "true", "schema.evolution": "basic",
		"collection.name.format": "${source.table}",
	})
}

// onlyInserts makes a repeated record show as a second row.
var onlyInserts = servers.Properties{"insert.mode": "insert", "primary.key.mode": "none", "delete.enabled": "false"}

const unchanged = "__debezium_unavailable_value"

// event is a change to a row that has an id and a body.
type event struct {
	table     string
	partition int32
	op        string
	id        int
	body      string
	// other is the other key of a change of key, both of whose halves have one lsn.
	other, lsn int
}

func keyOf(id int) []byte {
	return fmt.Appendf(nil, `{"schema":{"type":"struct","name":"Key","fields":[{"field":"id","type":"int32"}]},"payload":{"id":%d}}`, id)
}

func (f *feed) send(events ...event) {
	f.Helper()
	const row = `"type":"struct","optional":true,"name":"t.Value","fields":[{"field":"id","type":"int32"},` +
		`{"field":"body","type":"string","optional":true}]`
	const schema = `{"type":"struct","name":"t.Envelope","fields":[{"field":"before",` + row + `},{"field":"after",` + row + `},` +
		`{"field":"source","type":"struct","fields":[{"field":"db","type":"string"},{"field":"schema","type":"string"},` +
		`{"field":"table","type":"string"},{"field":"ts_ms","type":"int64"},{"field":"lsn","type":"int64"}]},{"field":"op","type":"string"}]}`
	var records []*kgo.Record
	for _, e := range events {
		before, after, header := "null", fmt.Sprintf(`{"id":%d,"body":%q}`, e.id, e.body), "__debezium.oldkey"
		if e.op == "d" {
			before, after, header = fmt.Sprintf(`{"id":%d,"body":null}`, e.id), "null", "__debezium.newkey"
		}
		record := &kgo.Record{Topic: f.topic(e.table), Partition: e.partition, Key: keyOf(e.id), Value: fmt.Appendf(nil,
			`{"schema":%s,"payload":{"before":%s,"after":%s,"source":{"db":"shop","schema":"public","table":%q,"ts_ms":1,"lsn":%d},"op":%q}}`,
			schema, before, after, e.table, e.lsn, e.op)}
		if e.other != 0 {
			record.Headers = []kgo.RecordHeader{{Key: header, Value: fmt.Appendf(nil, `{"id":%d}`, e.other)}}
		}
		if records = append(records, record); e.op == "d" {
			records = append(records, &kgo.Record{Topic: record.Topic, Partition: e.partition, Key: record.Key, Headers: record.Headers})
		}
	}
	servers.Must(f, f.client.ProduceSync(f.Context(), records...).FirstErr())
}

func eachTarget(t *testing.T, kinds []targets.Kind, test func(*testing.T, *targets.Target)) {
	t.Parallel()
	for _, kind := range servers.Sample(t, 2, kinds...) {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, targets.New(t, kind))
		})
	}
}
