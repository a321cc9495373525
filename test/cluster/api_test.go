//go:build integration

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// A caller asks one worker about one connector.
type caller struct {
	t      *testing.T
	worker *servers.Worker
	name   string
}

// want requires a reply to have a code and to mention some words.
func (c caller) want(code int, method, path string, body any, words ...string) {
	c.t.Helper()
	reply, err := c.worker.Call(c.t.Context(), method, "/connectors/"+c.name+path, body)
	if err != nil || reply.Code != code {
		c.t.Fatalf("%s %s at %s gave %d, want %d: %s %v", method, path, c.worker.Address(), reply.Code, code, reply.Body, err)
	}
	rig.WantMentions(c.t, string(reply.Body), words...)
}

// await waits for a reply that mentions some words.
func (c caller) await(path string, words ...string) {
	c.t.Helper()
	c.awaitAt("/connectors/"+c.name+path, words...)
}

func (c caller) awaitAt(path string, words ...string) {
	c.t.Helper()
	servers.Eventually(c.t, func(ctx context.Context) error {
		reply, err := c.worker.Expect(ctx, http.MethodGet, path, nil)
		if err == nil && slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(string(reply.Body), word) }) {
			return fmt.Errorf("%s at %s lacks one of %q: %s", path, c.worker.Address(), words, reply.Body)
		}
		return err
	})
}

func TestAnyWorkerAnswersAnyCallOverTLSWithALogin(t *testing.T) {
	t.Parallel()
	authority, err := servers.NewAuthority(t.TempDir())
	servers.Must(t, err)
	c := newCluster(t, servers.SharedKafka(t), servers.WorkerOptions{
		Authority: authority, Password: "the operator's password", Properties: servers.Properties{"listeners.https.ssl.client.auth": "required"},
	})
	c.grow()
	c.grow()
	database := servers.SharedPostgres(t).NewDatabase(t)
	database.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2)")
	c.register("mirror", database.Connector().With(servers.Properties{"sink.url": targets.New(t, targets.Postgres).URL}), 1)
	c.settle()

	for i, worker := range c.members {
		ask := caller{t, worker, "mirror"}
		ask.await("/offsets", `"lsn"`)
		ask.await("/snapshot", "IDLE")
		ask.awaitAt("/pipelines/mirror", `"kind":"direct"`, `"problem":null`, `{"name":"public.orders","read":`)
		ask.want(http.StatusAccepted, http.MethodPost, "/verify", nil)
		ask.await("/verify", `"running":false`, `"verdict":"equal"`)
		ask.want(http.StatusAccepted, http.MethodPost, "/snapshot", map[string][]string{"tables": {"public.orders"}})
		ask.await("/snapshot", "IDLE", "public.orders")
		ask.want(http.StatusNoContent, http.MethodPost, "/tasks/0/restart", nil)

		size := fmt.Sprint(1000 + i)
		ask.want(http.StatusOK, http.MethodPatch, "/config", servers.Properties{"snapshot.fetch.size": size})
		ask.want(http.StatusOK, http.MethodGet, "/config", nil, size)
		ask.want(http.StatusAccepted, http.MethodPut, "/pause", nil)
		ask.want(http.StatusOK, http.MethodGet, "/status", nil, "PAUSED")
		ask.want(http.StatusAccepted, http.MethodPut, "/resume", nil)
		c.settle()
	}

	for _, worker := range c.members {
		ask := caller{t, worker, database.Name}
		config := database.Connector().With(servers.Properties{"slot.name": database.Name + "_topics"})
		ask.want(http.StatusCreated, http.MethodPut, "/config", config)
		ask.want(http.StatusOK, http.MethodGet, "", nil, database.Name)
		ask.await("/topics", ".public.orders")
		ask.await("/offsets", `"lsn"`)
		ask.want(http.StatusBadRequest, http.MethodDelete, "/offsets", nil)
		ask.want(http.StatusNoContent, http.MethodPut, "/stop", nil)
		ask.want(http.StatusOK, http.MethodGet, "/status", nil, "STOPPED")
		ask.want(http.StatusOK, http.MethodDelete, "/offsets", nil)
		ask.want(http.StatusOK, http.MethodGet, "/offsets", nil, `"offsets":[]`)
		ask.want(http.StatusNoContent, http.MethodDelete, "", nil)
		ask.want(http.StatusNotFound, http.MethodGet, "/status", nil)
	}
}

func TestDividedSinkIsOneConnectorToEveryWorker(t *testing.T) {
	t.Parallel()
	c := newCluster(t, servers.SharedKafka(t), servers.WorkerOptions{})
	c.grow()
	c.grow()
	database, target := servers.SharedPostgres(t).NewDatabase(t), targets.New(t, targets.Postgres)
	tables := []string{"carts", "items", "orders", "users"}
	var topics []string
	for _, table := range tables {
		topics = append(topics, database.Name+".public."+table)
		database.Exec(t, fmt.Sprintf("CREATE TABLE %[1]s (id int PRIMARY KEY); INSERT INTO %[1]s VALUES (1)", table))
	}
	name := database.Name + "_sink"
	c.register(database.Name, database.Connector(), 1)
	c.register(name, target.Sink.With(upserts).With(servers.Properties{
		"topics": strings.Join(topics, ","), "tasks.max": "2", "verify.source.connector": database.Name,
	}), 2)
	c.settle()

	for _, worker := range c.members {
		ask := caller{t, worker, name}
		ask.await("/offsets", tables...)
		ask.await("/topics", tables...)
		ask.want(http.StatusAccepted, http.MethodPost, "/verify", nil)
		ask.await("/verify", append(tables, `"running":false`, `"verdict":"equal"`)...)
	}

	ask := caller{t, c.follower(), name}
	ask.want(http.StatusNoContent, http.MethodPut, "/stop", nil)
	ask.want(http.StatusOK, http.MethodDelete, "/offsets", nil)
	for _, table := range tables {
		target.Exec(t, "DELETE FROM "+table)
	}
	ask.want(http.StatusAccepted, http.MethodPut, "/resume", nil)
	for _, table := range tables {
		servers.Eventually(t, func(ctx context.Context) error {
			_, err := target.Value(ctx, "SELECT id FROM "+table+" WHERE id = 1")
			return err
		})
	}
}
