package browse_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/test/servers"
)

const topic = "shop.orders"

// fixture is a cluster with one compacted topic.
type fixture struct {
	testing.TB
	browse.Cluster
	fake    *kfake.Cluster
	client  *kgo.Client
	written browse.Converters
}

func newFixture(t testing.TB, partitions int32) *fixture {
	t.Helper()
	fake, err := kfake.NewCluster(kfake.NumBrokers(2))
	servers.Must(t, err)
	t.Cleanup(fake.Close)
	f := &fixture{TB: t, fake: fake, Cluster: browse.Cluster{Client: broker.Properties{"bootstrap.servers": fake.ListenAddrs()[0]}}}
	f.client = f.connect()
	_, err = broker.Create(t.Context(), f.client, broker.Topic{Name: topic, Partitions: partitions, ReplicationFactor: 1}.Compacted())
	servers.Must(t, err)
	return f
}

func (f *fixture) connect(options ...kgo.Opt) *kgo.Client {
	f.Helper()
	client, err := f.Client.Connect(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(topic))...)
	servers.Must(f, err)
	f.Cleanup(client.Close)
	return client
}

// record makes a null of an empty key or value.
func record(key, value string) *kgo.Record {
	made := &kgo.Record{}
	if key != "" {
		made.Key = []byte(key)
	}
	if value != "" {
		made.Value = []byte(value)
	}
	return made
}

func (f *fixture) produce(records ...*kgo.Record) {
	f.Helper()
	servers.Must(f, f.client.ProduceSync(f.Context(), records...).FirstErr())
}

// begin leaves a transaction open, and returns what ends it.
func (f *fixture) begin(id string, records ...*kgo.Record) func(kgo.TransactionEndTry) {
	f.Helper()
	client := f.connect(kgo.TransactionalID(id))
	servers.Must(f, client.BeginTransaction())
	servers.Must(f, client.ProduceSync(f.Context(), records...).FirstErr())
	return func(outcome kgo.TransactionEndTry) { servers.Must(f, client.EndTransaction(f.Context(), outcome)) }
}

func (f *fixture) open(ctx context.Context) *browse.Reader {
	f.Helper()
	reader, err := f.Open(ctx, topic, f.written)
	servers.Must(f, err)
	return reader
}

func (f *fixture) stream(query browse.Query) io.Reader {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Context())
	reader := f.open(ctx)
	lines, output := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer reader.Close()
		reader.Stream(ctx, query, output, func(err error) error { return err })
		_ = output.Close()
	}()
	f.Cleanup(func() {
		cancel()
		_ = lines.Close()
		<-done
	})
	return lines
}

func (f *fixture) print(query browse.Query) string {
	f.Helper()
	var printed strings.Builder
	servers.Must(f, browse.Print(&printed, f.stream(query)))
	return printed.String()
}

func (f *fixture) expect(query browse.Query, lines ...string) {
	f.Helper()
	query.Bare = true
	if got, want := strings.TrimSuffix(f.print(query), "\n"), strings.Join(lines, "\n"); got != want {
		f.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// follow returns what reads the next line that says anything.
func (f *fixture) follow(query browse.Query) func() string {
	f.Helper()
	query.Follow, query.Bare = true, true
	lines := bufio.NewScanner(f.stream(query))
	return func() string {
		for lines.Scan() {
			if lines.Text() != `{"notice":"waiting"}` {
				return lines.Text()
			}
		}
		return ""
	}
}
