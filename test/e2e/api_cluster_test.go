//go:build integration

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// securePair is a cluster whose API needs a certificate and a login. It runs one connector.
type securePair struct {
	leader, follower *servers.Worker
	viewer           visitor
	database         *servers.Database
	name             string
}

func newSecurePair(t *testing.T) securePair {
	t.Helper()
	authority, identity := newAuthority(t)
	options := servers.WorkerOptions{Authority: authority, Password: adminPassword, Properties: servers.Properties{
		"listeners.https.ssl.client.auth": "required", "rowtide.api.readonly.dashboard.token": viewerToken,
	}}
	pair := securePair{
		leader: servers.NewWorker(t, servers.SharedKafka(t), options),
		viewer: visitor{authority, identity, viewerToken},
	}
	options.Group = pair.leader.Group
	pair.follower = servers.NewWorker(t, servers.SharedKafka(t), options)

	database := servers.SharedPostgres(t).NewDatabase(t)
	database.Exec(t, createOrders)
	config := database.Connector()
	pair.database, pair.name = database, config["topic.prefix"]
	servers.Must(t, pair.follower.Register(t.Context(), pair.name, config))
	awaitPosition(t, pair.follower, pair.name)
	return pair
}

func awaitPosition(t *testing.T, worker *servers.Worker, name string) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) error {
		reply, err := worker.Expect(ctx, http.MethodGet, "/connectors/"+name+"/offsets", nil)
		if err == nil && !strings.Contains(string(reply.Body), `"lsn"`) {
			return fmt.Errorf("no position is stored: %s", reply.Body)
		}
		return err
	})
}

func (p securePair) want(t *testing.T, worker *servers.Worker, call string, body any, code int, text string) {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	reply, err := worker.Call(t.Context(), method, "/connectors/"+p.name+path, body)
	servers.Must(t, err)
	if reply.Code != code || !strings.Contains(string(reply.Body), text) {
		t.Errorf("%s at %s gave %d %s, want %d with %s", call, worker.Address(), reply.Code, reply.Body, code, text)
	}
}

func TestEitherWorkerAnswersEveryCallOverMutualTLS(t *testing.T) {
	t.Parallel()
	pair := newSecurePair(t)
	for i, worker := range []*servers.Worker{pair.follower, pair.leader} {
		pair.want(t, worker, "PATCH /config", servers.Properties{"tasks.max": fmt.Sprint(i + 2)}, 200, "")
		pair.want(t, worker, "GET /config", nil, 200, fmt.Sprintf(`"tasks.max":"%d"`, i+2))
		pair.want(t, worker, "PATCH /config", servers.Properties{"snapshot.mode": "often"}, 400, "snapshot.mode")

		connector := worker.URL() + "/connectors/" + pair.name
		servers.Eventually(t, func(ctx context.Context) error { return pair.viewer.get(ctx, connector+"/snapshot") })
		rig.WantMentions(t, fmt.Sprint(pair.viewer.get(t.Context(), connector+"/offsets")), "read-only")
		pair.want(t, worker, "POST /snapshot", map[string][]string{"tables": {"public.orders"}}, 202, `"id"`)

		pair.want(t, worker, "PUT /stop", nil, 204, "")
		pair.want(t, worker, "GET /status", nil, 200, `"state":"STOPPED"`)
		pair.want(t, worker, "GET /offsets", nil, 200, `"lsn"`)
		rig.AwaitSlot(t, worker, pair.name, "unread")
		pair.want(t, worker, "PUT /resume", nil, 202, "")
	}
	_, err := pair.follower.Expect(t.Context(), http.MethodPut, "/admin/loggers/root?scope=cluster", servers.Properties{"level": "TRACE"})
	servers.Must(t, err)
	logger, err := pair.leader.Expect(t.Context(), http.MethodGet, "/admin/loggers/root", nil)
	servers.Must(t, err)
	rig.WantMentions(t, string(logger.Body), "TRACE")

	pair.want(t, pair.follower, "DELETE ?purge=true", nil, 204, "")
	if servers.Value[bool](t, pair.database, "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())") {
		t.Error("the slot is left")
	}
	pair.want(t, pair.follower, "GET /status", nil, 404, "not found")
	wantNoSecret(t, "the logs", pair.leader.Log()+pair.follower.Log(), "s3cret")
}
