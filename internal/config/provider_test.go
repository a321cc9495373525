package config

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/fault"
)

// secretFolder returns providers that may read the variables APP_*, and the folder "allowed" of the working folder.
func secretFolder(t *testing.T) Providers {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range map[string]string{
		"allowed/db.properties": "login=from-file\r\n", "allowed/login": "from-directory", "allowed-not/login": "outside",
	} {
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		equal(t, err, nil)
	}
	equal(t, os.Symlink("../allowed-not/login", "allowed/link"), nil)
	t.Setenv("APP_LOGIN", "from-env")
	t.Setenv("OTHER_LOGIN", "outside")

	var providers Providers
	equal(t, Declarations{providers.Properties()}.Apply(Values{
		"config.providers":                             "file, dir, env, vault",
		"config.providers.file.class":                  fileProvider,
		"config.providers.file.param.allowed.paths":    "allowed/db.properties",
		"config.providers.dir.class":                   directoryProvider,
		"config.providers.dir.param.allowed.paths":     "missing,allowed",
		"config.providers.env.class":                   environmentProvider,
		"config.providers.env.param.allowlist.pattern": "APP_.{1,9}",
		"config.providers.vault.class":                 "example.VaultProvider",
		"config.providers.unlisted.class":              environmentProvider,
	}, Providers{}), Report{})
	return providers
}

func TestReferencesResolve(t *testing.T) {
	providers := secretFolder(t)
	for written, want := range map[string]string{
		"${file:allowed/db.properties:login}": "from-file",
		"${dir:allowed:login}":                "from-directory",
		"a ${env:APP_LOGIN} ${topic}":         "a from-env ${topic}",
	} {
		got, report := apply(Values{"host": "db", "login": written}, providers)
		equal(t, report.Problems, nil)
		equal(t, got.Password, want)
	}
}

func TestReferencesReachOnlyWhatTheWorkerAllows(t *testing.T) {
	providers := secretFolder(t)
	for written, cause := range map[string]string{
		"${env:OTHER_LOGIN}":                    "allowlist.pattern",
		strings.Repeat("${env:APP_LOGIN}", 101): "at most 100",
		"${env:APP_UNSET}":                      "is not set",
		"${unlisted:APP_LOGIN}":                 "is not enabled",
		"${vault:a:b}":                          "cannot load",
		"${file:allowed/login:login}":           "allowed.paths",
		"${file:allowed/db.properties:other}":   "has no property other",
		"${dir:allowed-not:login}":              "allowed.paths",
		"${dir:allowed/../allowed-not:login}":   "allowed.paths",
		"${dir:allowed:link}":                   "allowed.paths",
		"${dir:allowed:../allowed-not/login}":   "directly in it",
		"${dir:.:allowed}":                      "not a regular file",
	} {
		got, report := apply(Values{"host": "db", "login": written}, providers)
		if message := messages(report)["login"]; !strings.Contains(message, cause) || got.Password != "" {
			t.Errorf("%s gave %q and %q; want a problem with %q", written, got.Password, message, cause)
		}
	}
}

func TestReferenceWithoutProviderNamesTheRemedy(t *testing.T) {
	_, report := apply(Values{"host": "${env:HOME}"}, Providers{})
	equal(t, messages(report)["host"], "host cannot be resolved: the provider env is not enabled; in the worker file, "+
		"add it to config.providers and set config.providers.env.class="+environmentProvider)
}

func TestResolvedValuesStayOutOfMessages(t *testing.T) {
	providers := secretFolder(t)
	t.Setenv("APP_HOST", "db")
	t.Setenv("APP_LIST", "fine, (private")
	_, report := apply(Values{"host": "${env:APP_HOST}", "include.list": "${env:APP_LIST}"}, providers)
	equal(t, messages(report), map[string]string{
		"include.list": `include.list cannot be "${env:APP_LIST}"; it must be regular expressions, separated by commas`,
	})

	outage := fault.Transient.Errorf("dial db:5432 for dbname")
	redacted := report.Secrets.RedactError(outage)
	equal(t, redacted.Error(), "dial ${env:APP_HOST}:5432 for dbname")
	equal(t, fault.ClassOf(redacted), fault.Transient)

	var log bytes.Buffer
	report.Secrets.RedactLog(slog.New(slog.NewTextHandler(&log, nil))).With("host", "db").Warn("lost db", "cause", outage)
	equal(t, strings.Count(log.String(), "${env:APP_HOST}"), 3)
}
