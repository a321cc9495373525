//go:build integration

package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestConfigsAndStatesSurviveAKilledWorker(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Start()
	r.Config["tombstones.on.delete"] = "false"
	r.Reconfigure()
	for _, name := range []string{"pause", "stop", "delete"} {
		unique := r.Name + "_" + name
		servers.Must(t, r.Worker.Register(t.Context(), name, r.Config.With(servers.Properties{"slot.name": unique, "topic.prefix": unique})))
	}
	servers.Must(t, r.Worker.Control(t.Context(), "pause", "pause"))
	servers.Must(t, r.Worker.Control(t.Context(), "stop", "stop"))
	servers.Must(t, r.Worker.Remove(t.Context(), "delete"))
	r.Sync()
	config := string(r.Expect(http.MethodGet, "/config", nil))

	servers.Must(t, r.Worker.Kill())
	r.Exec("DELETE FROM orders")
	servers.Must(t, r.Worker.Start(t.Context()))

	r.WantEvents("orders", `r {"id":1}`, `d {"id":1}`)
	servers.Must(t, rig.Compare([]string{config}, []string{string(r.Expect(http.MethodGet, "/config", nil))}))
	for name, state := range map[string]servers.State{"pause": servers.Paused, "stop": servers.Stopped} {
		_, err := r.Worker.AwaitState(t.Context(), name, state)
		servers.Must(t, err)
	}
	reply, err := r.Worker.Call(t.Context(), http.MethodGet, "/connectors/delete", nil)
	servers.Must(t, err)
	if reply.Code != http.StatusNotFound {
		t.Errorf("the deleted connector is back: %d %s", reply.Code, reply.Body)
	}
}

func TestConfigReadBackWithItsMaskedPasswordStillWorks(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Start()
	r.Sync()
	servers.Must(t, json.Unmarshal(r.Expect(http.MethodGet, "/config", nil), &r.Config))
	if r.Config["database.password"] == servers.PostgresPassword {
		t.Fatal("the password is not masked")
	}
	r.Config["tombstones.on.delete"] = "false"
	r.Reconfigure()
	crashAndRestart(t, r.Worker)
	r.Exec("DELETE FROM orders")
	r.WantEvents("orders", `r {"id":1}`, `d {"id":1}`)
}

func TestPausedConnectorDeliversItsBacklogOnResuming(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	wantOrdersFlow(t, r)
	servers.Must(t, r.Worker.Control(t.Context(), r.Name, "pause"))
	r.AwaitState(servers.Paused)
	r.AwaitSlotReleased()
	r.Exec("INSERT INTO orders VALUES (3)")
	r.Resume()
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`)
}

func TestResetOffsetsLeadToANewSnapshot(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	wantOrdersFlow(t, r)
	r.Stop()
	r.Expect(http.MethodDelete, "/offsets", nil)
	r.Resume()
	r.Sync()
	r.Exec("INSERT INTO orders VALUES (3)")
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `r {"id":1}`, `r {"id":2}`, `c {"id":3}`)
}
