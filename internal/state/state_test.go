package state

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/fault"
)

func written(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "a", "b", "state.json")
	file, err := Hold[string](path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Release()
	if err := errors.Join(file.Write("an earlier and longer content"), file.Write(content)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestContentIsReadBackAndIsPrivate(t *testing.T) {
	path := written(t, "<&> é")
	if content, err := Read[string](path); content != "<&> é" || err != nil {
		t.Errorf("got %q, %v", content, err)
	}
	for _, private := range []string{path, filepath.Dir(path), filepath.Dir(filepath.Dir(path))} {
		if info, err := os.Stat(private); err != nil || info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s is open to others: %v, %v", private, info, err)
		}
	}
}

func TestDamageIsNeverTakenForAnEmptyState(t *testing.T) {
	path := written(t, "position 1000")
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for damaged, want := range map[string]string{
		"":                           "damaged",
		"{}":                         "damaged",
		"null":                       "damaged",
		string(whole[:len(whole)/2]): "damaged",
		strings.Replace(string(whole), "position 1", "position 9", 1):   "damaged",
		strings.Replace(string(whole), `"version":1`, `"version":2`, 1): "run the release that wrote it",
	} {
		if err := os.WriteFile(path, []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read[string](path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", damaged, err, want)
		}
	}
}

func TestFileHasOneHolderAtATime(t *testing.T) {
	path := written(t, "released")
	first, err := Hold[string](path)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Release()
	if _, err := Hold[string](path); fault.ClassOf(err) != fault.Fenced {
		t.Errorf("a second holder got %v", err)
	}
}
