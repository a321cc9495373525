package kafka_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/test/servers"
)

var (
	textType = change.Type{Kind: change.Text}
	notes    = &change.Table{
		Schema: "public", Name: "notes", Key: []int{0},
		Columns: []change.Column{{Name: "id", Type: textType}, {Name: "body", Type: textType}},
	}
	idColumn   = plan.Node{Schema: plan.Optional(plan.String), Expr: plan.Column{Image: plan.After, Index: 0}}
	bodyColumn = plan.Node{Schema: plan.Optional(plan.String), Expr: plan.Column{Image: plan.After, Index: 1}}

	fixtureCount atomic.Int64
)

// verbatim writes a string as it is, and a struct as its first field.
type verbatim struct{}

func (v verbatim) Compile(node plan.Node) (format.Encoder, error) {
	if node.Schema.Type == plan.Struct {
		node, _ = node.Field(node.Schema.Fields[0].Name)
	}
	evaluate := plan.Compile(node.Expr)
	return func(buffer []byte, env *plan.Env) []byte { return append(buffer, evaluate(env).Bytes()...) }, nil
}

// fixture is a connector with names of its own, which writes each note's id and body to one topic.
type fixture struct {
	kafka.Settings
	t     testing.TB
	topic string
	shape plan.Shape
	// superuser looks at what the connector did.
	superuser broker.Properties
	admin     *kadm.Client
}

func newFixture(t testing.TB, address string) *fixture {
	t.Helper()
	name := fmt.Sprintf("shop%d", fixtureCount.Add(1))
	f := &fixture{t: t, topic: name + ".notes", superuser: broker.Properties{"bootstrap.servers": address}}
	f.shape = plan.Shape{Topic: plan.Text(f.topic), Key: idColumn, Value: bodyColumn}
	f.Settings = kafka.Settings{
		Offsets: kafka.Offsets{
			Client: broker.Properties{"bootstrap.servers": address},
			Group:  "workers", Connector: name, ExactlyOnce: true,
			Topic: broker.Topic{Name: "offsets-" + name, Partitions: 3, ReplicationFactor: 1},
		},
		Partition:   json.RawMessage(`{"server": "shop"}`),
		TopicPrefix: name,
		Key:         verbatim{}, Value: verbatim{}, Header: verbatim{},
		Planner: func(variant plan.Variant) ([]plan.Shape, error) {
			if variant.Op == change.Truncate {
				value := plan.Node{Schema: plan.Required(plan.String), Expr: plan.Text("truncate")}
				return []plan.Shape{{Topic: f.shape.Topic, Value: value, Broadcast: true}}, nil
			}
			return []plan.Shape{f.shape}, nil
		},
	}
	client, err := f.superuser.Connect()
	servers.Must(t, err)
	t.Cleanup(client.Close)
	f.admin = kadm.NewClient(client)
	return f
}

func fakeCluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(options...)
	servers.Must(t, err)
	t.Cleanup(fake.Close)
	return fake
}

func (f *fixture) sink() *kafka.Sink { return kafka.New(f.Settings) }

// open opens a writer, which must find the checkpoint.
func (f *fixture) open(s *kafka.Sink, want string) sink.Writer {
	f.t.Helper()
	writer, stored, err := s.Open(f.t.Context())
	servers.Must(f.t, err)
	f.t.Cleanup(writer.Close)
	if string(stored) != want {
		f.t.Fatalf("the stored checkpoint is %q, want %q", stored, want)
	}
	return writer
}

func (f *fixture) createTopic(partitions int32, config map[string]string) {
	f.t.Helper()
	client, err := f.superuser.Connect()
	servers.Must(f.t, err)
	defer client.Close()
	topic := broker.Topic{Name: f.topic, Partitions: partitions, ReplicationFactor: 1, Config: config}
	_, err = broker.Create(f.t.Context(), client, topic)
	servers.Must(f.t, err)
}

// inserts makes a batch of notes that are each written ID=BODY. The word null is a null.
func inserts(rows ...string) *change.Batch {
	batch := &change.Batch{}
	for _, row := range rows {
		batch.Changes = append(batch.Changes, change.Change{Table: notes, Op: change.Create, After: batch.StartRow()})
		for _, text := range strings.SplitN(row, "=", 2) {
			if text == "null" {
				batch.Append(change.Value{})
			} else {
				batch.Append(change.String(text))
			}
		}
	}
	return batch
}

func numbered(count int, body string) []string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprintf("%d=%d%s", i, i, body)
	}
	return rows
}

func (f *fixture) try(writer sink.Writer, checkpoint string, rows ...string) error {
	if err := writer.Write(f.t.Context(), inserts(rows...)); err != nil {
		return err
	}
	return writer.Commit(f.t.Context(), change.Checkpoint(checkpoint))
}

func (f *fixture) commit(writer sink.Writer, checkpoint string, rows ...string) {
	f.t.Helper()
	servers.Must(f.t, f.try(writer, checkpoint, rows...))
}

// leaveOpen writes a note, and waits until the broker has it in an open transaction.
func (f *fixture) leaveOpen(writer sink.Writer, row string) {
	f.t.Helper()
	id, _, _ := strings.Cut(row, "=")
	servers.Must(f.t, writer.Write(f.t.Context(), inserts(row)))
	reader, err := f.superuser.Connect(kgo.ConsumeTopics(f.topic))
	servers.Must(f.t, err)
	defer reader.Close()
	for arrived := false; !arrived; {
		fetches := reader.PollFetches(f.t.Context())
		servers.Must(f.t, fetches.Err())
		arrived = slices.ContainsFunc(fetches.Records(), func(record *kgo.Record) bool { return string(record.Key) == id })
	}
}

func (f *fixture) records(topic string) []*kgo.Record {
	f.t.Helper()
	var records []*kgo.Record
	servers.Must(f.t, broker.ReadToEnd(f.t.Context(), f.superuser, topic, func(record *kgo.Record) {
		records = append(records, record)
	}))
	return records
}

func spell(data []byte) string {
	if data == nil {
		return "null"
	}
	return string(data)
}

// expect checks a topic's committed records, partition by partition.
func (f *fixture) expect(topic string, want ...string) {
	f.t.Helper()
	var got []string
	for _, record := range f.records(topic) {
		got = append(got, spell(record.Key)+"="+spell(record.Value))
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("topic %s holds %d records, %.300q; want %d, %.300q", topic, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

func expectFault(t testing.TB, err error, class fault.Class, phrases ...string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class {
		t.Fatalf("got class %d, want %d: %v", fault.ClassOf(err), class, err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error lacks %q: %v", phrase, err)
		}
	}
}

// check returns the preflight's problems as one error.
func (f *fixture) check() error {
	f.t.Helper()
	problems, err := f.sink().Check(f.t.Context())
	servers.Must(f.t, err)
	return problems.Err()
}
