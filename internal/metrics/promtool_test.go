//go:build integration

package metrics_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func promtool(t *testing.T, input string, arguments ...string) {
	t.Helper()
	program, err := servers.InstallPromtool(t.Context())
	servers.Must(t, err)
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(arguments, " "), err, output)
	}
}

func TestPromtoolAcceptsAScrape(t *testing.T) {
	promtool(t, scrape(t, everything()), "check", "metrics")
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, "", "check", "rules", alerts)
	promtool(t, "", "test", "rules", strings.Replace(alerts, ".yml", "_test.yml", 1))
}

func TestDashboardQueriesParse(t *testing.T) {
	var board struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	servers.Must(t, json.Unmarshal([]byte(read(t, dashboard)), &board))
	var rules strings.Builder
	rules.WriteString("groups:\n- name: dashboard\n  rules:\n")
	for i, panel := range board.Panels {
		for _, target := range panel.Targets {
			fmt.Fprintf(&rules, "  - {record: panel%d, expr: %q}\n", i, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	path := filepath.Join(t.TempDir(), "dashboard.yml")
	servers.Must(t, os.WriteFile(path, []byte(rules.String()), 0o600))
	promtool(t, "", "check", "rules", path)
}
