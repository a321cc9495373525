//go:build integration && soak

package faults

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/bank"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestSoakCheckerCatchesPlantedBugs(t *testing.T) {
	for bug, test := range map[string]struct {
		route route
		fault fault
		// findings holds the words of each verdict that the bug would earn.
		findings []string
	}{
		"early-acknowledgement": {directlyTo(targets.Postgres), killStalled, []string{"is ahead of"}},
		"lsn-deduplication":     {toKafka, kill, []string{bank.ErrStale.Error()}},
		"toast-as-null":         {directlyTo(targets.Postgres), kill, []string{bank.ErrAltered.Error()}},
		"clock-versions":        {directlyTo(targets.ClickHouse), zombie, []string{bank.ErrStale.Error(), "no earlier row"}},
		"missing-fencing":       {directlyTo(targets.Postgres), zombie, []string{bank.ErrStale.Error(), bank.ErrUnbalanced.Error()}},
	} {
		t.Run(bug, func(t *testing.T) {
			binary := buildWith(t, bug)
			r := newTrial(t, bank.Postgres, 1)
			r.binary = binary
			err := r.follow(nil, schedule{test.route: slices.Repeat([]fault{test.fault}, 40)})
			if err == nil || !slices.ContainsFunc(test.findings, func(words string) bool { return strings.Contains(err.Error(), words) }) {
				t.Fatalf("got %v, want one of %q", err, test.findings)
			}
			t.Logf("caught: %v", err)
		})
	}
}

// buildWith builds a binary that has a bug, and leaves the working tree alone.
func buildWith(t *testing.T, bug string) (binary string) {
	t.Helper()
	folder, replacements := t.TempDir(), map[string]string{}
	for path, text := range patched(t, filepath.Join("testdata", bug+".patch")) {
		replacements[path] = filepath.Join(folder, strconv.Itoa(len(replacements))+".go")
		servers.Must(t, os.WriteFile(replacements[path], []byte(text), 0o600))
	}
	overlay, binary := filepath.Join(folder, "overlay.json"), filepath.Join(folder, "rowtide")
	text, err := json.Marshal(map[string]map[string]string{"Replace": replacements})
	servers.Must(t, errors.Join(err, os.WriteFile(overlay, text, 0o600)))

	build := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay, "-o", binary, repository+"/cmd/rowtide")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}
