package demo

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
)

// installFolders are where packages put PostgreSQL's programs without adding them to PATH.
var installFolders = []string{
	"/usr/lib/postgresql/[1-9][0-9]/bin",             // Debian and Ubuntu.
	"/usr/pgsql-[1-9][0-9]/bin",                      // PostgreSQL's own RPMs.
	"/opt/homebrew/opt/postgresql*/bin",              // Homebrew on Apple silicon,
	"/usr/local/opt/postgresql*/bin",                 // on Intel,
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin", // and on Linux.
}

// FindPostgres returns the folder of a PostgreSQL server's programs: the one on PATH, or else the newest installed.
func FindPostgres() (string, error) {
	var folders []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		folders = append(folders, filepath.Dir(initdb))
		if target, err := filepath.EvalSymlinks(initdb); err == nil {
			folders = slices.Insert(folders, 0, filepath.Dir(target))
		}
	}
	for _, pattern := range installFolders {
		installed, _ := filepath.Glob(pattern) // The patterns are well formed.
		slices.Reverse(installed)
		folders = append(folders, installed...)
	}
	for _, folder := range folders {
		// Some client packages have initdb but no server.
		if hasProgram(folder, "initdb") && hasProgram(folder, "postgres") {
			return folder, nil
		}
	}
	return "", errors.New("the demo needs PostgreSQL's initdb and postgres, and found neither on PATH nor installed; " +
		"run `apt-get install postgresql` or `brew install postgresql@18`, or `make demo`, which does it for you")
}

func hasProgram(folder, name string) bool {
	_, err := exec.LookPath(filepath.Join(folder, name))
	return err == nil
}
