package server

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
)

const deployFolder = "../../../deploy"

func readDeployed(t *testing.T, path string) config.Document {
	t.Helper()
	document, err := config.ReadFile(path)
	if err != nil || len(document.Warnings) > 0 {
		t.Fatalf("%s gave %v, %q", path, err, document.Warnings)
	}
	return document
}

func deployedWorker(t *testing.T, kind, kafka, password string) (*Server, string, error) {
	t.Helper()
	t.Setenv("ROWTIDE_BOOTSTRAP_SERVERS", kafka)
	t.Setenv("ROWTIDE_PASSWORD", password)
	t.Setenv("ROWTIDE_POD_IP", "192.0.2.7")
	return configured(readDeployed(t, filepath.Join(deployFolder, kind, "worker.properties")).Values)
}

func TestDeployedWorkerFilesLoadAndNeedAPassword(t *testing.T) {
	for kind, hasKafka := range map[string]bool{"docker": false, "systemd": false, "kubernetes": true} {
		s, log, err := deployedWorker(t, kind, "", "planted-password")
		if err != nil || s.defaults.HasKafka() != hasKafka {
			t.Fatalf("%s gave %v, and having Kafka should be %t", kind, err, hasKafka)
		}
		for warning := range strings.Lines(log) {
			// A container must listen beyond loopback, and has no certificate until it is given one.
			if kind == "systemd" || !strings.Contains(warning, "unencrypted") {
				t.Errorf("%s warns: %s", kind, warning)
			}
		}
		if _, _, err := deployedWorker(t, kind, "", ""); err == nil {
			t.Errorf("%s takes an empty password", kind)
		}
	}
}

func TestComposeConnectorsLoadWithNoWarning(t *testing.T) {
	s, _, err := deployedWorker(t, "docker", "kafka:19092", "planted-password")
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	s.log = slog.New(slog.NewTextHandler(&log, nil))
	stack, err := os.ReadFile(filepath.Join(deployFolder, "compose/compose.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(deployFolder, "compose/connectors/*"))
	if given := strings.Count(string(stack), "- /connectors/"); given != len(paths) {
		t.Errorf("the stack gives its worker %d of %d files", given, len(paths))
	}
	for _, path := range paths {
		if err := s.declare(readDeployed(t, path)); err != nil || !strings.Contains(string(stack), "/connectors/"+filepath.Base(path)) {
			t.Errorf("%s is invalid, or not in the stack: %v", path, err)
		}
	}
	if log.Len() > 0 {
		t.Error(log.String())
	}
}
