//go:build integration

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// withItems returns a rig whose table items has three rows, which its connector will not copy by itself.
func withItems(t *testing.T) *rig.Rig {
	t.Helper()
	r := rig.New(t, rig.Options{})
	r.Exec(`CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1), (2), (3);
		CREATE TABLE signals (id serial PRIMARY KEY, type text, data jsonb)`)
	r.Config["snapshot.mode"], r.Config["table.include.list"] = "no_data", "public.items"
	return r
}

// awaitReply waits until a reply from below the connector's path holds some texts.
func awaitReply(r *rig.Connector, path string, texts ...string) {
	r.Await(func(context.Context) error {
		reply := string(r.Expect(http.MethodGet, path, nil))
		if slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(reply, text) }) {
			return fmt.Errorf("%s gives %s, want %q", path, reply, texts)
		}
		return nil
	})
}

// manage runs a command that finds the rig's worker in the environment, and returns all that it printed.
func manage(t *testing.T, r *rig.Rig, wantStatus int, arguments ...string) string {
	t.Helper()
	binary, err := servers.Binary(t.Context())
	servers.Must(t, err)
	command := exec.CommandContext(t.Context(), binary, arguments...)
	command.Env = append(os.Environ(), "ROWTIDE_URL="+r.Worker.URL())
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantStatus {
		t.Fatalf("rowtide %q: %v, want status %d\n%s", arguments, err, wantStatus, output)
	}
	return string(output)
}

func TestKafkaSignalsAreActedOnOnceAndStartWhereDebeziumStopped(t *testing.T) {
	t.Parallel()
	r := withItems(t)
	topic, group := r.Name+"-signal", r.Name+"-signals"
	r.Config = r.Config.With(servers.Properties{
		"signal.enabled.channels": "kafka", "signal.kafka.bootstrap.servers": r.Kafka.Address(), "signal.kafka.groupId": group,
	})
	client, err := r.Kafka.Client()
	servers.Must(t, err)
	defer client.Close()
	_, err = r.Admin().CreateTopic(t.Context(), 1, 1, nil, topic)
	servers.Must(t, err)
	send := func(key, value string) {
		servers.Must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}).FirstErr())
	}
	request := func(id int) string {
		return fmt.Sprintf(`{"id": "row-%d", "type": "execute-snapshot", "data": {"data-collections": ["public.items"],
			"additional-conditions": [{"data-collection": "public.items", "filter": "id = %[1]d"}]}}`, id)
	}

	send(r.Name, request(1))
	var consumed kadm.Offsets
	consumed.AddOffset(topic, 0, 1, -1)
	r.Await(func(ctx context.Context) error { return r.Admin().CommitAllOffsets(ctx, group, consumed) })
	send("another", request(1))
	send(r.Name, "{")
	send(r.Name, request(2))
	r.Start()
	awaitReply(r.Connector, "/snapshot", `"row-2"`, `"IDLE"`)
	awaitReply(r.Connector, "/status", "the signal at offset 2 of topic "+topic+" was refused: it is not valid JSON")

	r.Stop()
	r.Await(func(ctx context.Context) error { return r.Admin().CommitAllOffsets(ctx, group, consumed) })
	send(r.Name, request(3))
	r.Resume()
	awaitReply(r.Connector, "/snapshot", `"row-3"`, `"IDLE"`)
	r.WantEvents("items", `r {"id":2}`, `r {"id":3}`)
}

func TestSignalsPauseResumeAndStopAndABadOneIsRefused(t *testing.T) {
	t.Parallel()
	r := withItems(t)
	r.Config = r.Config.With(servers.Properties{
		"signal.data.collection": "public.signals", "skipped.operations": "c",
		"notification.enabled.channels": "sink", "notification.sink.topic.name": r.Topic("notifications"),
	})
	r.Start()
	signal := func(kind, data string) { r.Exec("INSERT INTO signals (type, data) VALUES ('%s', '%s')", kind, data) }
	const items = `{"data-collections": ["\"public\".\"items\""]}`

	r.Exec("INSERT INTO signals (type, data) VALUES ('execute-snapshot', '%s'), ('pause-snapshot', NULL)", items)
	awaitReply(r.Connector, "/snapshot", `"PAUSED"`, `"tables":[{"table":"public.items","id":"1"`)
	signal("stop-snapshot", "{}")
	awaitReply(r.Connector, "/snapshot", `"tables":[]`)
	signal("execute-snapshot", `{"data-collections": "public.items"}`)
	signal("execute-snapshot", `{"data-collections": ["public.items"], "additional-condition": "no_such_column"}`)
	signal("resume-snapshot", "{}")
	awaitReply(r.Connector, "/status", "has an unexpected string in data-collections", "no_such_column")
	signal("execute-snapshot", items)
	awaitReply(r.Connector, "/snapshot", `"succeeded"`, `"IDLE"`)
	r.WantEvents("items", `r {"id":1}`, `r {"id":2}`, `r {"id":3}`)

	var steps []string
	for _, record := range r.Records(r.Topic("notifications")) {
		var notification struct{ ID, Type string }
		servers.Must(t, json.Unmarshal(record.Value, &notification))
		if bytes.Contains(record.Value, []byte("Incremental Snapshot")) {
			steps = append(steps, notification.Type)
		}
	}
	rig.WantMentions(t, strings.Join(steps, " "), "STARTED DATA_COLLECTIONS_RESOLVED PAUSED ABORTED", "IN_PROGRESS TABLE_SCAN_COMPLETED COMPLETED")
}

func TestCommandsRequestABackfillAndResyncAFailedConnector(t *testing.T) {
	t.Parallel()
	r := withItems(t)
	r.Start()
	rig.WantMentions(t, manage(t, r, 0, "snapshot", r.Name, "public.items", "--where", "id > 2", "--rate", "1000", "--wait"), "idle", "succeeded")
	rig.WantMentions(t, manage(t, r, 1, "snapshot", r.Name, "public.absent"), "public.absent")
	rig.WantMentions(t, manage(t, r, 1, "snapshot", r.Name, "public.items", "--where", "id >", "--wait"), "syntax error")
	rig.WantMentions(t, manage(t, r, 0, "snapshot", r.Name, "--json"), `"state":"IDLE"`)
	r.WantEvents("items", `r {"id":3}`)

	r.Stop()
	r.Database.AwaitIdleSlots(t)
	r.Exec("SELECT pg_drop_replication_slot('%s'); DELETE FROM items WHERE id > 1", r.Config["slot.name"])
	r.Resume()
	r.AwaitState(servers.Failed)
	rig.WantMentions(t, manage(t, r, 1, "snapshot", r.Name, "public.items"), "has failed")
	manage(t, r, 0, "resync", r.Name, "--wait")
	r.Exec("INSERT INTO items VALUES (4)")
	r.WantEvents("items", `r {"id":3}`, "t null", `r {"id":1}`, `c {"id":4}`)
}

func TestRunTakesASnapshotOrAResyncAsItStarts(t *testing.T) {
	t.Parallel()
	r := withItems(t)
	pipeline := []string{r.Database.URL() + "?snapshot.mode=no_data", "--state-dir", t.TempDir()}
	run := func(wantStatus int, flags ...string) string {
		return manage(t, r, wantStatus, slices.Concat([]string{"run", "--until-caught-up"}, pipeline, flags)...)
	}
	defer manage(t, r, 0, append([]string{"remove", "--yes"}, pipeline...)...)
	if output := run(0, "--snapshot", "public.items"); strings.Count(output, `"snapshot":"incremental"`) != 3 {
		t.Errorf("want three backfilled rows in %s", output)
	}
	rig.WantMentions(t, run(1, "--snapshot", "public.absent"), "no captured table matches public.absent")
	rig.WantMentions(t, run(0, "--resync"), `"op":"t"`, `"after":{"id":3}`)
}

func TestWorkerVerifiesADirectCopyAndOneFedThroughKafka(t *testing.T) {
	t.Parallel()
	r := withItems(t)
	r.Config = r.Config.With(servers.Properties{
		"snapshot.mode": "initial", "key.converter.schemas.enable": "true", "value.converter.schemas.enable": "true",
	})
	r.Start()
	folder := t.TempDir()
	copies := map[string]servers.Properties{
		"direct": r.Config.With(servers.Properties{
			"sink.url": "sqlite:" + folder + "/direct.db", "slot.name": r.Name + "_direct", "publication.name": r.Name + "_direct",
		}),
		"fed": {
			"connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector", "connection.url": "jdbc:sqlite:" + folder + "/fed.db",
			"topics": r.Topic("items"), "insert.mode": "upsert", "primary.key.mode": "record_key", "delete.enabled": "true",
			"schema.evolution": "basic", "key.converter.schemas.enable": "true", "value.converter.schemas.enable": "true",
			"verify.source.connector": r.Name,
		},
	}
	for name, config := range copies {
		servers.Must(t, r.Worker.Register(t.Context(), name, config))
	}
	direct, fed := *r.Connector, *r.Connector
	direct.Name, fed.Name = "direct", "fed"
	const equal = `"report":{"verdict":"equal"`

	direct.Sync()
	direct.Expect(http.MethodPatch, "/config", servers.Properties{"verify.interval.ms": "200"})
	awaitReply(&direct, "/verify", equal, `"rows":3`)

	r.Sync()
	fed.Expect(http.MethodPost, "/verify", nil)
	awaitReply(&fed, "/verify", equal, `"rows":3`)

	fed.Stop()
	r.Exec("INSERT INTO items VALUES (4)")
	r.Sync()
	fed.Expect(http.MethodPost, "/verify", nil)
	awaitReply(&fed, "/verify", `"verdict":"unknown"`, "behind its topics")
}
