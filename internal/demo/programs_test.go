package demo

import (
	"strings"
	"testing"
)

func TestMissingPostgresSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := findPostgres(nil)
	for _, want := range []string{"apt-get install postgresql", "dnf install postgresql-server", "brew install", "winget install"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
