//go:build integration && unix

package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

func TestDemoStreamsItsSuggestionsWorkAndNothingIsLeft(t *testing.T) {
	binary, err := servers.Binary(t.Context())
	servers.Must(t, err)
	programs, err := servers.InstallPostgres(t.Context(), servers.NewestPostgres)
	servers.Must(t, err)
	t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address(0))
	servers.Must(t, err)
	defer func() { _ = taken.Close() }()
	port := fmt.Sprint(netip.MustParseAddrPort(taken.Addr().String()).Port())

	// Under root, the server's user must be able to reach its folder.
	scratch := t.TempDir()
	servers.Must(t, errors.Join(os.Chmod(filepath.Dir(scratch), 0o755), os.Chmod(scratch, 0o755)))
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	servers.Must(t, err)
	demo := exec.CommandContext(t.Context(), binary, "demo", "--kafka-port", port, "--api-port", port)
	demo.Env, demo.Stdout, demo.Stderr = append(os.Environ(), "TMPDIR="+scratch), output, output
	servers.Must(t, demo.Start())

	await := func(expression string) (matches [][]string) {
		t.Helper()
		servers.Eventually(t, func(context.Context) error {
			printed, err := os.ReadFile(output.Name())
			if matches = regexp.MustCompile(expression).FindAllStringSubmatch(string(printed), -1); matches == nil {
				return fmt.Errorf("nothing matches %s in:\n%s", expression, printed)
			}
			return err
		})
		return matches
	}
	await(`snapshot +demo.public.orders +id=1 user_id=1 amount=99.99 status=placed\n`)
	try := func(command, want string) error {
		reply, err := exec.CommandContext(t.Context(), "sh", "-c", command).CombinedOutput()
		if err != nil || bytes.Contains(reply, []byte("error_code")) || !bytes.Contains(reply, []byte(want)) {
			return errors.Join(err, fmt.Errorf("%s gave: %s", command, reply))
		}
		return nil
	}
	console := await(`^Rowtide .*\n\n  Console +(\S+)\n`)[0][1]
	servers.Must(t, try("curl --fail "+console, "<html"))
	readReplica := await(`(?m)^  (psql \S+/replica .*)`)[0][1]
	servers.Eventually(t, func(context.Context) error { return try(readReplica, "ada@example.com") })
	for _, suggestion := range await(`(?m)^  ((?:psql|curl|kcat|rowtide|".*") .*)`) {
		servers.Must(t, try(suggestion[1], ""))
	}
	servers.Eventually(t, func(context.Context) error { return try(readReplica, "Ada Lovelace") })
	await(`update +demo.public.users +id=1 .*name=Ada → Ada Lovelace\n`)
	await(`delete +demo.public.file_uploads +id=1 `)

	servers.Must(t, try(await(`(?m)^  (.* cat --unwrap-cdc .*)`)[0][1], `"amount":"99.99"`))

	servers.Must(t, demo.Process.Signal(os.Interrupt))
	servers.Must(t, demo.Wait())
	if printed := await(`(?s).*gone`)[0][0]; strings.Contains(printed, "level=") {
		t.Errorf("the demo logged a warning:\n%s", printed)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind: %v", left, err)
	}
}
