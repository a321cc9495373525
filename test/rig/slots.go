package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

// The exit statuses of `rowtide slots`.
const (
	ExitUnmeasured = 2
	ExitEndangered = 5
)

// A Slot is an entry of GET /slots. A number that is null there is zero here.
type Slot struct {
	Kind, Server, Name, Connector, Status, Advice, Loss string

	Active   bool
	Retained int64 `json:"retained_bytes"`
	Growth   int64 `json:"growth_bytes_per_second"`
	Limit    int64 `json:"limit_bytes"`
	UntilMs  int64 `json:"until_limit_ms"`
	WindowMs int64 `json:"window_ms"`
}

// Slots runs `rowtide slots --json`, which must exit with a status.
func Slots(t *testing.T, status int, arguments ...string) []Slot {
	t.Helper()
	output := servers.NewCommand(t, append([]string{"slots", "--json"}, arguments...)...).WantExit(t, status)
	var listed struct{ Slots []Slot }
	if err := json.NewDecoder(strings.NewReader(output)).Decode(&listed); err != nil {
		t.Fatalf("%v in: %s", err, output)
	}
	return listed.Slots
}

// AwaitSlot waits until a worker lists a slot, by its name or its connector's, with a status and any words in its advice.
func AwaitSlot(t *testing.T, worker *servers.Worker, name, status string, advice ...string) (found Slot) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) error {
		reply, err := worker.Expect(ctx, http.MethodGet, "/slots", nil)
		if err != nil {
			return err
		}
		var listed struct{ Slots []Slot }
		if err := json.Unmarshal(reply.Body, &listed); err != nil {
			return servers.Final(err)
		}
		for _, found = range listed.Slots {
			lacks := func(word string) bool { return !strings.Contains(found.Advice, word) }
			if (found.Name == name || found.Connector == name) && found.Status == status && !slices.ContainsFunc(advice, lacks) {
				return nil
			}
		}
		return fmt.Errorf("%s is not %s, with the advice %q, in %s", name, status, advice, reply.Body)
	})
	return found
}
