package servers

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var plannedPackage = regexp.MustCompile(`(?m)^Inst (\S+)`)

// installDebian unpacks some of the distribution's packages, with whatever libraries the
// machine lacks, and returns the root of that tree. It needs no privileges.
func installDebian(ctx context.Context, name string, packages ...string) (string, error) {
	return installOnce(name, func(folder string) error {
		if err := require("apt-get", "fetch "+packages[0]); err != nil {
			return err
		}
		simulation := append([]string{"install", "--simulate", "--no-install-recommends"}, packages...)
		plan, err := exec.CommandContext(ctx, "apt-get", simulation...).Output()
		if err != nil {
			return fmt.Errorf("apt-get does not find %s; run apt-get update: %w", packages[0], err)
		}
		arguments := append([]string{"download"}, packages...)
		for _, match := range plannedPackage.FindAllStringSubmatch(string(plan), -1) {
			arguments = append(arguments, match[1])
		}
		download := exec.CommandContext(ctx, "apt-get", arguments...)
		download.Dir = folder
		if err := os.Mkdir(folder, 0o755); err != nil {
			return err
		}
		if err := run(download); err != nil {
			return err
		}
		for _, archive := range find(folder, "*.deb") {
			if err := run(exec.CommandContext(ctx, "dpkg-deb", "--extract", archive, folder)); err != nil {
				return err
			}
		}
		return nil
	})
}

// libraryPath returns the variable by which a program finds the libraries that were unpacked with it.
func libraryPath(root string) string {
	folders := slices.Concat(find(root, "lib/*-linux-*"), find(root, "usr/lib/*-linux-*"), find(root, "usr/lib/*-linux-*/pulseaudio"))
	return "LD_LIBRARY_PATH=" + strings.Join(folders, ":")
}

// find lists the files under a folder that match a pattern.
func find(folder, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(folder), pattern) // Every pattern is a constant, and well formed.
	for i, path := range paths {
		paths[i] = filepath.Join(folder, path)
	}
	return paths
}
