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
	"/Applications/Postgres.app/Contents/Versions/latest/bin",
	"C:/Program Files/PostgreSQL/[1-9][0-9]/bin",
}

var errNoPostgres = errors.New(`the demo needs a PostgreSQL server's programs, initdb and postgres, and found none. Install them with:

  Debian, Ubuntu  sudo apt-get install postgresql
  Fedora, RHEL    sudo dnf install postgresql-server
  Arch            sudo pacman -S postgresql
  Alpine          sudo apk add postgresql
  macOS           brew install postgresql@18
  Windows         winget install PostgreSQL.PostgreSQL.18

No service needs to run. If they are installed elsewhere, add the folder of initdb to PATH`)

// FindPostgres returns the folder of a PostgreSQL server's programs: the one on PATH, or else the newest installed.
func FindPostgres() (string, error) { return findPostgres(installFolders) }

func findPostgres(patterns []string) (string, error) {
	var folders []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		folders = append(folders, filepath.Dir(initdb))
		if target, err := filepath.EvalSymlinks(initdb); err == nil {
			folders = slices.Insert(folders, 0, filepath.Dir(target))
		}
	}
	for _, pattern := range patterns {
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
	return "", errNoPostgres
}

func hasProgram(folder, name string) bool {
	_, err := exec.LookPath(filepath.Join(folder, name))
	return err == nil
}
