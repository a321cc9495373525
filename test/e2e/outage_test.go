//go:build integration

package e2e

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestDatabaseOutageShowsInTheStatusAndHeals(t *testing.T) {
	t.Parallel()
	postgres := servers.NewPostgres(t, servers.PostgresOptions{})
	r := newOrders(t, rig.Options{Postgres: postgres})
	wantOrdersFlow(t, r)

	servers.Must(t, postgres.Stop())
	awaitOutage(r, strconv.Itoa(postgres.Port()))
	// A worker that starts during the outage waits it out too.
	crashAndRestart(t, r.Worker)
	awaitOutage(r, strconv.Itoa(postgres.Port()))

	servers.Must(t, postgres.Start(t.Context()))
	r.Exec("INSERT INTO orders VALUES (3)")
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`)
	wantRecovered(t, r)
}

func TestSoakBrokerOutageShowsInTheStatusAndHeals(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{Kafka: servers.NewKafka(t, servers.KafkaOptions{})})
	wantOrdersFlow(t, r)

	servers.Must(t, r.Kafka.Kill())
	r.Exec("INSERT INTO orders VALUES (3)")
	awaitOutage(r, "Kafka")

	servers.Must(t, r.Kafka.Start(t.Context()))
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`)
	wantRecovered(t, r)
}

func TestWaitingForAStuckTransactionShowsInTheStatus(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	wantOrdersFlow(t, r)
	r.Stop()

	offsets := r.Worker.Properties["offset.storage.topic"]
	neighbour, err := r.Kafka.Client(kgo.TransactionalID(r.Name+"-neighbour"), kgo.TransactionTimeout(2*servers.Patience))
	servers.Must(t, err)
	defer neighbour.Close()
	servers.Must(t, neighbour.BeginTransaction())
	servers.Must(t, neighbour.ProduceSync(t.Context(), &kgo.Record{Topic: offsets, Key: []byte(`["neighbour",{}]`)}).FirstErr())

	r.Exec("INSERT INTO orders VALUES (3)")
	r.Resume()
	awaitOutage(r, offsets)
	servers.Must(t, neighbour.EndTransaction(t.Context(), kgo.TryAbort))
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`)
	wantRecovered(t, r)
}

func awaitOutage(r *rig.Rig, cause string) {
	r.Await(func(ctx context.Context) error {
		status, err := r.Worker.Status(ctx, r.Name)
		if err == nil && (status.State != servers.Restarting || !strings.Contains(status.Trace, cause)) {
			return fmt.Errorf("want %s with a trace that mentions %s", servers.Restarting, cause)
		}
		return err
	})
}

func wantRecovered(t *testing.T, r *rig.Rig) {
	t.Helper()
	if trace := r.AwaitState(servers.Running); trace != "" {
		t.Errorf("the outage is over, but the trace still says: %s", trace)
	}
}

func TestSoakStalledBrokerNeitherAdvancesTheSlotNorStarvesItsSender(t *testing.T) {
	t.Parallel()
	const (
		senderTimeout = 3 * time.Second
		rows, width   = 2000, 100_000 // More than the worker may hold.
	)
	postgres := servers.NewPostgres(t, servers.PostgresOptions{Settings: servers.Properties{"wal_sender_timeout": senderTimeout.String()}})
	r := newOrders(t, rig.Options{
		Postgres: postgres,
		Kafka:    servers.NewKafka(t, servers.KafkaOptions{}),
		Worker:   servers.Properties{"producer.compression.type": "lz4"},
	})
	r.Exec("CREATE TABLE ballast (id int PRIMARY KEY, text text)")
	wantOrdersFlow(t, r)

	servers.Must(t, r.Kafka.Freeze())
	r.Exec("INSERT INTO orders VALUES (3)")
	undelivered := r.Mark()
	r.Exec("INSERT INTO ballast SELECT n, repeat('x', %d) FROM generate_series(1, %d) n", width, rows)
	r.AwaitSQL("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'WalSenderWriteData')")
	time.Sleep(2 * senderTimeout) // The stall is the fault: it must outlast the timeout.

	if strings.Contains(postgres.Log(), "replication timeout") {
		t.Error("PostgreSQL timed the stream out")
	}
	if confirmed := r.Confirmed(); confirmed >= undelivered {
		t.Errorf("the slot is at %d, past a commit before %d that Kafka has not taken", confirmed, undelivered)
	}
	wantBoundedMemory(t, r)

	servers.Must(t, r.Worker.Kill())
	servers.Must(t, r.Kafka.Thaw())
	servers.Must(t, r.Worker.Start(t.Context()))
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`)
}
