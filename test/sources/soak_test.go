//go:build integration && soak

package sources

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// longSilence is longer than either end may be silent.
const longSilence = 55 * time.Second

func awaitReply(t *testing.T, url string, words ...string) {
	t.Helper()
	servers.Must(t, servers.Poll(t.Context(), 2*longSilence, func(ctx context.Context) error { return checkReply(ctx, url, words...) }))
}

func checkReply(ctx context.Context, url string, words ...string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	for _, word := range words {
		if !strings.Contains(string(body), word) {
			return fmt.Errorf("%s lacks %s: %s", url, word, body)
		}
	}
	return err
}

func TestSoakQuietSourceIsIdleAndOneThatIsCutOffIsUnwell(t *testing.T) {
	eachSource(t, kinds, func(t *testing.T, r *trial) {
		r.sql.command = servers.NewCommand(t, "run", r.sql.source, r.sql.URL, "--metrics-address", "127.0.0.1:0", "--log-format", "json")
		r.topic.start()
		r.topic.Sync() // MongoDB's stream may overlap its snapshot, which would count a row twice.
		var metrics string
		r.sql.await(func(context.Context) error {
			if metrics = regexp.MustCompile(`http://[^"]+/metrics`).FindString(r.sql.command.Output()); metrics == "" {
				return fmt.Errorf("no metrics are served: %s", r.sql.command.Output())
			}
			return nil
		})
		r.sql.awaitRow(r.Insert(t, 1)[0].Key)
		r.sql.awaitRow(r.Insert(t, 1)[0].Key)

		time.Sleep(longSilence)
		pipeline := r.topic.Worker.URL() + "/pipelines/" + r.topic.Name
		servers.Must(t, checkReply(t.Context(), pipeline, `"health":"idle"`, `"events":2,`, `"lag_ms":null`))
		servers.Must(t, checkReply(t.Context(), metrics, `health="idle"} 1`, `sink="postgres"`, history.Table))

		r.topic.proxy().Blackhole()
		awaitReply(t, r.topic.Worker.URL()+"/health/pipelines", `"unhealthy"`)
	})
}

func TestSoakFrozenSenderAndLockedReplicaAreStalls(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Postgres: servers.NewPostgres(t, servers.PostgresOptions{})})
	r.Exec("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2)")
	r.Config["heartbeat.interval.ms"] = "500"
	r.Start()
	r.Exec("DELETE FROM orders WHERE id = 2")
	replica := targets.New(t, targets.Postgres)
	servers.Must(t, r.Worker.Register(t.Context(), "replica", replica.Sink.With(servers.Properties{
		"topics": r.Topic("orders"), "table.name.format": "orders", "schema.evolution": "basic", "insert.mode": "upsert",
		"primary.key.mode": "record_key", "delete.enabled": "true",
	})))
	source, sink := r.Worker.URL()+"/pipelines/"+r.Name, r.Worker.URL()+"/pipelines/replica"
	awaitReply(t, sink, `"kind":"sink"`, `"read":2,"create":0,"update":0,"delete":1,`)

	sender := servers.Value[int](t, r.Database, "SELECT active_pid FROM pg_replication_slots")
	servers.Must(t, syscall.Kill(sender, syscall.SIGSTOP))
	thaw := func() { _ = syscall.Kill(sender, syscall.SIGCONT) }
	defer thaw()
	r.Exec("INSERT INTO orders VALUES (3)")
	// The time that the heartbeats' commits take is no silence, so a busy machine needs longer.
	awaitReply(t, source, `"state":"RUNNING","health":"stalled"`, "the source sends neither")
	servers.Must(t, checkReply(t.Context(), sink, `"health":"idle"`))

	locked := make(chan error)
	go func() { locked <- replica.Run(t.Context(), "BEGIN; LOCK TABLE orders; SELECT pg_sleep(45); COMMIT") }()
	servers.Eventually(t, func(ctx context.Context) error {
		_, err := replica.Value(ctx, "SELECT pid::text FROM pg_locks WHERE relation = 'orders'::regclass AND mode = 'AccessExclusiveLock'")
		return err
	})
	thaw()
	awaitReply(t, sink, `"health":"stalled"`, "lock timeout", `"create":0`)
	servers.Must(t, <-locked)
	awaitReply(t, sink, `"problem":null`, `"create":1`)
	awaitReply(t, r.Worker.URL()+"/health/pipelines", `"healthy"`)
}
