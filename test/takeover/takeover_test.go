//go:build integration

package takeover

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const partitions = 4

func TestConnectorMovesBetweenDebeziumAndRowtide(t *testing.T) {
	r := rig.New(t, rig.Options{})
	r.Config = r.Config.With(servers.Properties{
		"topic.creation.default.partitions":         fmt.Sprint(partitions),
		"topic.creation.default.replication.factor": "1",
	})
	proxy := r.Intercept()
	neighbour := r.Worker
	servers.Must(t, neighbour.Stop())
	r.Worker = servers.NewDebezium(t, r.Kafka, servers.Properties{
		"key.converter.schemas.enable":   "false",
		"value.converter.schemas.enable": "false",
		// On a busy machine the defaults can cut a clean stop short of storing the offset.
		"task.shutdown.graceful.timeout.ms": "25000",
		"offset.flush.timeout.ms":           "25000",
	})
	binary, err := servers.Binary(t.Context())
	servers.Must(t, err)
	rowtide := []string{binary, "serve"}

	t.Log("Debezium takes a snapshot and streams")
	ledger := newLedger(t, r)
	seed := ledger.copyRows(100)
	r.Start()
	ledger.awaitRows(seed)
	stopWriting := history.Churn(t, r.Database)
	ledger.awaitTraffic()

	t.Log("Rowtide will not join it")
	wantRefusal(t, neighbour, r.Worker)

	t.Log("Rowtide takes over, in the middle of a COPY")
	ledger.stopWorkerDuringCopy(func() {})
	javaState := javaStorage(r)
	debezium := r.Worker.Swap(rowtide)
	servers.Must(t, r.Worker.Start(t.Context()))
	r.Register()
	r.Sync()
	ledger.awaitTraffic()
	// Unhindered, Rowtide would deliver the whole COPY before it could be stopped.
	ledger.stopWorkerDuringCopy(func() { proxy.HoldAfter(1 << 20) })
	proxy.Sever()
	if err := rig.Compare(javaState, javaStorage(r)); err != nil {
		t.Errorf("Rowtide changed Kafka Connect's own topics: %v", err)
	}

	t.Log("Debezium comes back in the middle of another, and finds its config where it left it")
	r.Worker.Swap(debezium)
	servers.Must(t, r.Worker.Start(t.Context()))
	ledger.awaitTraffic()
	stopWriting()
	ledger.awaitRows(ledger.copyRows(100))

	t.Log("Rowtide takes over again, between transactions")
	ledger.stopWorker()
	last := ledger.copyRows(100)
	r.Worker.Swap(rowtide)
	servers.Must(t, r.Worker.Start(t.Context()))
	ledger.awaitRows(last)
	r.Sync()
	ledger.stopWorker()

	ledger.check()
}

// wantRefusal starts Rowtide on the file of a live Kafka Connect worker. Only the
// listener differs, as it would on another machine.
func wantRefusal(t *testing.T, rowtide, java *servers.Worker) {
	t.Helper()
	rowtide.Properties = java.Properties.With(servers.Properties{"listeners": rowtide.URL()})
	err := rowtide.Start(t.Context())
	if err == nil || rowtide.Running() {
		t.Fatalf("Rowtide did not exit beside a live Kafka Connect worker: %v", err)
	}
	for _, want := range []string{"exit status", java.Group + " has live Kafka Connect workers", "stop them first"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("the refusal lacks %q: %v", want, err)
		}
	}
}

// javaStorage lists all that Kafka Connect's config and status topics hold. Their
// extents show even a write that was aborted.
func javaStorage(r *rig.Rig) []string {
	var lines []string
	for _, property := range []string{"config.storage.topic", "status.storage.topic"} {
		topic := r.Worker.Properties[property]
		lines = append(lines, fmt.Sprint(topic, r.Extent(topic)))
		for _, record := range r.Records(topic) {
			lines = append(lines, fmt.Sprintf("%d %q %q", record.Offset, record.Key, record.Value))
		}
	}
	return lines
}
