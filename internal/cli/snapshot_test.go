package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func manage(t *testing.T, arguments ...string) (output string, status int) {
	t.Helper()
	var printed strings.Builder
	root := rootCommand()
	root.SetArgs(arguments)
	root.SetOut(&printed)
	root.SetErr(&printed)
	err := root.ExecuteContext(t.Context())
	return fmt.Sprint(&printed, err), exitStatus(err)
}

func TestSnapshotWaitsAndFailsForATableThatWasNotCopied(t *testing.T) {
	replies := []string{
		`{"id": "x"}`, `{"state": "BACKFILLING", "tables": [{"table": "a.b", "id": "x"}]}`,
		`{"state": "IDLE", "ended": [{"table": "a.b", "id": "x", "rows": 1200, "outcome": "failed", "reason": "no such column"}]}`,
	}
	worker := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if path := request.URL.EscapedPath(); path != "/connectors/a%2Fshop/snapshot" {
			t.Errorf("the path is %s", path)
		}
		fmt.Fprint(writer, replies[0])
		replies = replies[1:]
	}))
	defer worker.Close()
	t.Setenv(urlVariable, worker.URL)
	output, status := manage(t, "snapshot", "a/shop", "a.b", "--wait")
	if status != exitFailure || !strings.Contains(output, "a.b    1,200") || !strings.Contains(output, "a.b was not copied (failed: no such column)") {
		t.Errorf("got status %d and %s", status, output)
	}
}

func TestWorkerThatIsDownOrForeignIsSaidPlainly(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	if output, _ := manage(t, "resync", "shop", "--url", other.URL); !strings.Contains(output, "404 Not Found, which is not what") {
		t.Errorf("got %s", output)
	}
	other.Close()
	output, status := manage(t, "resync", "shop", "--url", strings.Replace(other.URL, "://", "://me:hunter2@", 1))
	if status != exitWorkerDown || !strings.Contains(output, "no worker answers at") || strings.Contains(output, "hunter2") {
		t.Errorf("got status %d and %s", status, output)
	}
}

func TestContradictoryFlagsAreAMisuse(t *testing.T) {
	for flags, arguments := range map[*snapshotFlags][]string{
		{}: nil, {pause: true, cancel: true}: {"shop"}, {pause: true}: {"shop", "a.b"},
	} {
		if flags.check(arguments, false) == nil {
			t.Errorf("%+v and %q passed", flags, arguments)
		}
	}
}
