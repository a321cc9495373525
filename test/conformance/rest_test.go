//go:build integration

package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// TestRESTRepliesMatchKafkaConnect walks a connector through its whole life.
func TestRESTRepliesMatchKafkaConnect(t *testing.T) {
	t.Parallel()
	database, err := servers.SharedPostgres(t).CreateDatabase(t.Context(), "shop")
	servers.Must(t, err)
	r := rig.New(t, rig.Options{Database: database})
	r.Exec("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)")
	w := newWalk(t, r.Worker)

	const plugin = "/connector-plugins/" + servers.PostgresConnector
	config := r.Config
	with := func(name, value string) servers.Properties { return config.With(servers.Properties{name: value}) }
	shop := func(config servers.Properties) servers.Registration {
		return servers.Registration{Name: "shop", Config: config}
	}

	w.call("GET /", nil)
	w.call("GET /health", nil)
	w.call("GET /connectors", nil)
	w.call("GET /connector-plugins", nil)
	w.call("GET "+plugin+"/config", nil)
	w.call("GET /connector-plugins/NoSuchConnector/config", nil)
	w.call("PUT "+plugin+"/config/validate (valid)", with("name", "shop"))
	w.call("PUT /connector-plugins/PostgresConnector/config/validate/ (one bad value)",
		config.With(servers.Properties{"name": "shop", "decimal.handling.mode": "x"}))
	w.call("GET /connectors/shop (missing)", nil)
	w.call("GET /connectors/shop/status (missing)", nil)
	w.call("DELETE /connectors/shop (missing)", nil)
	w.call("POST /connectors (unknown user)", shop(with("database.user", "nobody")))
	w.call("POST /connectors (no topic.prefix)", shop(config.Without("topic.prefix")))

	w.call("POST /connectors/", shop(config))
	w.await(servers.Running)
	w.call("POST /connectors (again)", shop(config))
	r.AwaitStreaming()
	r.Exec("INSERT INTO orders VALUES (2)")
	r.Sync()
	w.call("GET /connectors", nil)
	w.call("GET /connectors?expand=info&expand=status", nil)
	for _, part := range []string{"", "/config", "/status", "/tasks", "/tasks/0/status", "/tasks/7/status", "/topics"} {
		w.call("GET /connectors/shop"+part, nil)
	}

	unquoted := map[string]any{"tombstones.on.delete": false, "tasks.max": 1}
	for name, value := range config {
		unquoted[name] = value
	}
	w.call("PUT /connectors/shop/config (update, unquoted values)", unquoted)
	w.await(servers.Running)
	w.call("PUT /connectors/shop/config (another name)", with("name", "other"))
	w.call("PATCH /connectors/shop/config", json.RawMessage(`{"tombstones.on.delete": null}`))
	w.await(servers.Running)

	w.call("PUT /connectors/shop/pause", nil)
	w.await(servers.Paused)
	w.call("GET /connectors/shop/status (paused)", nil)
	w.call("PUT /connectors/shop/resume", nil)
	w.await(servers.Running)
	for _, restart := range []string{"restart", "restart?includeTasks=true&onlyFailed=true", "tasks/0/restart"} {
		w.call("POST /connectors/shop/"+restart, nil)
		r.Sync()
		w.await(servers.Running)
	}
	w.call("DELETE /connectors/shop/offsets (running)", nil)
	w.call("PUT /connectors/shop/topics/reset", nil)

	w.call("PUT /connectors/shop/stop", nil)
	w.await(servers.Stopped)
	w.call("GET /connectors/shop/status (stopped)", nil)
	offsets := w.call("GET /connectors/shop/offsets", nil)
	w.call("PATCH /connectors/shop/offsets", offsets)
	w.call("DELETE /connectors/shop/offsets (stopped)", nil)
	w.call("GET /connectors/shop/offsets (reset)", nil)
	w.call("DELETE /connectors/shop", nil)
	w.call("POST /connectors (stopped)", servers.Registration{Name: "shop", Config: config, InitialState: servers.Stopped})
	w.await(servers.Stopped)

	w.call("PUT /admin/loggers/io.debezium", servers.Properties{"level": "WARN"})
	w.call("GET /admin/loggers/io.debezium", nil)
	w.call("PUT /admin/loggers/io.debezium?scope=cluster", servers.Properties{"level": "INFO"})
	if w.transcript.More() {
		t.Error("the transcript has calls that were not made")
	}
}

// A walk makes REST calls and holds each reply against the next in Kafka Connect's transcript.
type walk struct {
	t          *testing.T
	worker     *servers.Worker
	transcript *json.Decoder
}

func newWalk(t *testing.T, worker *servers.Worker) *walk {
	t.Helper()
	transcript, err := os.ReadFile("testdata/rest.jsonl")
	servers.Must(t, err)
	return &walk{t: t, worker: worker, transcript: newDecoder(transcript)}
}

// call makes a request, given as "METHOD path (optional note)".
func (w *walk) call(request string, body any) json.RawMessage {
	w.t.Helper()
	var want struct {
		Request string
		Status  int
		Reply   any
	}
	servers.Must(w.t, w.transcript.Decode(&want))
	if want.Request != request {
		w.t.Fatalf("the transcript's next call is %q, not %q", want.Request, request)
	}

	words := strings.Fields(request)
	reply, err := w.worker.Call(w.t.Context(), words[0], words[1], body)
	servers.Must(w.t, err)
	var got any
	if err := newDecoder(reply.Body).Decode(&got); !errors.Is(err, io.EOF) {
		servers.Must(w.t, err)
	}
	if reply.Code != want.Status {
		w.t.Errorf("%s gave %d, want %d: %.500s", request, reply.Code, want.Status, reply.Body)
	} else if err := conforms(got, want.Reply, "reply"); err != nil {
		w.t.Errorf("%s: %v: %.500s", request, err, reply.Body)
	}
	return reply.Body
}

// await waits until the connector and its task, which only a stopped connector lacks, are in a state.
func (w *walk) await(state servers.State) {
	w.t.Helper()
	servers.Eventually(w.t, func(ctx context.Context) error {
		reply, err := w.worker.Expect(ctx, "GET", "/connectors/shop/status", nil)
		if err != nil {
			return err
		}
		var status struct {
			Connector servers.Status
			Tasks     []servers.Status
		}
		if err := json.Unmarshal(reply.Body, &status); err != nil {
			return err
		}
		tasksAgree := len(status.Tasks) == 1 && status.Tasks[0].State == state
		if state == servers.Stopped {
			tasksAgree = len(status.Tasks) == 0
		}
		if status.Connector.State != state || !tasksAgree {
			return fmt.Errorf("not yet %s: %s", state, reply.Body)
		}
		return nil
	})
}

func newDecoder(data []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder
}
