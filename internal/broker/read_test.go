package broker_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/test/servers"
)

func TestReadToEndPassesAbortsMarkersAndCompactionGaps(t *testing.T) {
	fake, err := kfake.NewCluster()
	servers.Must(t, err)
	defer fake.Close()
	properties := broker.Properties{"bootstrap.servers": fake.ListenAddrs()[0]}
	expect := func(want ...string) {
		t.Helper()
		var got []string
		servers.Must(t, broker.ReadToEnd(t.Context(), properties, "state", func(record *kgo.Record) {
			got = append(got, string(record.Value))
		}))
		if !slices.Equal(got, want) {
			t.Fatalf("read %q, want %q", got, want)
		}
	}
	expect()

	client, err := properties.Connect(kgo.TransactionalID("writer"), kgo.DefaultProduceTopic("state"))
	servers.Must(t, err)
	defer client.Close()
	servers.Must(t, broker.EnsureCompacted(t.Context(), client, broker.Topic{Name: "state", Partitions: 1, ReplicationFactor: 1}))
	expect()

	for _, value := range []string{"first", "aborted", "second", "aborted"} {
		servers.Must(t, client.BeginTransaction())
		servers.Must(t, client.ProduceSync(t.Context(), kgo.KeyStringRecord("key", value)).FirstErr())
		servers.Must(t, client.EndTransaction(t.Context(), value != "aborted"))
	}
	expect("first", "second")
	fake.Compact()
	expect("second")
}
