package cli

import (
	"context"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/connecttest"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connect/rest"
)

// expect runs a command line, and returns what it printed and its error.
func expect(t *testing.T, line string, status int, text string) string {
	t.Helper()
	output, got := manage(t, strings.Fields(line)...)
	if got != status || !strings.Contains(output, text) || strings.Contains(output, connecttest.Password) {
		t.Errorf("rowtide %s gave status %d, want %d with %q and no password:\n%s", line, got, status, text, output)
	}
	return strings.TrimSuffix(output, "<nil>")
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// writeConnector writes NAME.json, with pairs of further names and values.
func writeConnector(t *testing.T, name string, pairs ...string) {
	t.Helper()
	values := connecttest.Config(name)
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = pair[1]
	}
	content, _ := json.Marshal(values)
	writeFile(t, name+".json", string(content))
}

// withShop starts a worker that has the connector of shop.json, and refuses any config that has the property "bad".
func withShop(t *testing.T) (*connecttest.World, *connect.Worker) {
	t.Helper()
	world := connecttest.NewWorld()
	world.StopsAtOnce = true
	world.OnValidate = func(_ context.Context, values config.Values) (report config.Report) {
		if values["bad"] != "" {
			report.Reject("bad", "bad cannot be set")
		}
		return report
	}
	worker := world.Start(t)
	api := rest.New(rest.Settings{Loggers: logging.New(io.Discard, logging.Info)})
	api.Ready(worker, "cluster")
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	t.Setenv(urlVariable, server.URL)
	t.Chdir(t.TempDir())
	writeConnector(t, "shop")
	expect(t, "connectors apply shop.json", 0, "shop: created\n")
	return world, worker
}

func TestApplyTellsAChangedSecretFromAnUnchangedOne(t *testing.T) {
	world, _ := withShop(t)
	expect(t, "connectors apply shop.json", 0, "shop: unchanged\n")
	writeFile(t, "shown.json", expect(t, "connectors show shop --json", 0, config.Mask))
	expect(t, "connectors apply shown.json --json", 0, `[{"name":"shop","outcome":"unchanged","changed":[],"warnings":[],"dry_run":false}]`)

	writeConnector(t, "shop", "database.password", "another")
	for _, step := range []struct{ flag, outcome, stored string }{
		{"--dry-run", "would be updated", connecttest.Password}, {"", "updated", "another"},
	} {
		expect(t, "connectors apply shop.json "+step.flag, 0, "shop: "+step.outcome+" (database.password)\n")
		if got := world.Stored().Connectors["shop"].Config["database.password"]; got != step.stored {
			t.Errorf("once it %s, the password is %s", step.outcome, got)
		}
	}
}

func TestApplyStoresNothingUnlessEveryFileIsGood(t *testing.T) {
	_, worker := withShop(t)
	writeConnector(t, "good")
	writeConnector(t, "invalid", "bad", "yes")
	writeConnector(t, "thief", "slot.name", "shop")
	writeConnector(t, "twin", "slot.name", "good")
	writeFile(t, "nameless.json", `{"connector.class": "PostgresConnector"}`)
	for file, want := range map[string]string{
		"invalid.json": "bad cannot be set", "thief.json": "belongs to connector shop", "twin.json": "give each its own slot.name",
		"good.json": "both name connector good", "nameless.json": "names no connector", "missing.json": "missing.json",
	} {
		expect(t, "connectors apply good.json "+file, exitFailure, want)
	}
	if names := worker.Names(); !slices.Equal(names, []string{"shop"}) {
		t.Errorf("the worker has %q", names)
	}
}

func TestApplyReadsStandardInput(t *testing.T) {
	world, _ := withShop(t)
	root := rootCommand()
	root.SetArgs([]string{"connectors", "apply", "-"})
	root.SetIn(strings.NewReader("\ufeff" + `{"name": "a/b c", "initial_state": "paused", "config": {"tasks.max": 1}}`))
	root.SetOut(io.Discard)
	err := root.ExecuteContext(t.Context())
	if stored := world.Stored().Connectors["a/b c"]; err != nil || stored.Target != "PAUSED" || stored.Config["tasks.max"] != "1" {
		t.Errorf("got %+v and %v", stored, err)
	}
}

func TestConnectorsAreSteeredByName(t *testing.T) {
	withShop(t)
	expect(t, "__complete connectors pause s", 0, "shop\n")
	for _, missing := range []string{"shpo", ".", ".."} {
		expect(t, "connectors pause shop "+missing, exitNotFound, "has no connector "+missing)
	}
	expect(t, "connectors", 0, "shop  source  running")
	expect(t, "connectors restart shop", 0, "shop: restarted\n")
	expect(t, "connectors pause shop", 0, "shop: paused\n")
	expect(t, "connectors list --json", 0, `"state":"PAUSED"`)
	expect(t, "connectors restart shop", exitFailure, "run: rowtide connectors resume shop")
	expect(t, "connectors stop shop", 0, "shop: stopped\n")
	expect(t, "status", 0, "shop  stopped")
	expect(t, "connectors resume shop", 0, "shop: resumed\n")
	expect(t, "connectors list --json", 0, `"state":"RUNNING"`)
}

func TestDeleteNeedsConsentAndPurgesOnlyIfAsked(t *testing.T) {
	world, _ := withShop(t)
	removals := make(chan struct{}, 2)
	world.OnRemove = func() error {
		removals <- struct{}{}
		return nil
	}
	expect(t, "connectors delete shop --purge", exitUsage, "give --yes")
	expect(t, "connectors delete shop --yes", 0, "shop: deleted")
	expect(t, "connectors show shop", exitNotFound, "not found")
	if len(removals) != 0 {
		t.Fatal("the slot was dropped unasked")
	}
	expect(t, "connectors apply shop.json", 0, "shop: created\n")
	expect(t, "connectors delete shop --purge --yes", 0, "shop: deleted and purged\n")
	if expect(t, "connectors --json", 0, "[]\n"); len(removals) != 1 {
		t.Error("the slot was kept")
	}
}
