package main

import (
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|(third-party-)?notices?|patents)([-_][\w-]+)?(\.(md|txt))?$|(?i)-licen[cs]e$`)

// gatherNotices returns the licences of Go and of each module in a binary.
func gatherNotices(info *buildinfo.BuildInfo) ([]byte, error) {
	arguments := []string{"list", "-mod=readonly", "-m", "-f={{.Path}} {{.Version}}\t{{.Dir}}"}
	for _, module := range info.Deps {
		arguments = append(arguments, module.Path)
	}
	modules, err := exec.Command("go", arguments...).Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	// The library has the same licence as Go's own modules, and some distributions leave it out of GOROOT.
	notices := []byte("Rowtide includes the software below, and Go's standard library, whose licence is that of golang.org/x/sys.\n" +
		"The source of each module is at https://pkg.go.dev/ followed by its path.\n")
	for line := range strings.Lines(string(modules)) {
		module, folder, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if notices, err = appendNotices(notices, module, os.DirFS(folder)); err != nil {
			return nil, err
		}
	}
	return notices, nil
}

// appendNotices also searches a module's folders, where code that it has borrowed keeps its own licence.
func appendNotices(notices []byte, module string, tree fs.FS) ([]byte, error) {
	before := len(notices)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || !noticeName.MatchString(entry.Name()) {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		notices = fmt.Appendf(notices, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 80), module, name, text)
		return err
	})
	if err == nil && len(notices) == before {
		return nil, fmt.Errorf("%s has no licence file, so it cannot be distributed", module)
	}
	return notices, err
}
