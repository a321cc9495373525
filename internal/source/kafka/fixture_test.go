package kafka_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format/header"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/source/kafka"
	"github.com/rowtide/rowtide/test/servers"
)

var fixtureCount atomic.Int64

// fixture is a connector with names of its own, which reads one topic.
type fixture struct {
	kafka.Settings
	t         testing.TB
	topic     string
	superuser broker.Properties
	client    *kgo.Client
	admin     *kadm.Client
}

func fakeCluster(t testing.TB) *kfake.Cluster {
	t.Helper()
	fake, err := kfake.NewCluster()
	servers.Must(t, err)
	t.Cleanup(fake.Close)
	return fake
}

func newFixture(t testing.TB, address string, partitions int32) *fixture {
	t.Helper()
	name := fmt.Sprintf("shop%d", fixtureCount.Add(1))
	f := &fixture{t: t, topic: name + ".notes", superuser: broker.Properties{"bootstrap.servers": address}}
	f.Settings = kafka.Settings{
		Name: name, Client: broker.Properties{"bootstrap.servers": address}, Topics: []string{f.topic},
		Key: json.Format{}, Value: json.Format{}, Header: header.Simple{},
	}
	f.client = f.connect()
	f.admin = kadm.NewClient(f.client)
	if partitions > 0 {
		f.createTopic(f.topic, partitions)
	}
	return f
}

func (f *fixture) connect(options ...kgo.Opt) *kgo.Client {
	f.t.Helper()
	client, err := f.superuser.Connect(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	servers.Must(f.t, err)
	f.t.Cleanup(client.Close)
	return client
}

func (f *fixture) createTopic(name string, partitions int32) {
	f.t.Helper()
	_, err := broker.Create(f.t.Context(), f.client, broker.Topic{Name: name, Partitions: partitions, ReplicationFactor: 1})
	servers.Must(f.t, err)
}

func (f *fixture) growTopic(partitions int) {
	f.t.Helper()
	_, err := f.admin.UpdatePartitions(f.t.Context(), partitions, f.topic)
	servers.Must(f.t, err)
	servers.Eventually(f.t, func(ctx context.Context) error {
		if layout, err := broker.Describe(ctx, f.client, f.topic); len(layout.Partitions) != partitions {
			return fmt.Errorf("the topic has %d partitions: %w", len(layout.Partitions), err)
		}
		return nil
	})
	f.client = f.connect()
}

// retain deletes a partition's records before an offset, as retention does.
func (f *fixture) retain(partition int32, from int64) {
	f.t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: f.topic, Partition: partition, At: from})
	answers, err := f.admin.DeleteRecords(f.t.Context(), offsets)
	servers.Must(f.t, err)
	servers.Must(f.t, answers.Error())
}

func (f *fixture) produce(records ...*kgo.Record) {
	f.t.Helper()
	servers.Must(f.t, f.client.ProduceSync(f.t.Context(), records...).FirstErr())
}

// note returns the insert of a row whose only column is its key.
func (f *fixture) note(partition int32, id string) *kgo.Record {
	return &kgo.Record{
		Topic: f.topic, Partition: partition,
		Key: fmt.Appendf(nil, `{"id":%q}`, id), Value: fmt.Appendf(nil, `{"before":null,"after":{"id":%q},"op":"c"}`, id),
	}
}

func (f *fixture) insert(partition int32, ids ...string) {
	f.t.Helper()
	var records []*kgo.Record
	for _, id := range ids {
		records = append(records, f.note(partition, id))
	}
	f.produce(records...)
}

func (f *fixture) source() *kafka.Source {
	settings := f.Settings
	settings.Client = maps.Clone(settings.Client) // The test may change it while the source runs.
	source := kafka.New(settings)
	f.t.Cleanup(source.Close)
	return source
}

// event is a change as a sink sees it, with its parts in JSON.
type event struct {
	shape      plan.Shape
	record     change.Record
	key, value string
	headers    []string
	marker     change.Marker
	awaited    bool
	// checkpoint is that of the event's batch.
	checkpoint change.Checkpoint
}

// name is a note's id, or "truncate".
func (e event) name() string {
	if e.shape.Variant.Op == change.Truncate {
		return "truncate"
	}
	return strings.TrimSuffix(strings.TrimPrefix(e.key, `{"id":"`), `"}`)
}

// recorder is a source.Output.
type recorder struct {
	mutex      sync.Mutex
	runner     *plan.Runner
	events     []event
	checkpoint change.Checkpoint
	urgent     bool
}

func newRecorder(planner plan.Planner) *recorder {
	r := &recorder{}
	r.runner = plan.NewRunner(planner, func(shape plan.Shape) (plan.Step, error) {
		return func(env *plan.Env) error {
			seen := event{
				shape: shape, record: env.Change.Record(), checkpoint: r.checkpoint, marker: env.Change.Marker, awaited: env.Change.Awaited,
				key: spell(shape.Key, env), value: spell(shape.Value, env),
			}
			for _, member := range shape.Headers {
				seen.headers = append(seen.headers, member.Name+"="+spell(member.Node, env))
			}
			r.events = append(r.events, seen)
			return env.Err()
		}, nil
	})
	return r
}

func spell(node plan.Node, env *plan.Env) string {
	if node.Schema == nil {
		return "none"
	}
	encode, _ := json.Format{}.Compile(node)
	return string(encode(nil, env))
}

func (r *recorder) Send(_ context.Context, batch *change.Batch) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	defer batch.Recycle()
	r.checkpoint, r.urgent = batch.Checkpoint, batch.Urgent
	return r.runner.Run(batch)
}

func (r *recorder) names() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var names []string
	for _, event := range r.events {
		names = append(names, event.name())
	}
	return names
}

// drain reads until it has caught up.
func (f *fixture) drain(after change.Checkpoint) (*recorder, *kafka.Source, error) {
	bounded := *f
	bounded.UntilCaughtUp = true
	source := bounded.source()
	out := newRecorder(source.Planner())
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	return out, source, source.Read(ctx, after, out)
}

// expect drains, and compares the events' names.
func (f *fixture) expect(after change.Checkpoint, want ...string) *recorder {
	f.t.Helper()
	out, _, err := f.drain(after)
	servers.Must(f.t, err)
	expectEqual(f.t, out.names(), want...)
	return out
}

// follower is a Read in the background.
type follower struct {
	*recorder
	t      testing.TB
	source *kafka.Source
	ended  chan error
	stop   func()
}

func (f *fixture) follow(after change.Checkpoint) *follower {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	run := &follower{t: f.t, source: f.source(), ended: make(chan error, 1), stop: func() { cancel(); running.Wait() }}
	run.recorder = newRecorder(run.source.Planner())
	running.Go(func() { run.ended <- run.source.Read(ctx, after, run.recorder) })
	f.t.Cleanup(run.stop)
	return run
}

// await waits for exactly some events, in any order.
func (f *follower) await(want ...string) {
	f.t.Helper()
	servers.Eventually(f.t, func(context.Context) error {
		if len(f.ended) > 0 {
			return servers.Final(fmt.Errorf("reading ended: %w", <-f.ended))
		}
		if got := f.names(); !slices.Equal(sorted(got), sorted(want)) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (f *follower) awaitWarning(phrase string) {
	f.t.Helper()
	servers.Eventually(f.t, func(context.Context) error {
		if warnings := fmt.Sprint(f.source.Warnings()); !strings.Contains(warnings, phrase) {
			return fmt.Errorf("the warnings %s do not say %q", warnings, phrase)
		}
		return nil
	})
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func expectEqual(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func expectFault(t testing.TB, err error, class fault.Class, phrases ...string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class {
		t.Fatalf("got %v, of class %d; want class %d", err, fault.ClassOf(err), class)
	}
	expectPhrases(t, err.Error(), phrases...)
}

func expectPhrases(t testing.TB, message string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(message, phrase) {
			t.Errorf("%q does not say %q", message, phrase)
		}
	}
}
