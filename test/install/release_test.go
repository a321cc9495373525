//go:build integration && soak

package install

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

const (
	repository = "../.."
	version    = "v0.99.0"
)

func TestSoakArchiveIsReproducibleAndRunsTheDemoAlone(t *testing.T) {
	first := clone(t, repository)
	second, home := clone(t, first), t.TempDir()
	const dist = "make dist PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH
	shell(t, first, dist)
	shell(t, second, "chmod -R go-rwx docs && TZ=Asia/Tokyo GOFLAGS=-buildvcs=false "+dist)
	checksums := shell(t, first, "cd dist && sha256sum --check --quiet SHA256SUMS && cat SHA256SUMS")
	if again := shell(t, second, "cat dist/SHA256SUMS"); again != checksums {
		t.Errorf("two clones gave %s and %s", checksums, again)
	}

	name := fmt.Sprintf("rowtide_%s_%s_%s", version[1:], runtime.GOOS, runtime.GOARCH)
	shell(t, home, "tar -xzf "+filepath.Join(first, "dist", name+".tar.gz"))
	shell(t, filepath.Join(home, name), "ls LICENSE docs/install.md deploy/systemd/rowtide.service && grep -q jackc/pgx THIRD-PARTY-NOTICES.txt")
	wantToStandAlone(t, filepath.Join(home, name, "rowtide"), first, second)
}

func TestSoakGoInstallRunsTheDemoAlone(t *testing.T) {
	checkout, home := clone(t, repository), t.TempDir()
	shell(t, checkout, "GOFLAGS=-buildvcs=auto GOBIN="+home+" go install ./cmd/rowtide")
	wantToStandAlone(t, filepath.Join(home, "rowtide"), checkout)
}

// clone returns a checkout of the last commit, tagged as a release.
func clone(t *testing.T, origin string) string {
	t.Helper()
	folder := t.TempDir()
	shell(t, origin, `git clone --quiet --no-tags "file://$PWD" `+folder)
	shell(t, folder, "git tag "+version)
	return folder
}

func wantToStandAlone(t *testing.T, binary string, checkouts ...string) {
	t.Helper()
	commit := shell(t, checkouts[0], "git rev-parse HEAD")[:16]
	for _, checkout := range checkouts {
		servers.Must(t, os.RemoveAll(checkout))
	}
	var build struct{ Version, Commit string }
	servers.Must(t, json.Unmarshal([]byte(shell(t, "/", binary+" version --json")), &build))
	if build.Version != version || build.Commit != commit {
		t.Errorf("the binary is %+v, want %s and %s", build, version, commit)
	}

	programs, err := servers.InstallPostgres(t.Context(), servers.NewestPostgres)
	servers.Must(t, err)
	options := servers.CommandOptions{Binary: binary, Environment: []string{"PATH=" + programs + ":" + os.Getenv("PATH")}}
	t.Setenv(servers.BinaryVariable, binary) // Or the working tree's would be built too.
	demo, err := options.Start(t.Context(), "demo", "--api-port=0", "--kafka-port=0")
	servers.Must(t, err)
	defer demo.Close()
	var console []string
	streaming := regexp.MustCompile(`(?s)Console +(\S+).* insert +demo.public.orders`)
	servers.Eventually(t, func(context.Context) error {
		if console = streaming.FindStringSubmatch(demo.Log()); console == nil {
			return fmt.Errorf("the demo does not stream:\n%s", demo.Log())
		}
		return nil
	})
	if page := shell(t, "/", "curl --fail --silent "+console[1]); !strings.Contains(page, "<html") {
		t.Errorf("the console is %q", page)
	}
	servers.Must(t, demo.Stop())
	demo.WantExit(t, servers.ExitSucceeded)
}

func shell(t *testing.T, folder, script string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-c", script)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}
