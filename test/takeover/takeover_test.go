//go:build integration

package takeover

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const partitions = 4

func TestSoakPostgresAndItsSinkMove(t *testing.T) {
	debezium := newSharedDebezium(t, "jdbc")
	sideBySide(t, map[string]func(*testing.T){
		"there and back": func(t *testing.T) {
			// The converters differ, so Debezium's have to be found out.
			worker := servers.Properties{"key.converter.schemas.enable": "true", "value.converter.schemas.enable": "true"}
			movePostgres(t, rig.New(t, rig.Options{Worker: worker}), debezium)
		},
		"sink":   func(t *testing.T) { moveSink(t, debezium) },
		"undone": func(t *testing.T) { failToMove(t, debezium) },
	})
}

func movePostgres(t *testing.T, r *rig.Rig, debezium *servers.Worker) {
	pair := newPair(t, r.Connector, debezium)

	t.Log("Debezium takes a snapshot and streams")
	ledger := newLedger(t, r)
	seed := ledger.copyRows(100)
	r.Register()
	ledger.awaitRows(seed)
	stopWriting := history.Churn(t, r.Database)
	ledger.awaitTraffic()

	t.Log("Rowtide takes over, in the middle of a COPY")
	ledger.stopDuringCopy()
	rig.WantMentions(t, pair.move(), "moved", "sets value.converter.schemas.enable=false", "sets skipped.operations=t")
	ledger.awaitTraffic()
	if out := migrate(t, 0, debezium, r.Worker, r.Name); !strings.Contains(out, "has already moved") {
		t.Errorf("a second run said: %s", out)
	}

	t.Log("Debezium comes back, with the password that Rowtide does not disclose")
	pair.move()
	ledger.awaitTraffic()

	t.Log("Rowtide takes over again, and forgets where it was")
	stopWriting() // Debezium can stop between a delete and its tombstone, and the delete is then repeated.
	ledger.awaitRows(ledger.copyRows(100))
	pair.move()
	ledger.awaitRows(ledger.copyRows(100))
	ledger.check()
}

// failToMove has a connector that is refused, and then one that Rowtide accepts but cannot run.
func failToMove(t *testing.T, debezium *servers.Worker) {
	r := rig.New(t, rig.Options{Worker: servers.Properties{"producer.max.request.size": "2000"}})
	pair := newPair(t, r.Connector, debezium)
	r.Exec("CREATE TABLE entries (id serial PRIMARY KEY, body text DEFAULT repeat('x', 3000)); INSERT INTO entries DEFAULT VALUES")
	r.Config["slot.stream.params"] = "binary=false"
	r.Start()
	rig.WantMentions(t, migrate(t, 1, debezium, pair.idle, "--dry-run", r.Name), "cannot move", "slot.stream.params")
	delete(r.Config, "slot.stream.params")
	awaitOffset(r.Connector)
	r.Reconfigure()

	stop := addEntries(t, r.Database)
	command := startMigration(t, debezium, pair.idle, r.Name)
	if status, _ := command.Wait(t.Context()); status == 0 { // On a busy machine it fails after it was watched.
		_, err := pair.idle.AwaitState(t.Context(), r.Name, servers.Failed)
		servers.Must(t, errors.Join(err, command.Start(t.Context())))
	}
	rig.WantMentions(t, command.WantExit(t, 1), "back as it was", "max.request.size")
	stop()
	r.Await(func(context.Context) error {
		var got []string
		for _, event := range r.Events("entries") {
			id, _, _ := strings.Cut(strings.TrimPrefix(string(event.After), `{"id":`), ",")
			got = append(got, id)
		}
		return rig.Compare(strings.Fields(servers.Value[string](t, r.Database, entryIDs)), got)
	})
	wantRefusal(t, pair.idle, debezium)
}

// wantRefusal starts Rowtide on the file of a live Kafka Connect worker. Only the
// listener differs, as it would on another machine.
func wantRefusal(t *testing.T, rowtide, java *servers.Worker) {
	t.Helper()
	servers.Must(t, rowtide.Stop())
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
