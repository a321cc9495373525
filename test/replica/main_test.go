//go:build integration

package replica

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// The exit statuses of the binary.
const (
	succeeded = 0
	failed    = 1
	fenced    = 4
)

// wantExit waits for a command to end with a status, and returns what it printed.
func wantExit(t *testing.T, command *servers.Command, want int) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), servers.Patience)
	defer cancel()
	status, err := command.Wait(ctx)
	servers.Must(t, err)
	if status != want {
		t.Fatalf("rowtide exited with status %d, want %d", status, want)
	}
	return command.Log()
}

func wantMentions(t *testing.T, message string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(message, part) {
			t.Errorf("%q is missing from the message: %s", part, message)
		}
	}
}

func awaitTrue(t *testing.T, database *servers.Database, query string) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) error {
		holds, err := servers.Query[bool](ctx, database, query)
		if err == nil && !holds {
			return fmt.Errorf("still false: %s", query)
		}
		return err
	})
}
