// Dist builds the release archives into the folder dist, for each OS/ARCH that its arguments name. Run it from the root of
// the repository.
//
// The archives depend only on the commit and on Go's version: not on the machine, the folder, the user or the time.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const outputFolder = "dist"

// shipped go beside the binary. The Compose stack does not, since it builds its image from the source.
var shipped = []string{"LICENSE", "README.md", "CHANGELOG.md", "docs", "deploy/kubernetes", "deploy/monitoring", "deploy/systemd"}

func main() {
	if err := release(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func release(platforms []string) error {
	if len(platforms) == 0 {
		return errors.New("name at least one platform, such as linux/amd64")
	}
	documents, err := readMembers(os.DirFS("."), shipped)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(outputFolder), os.Mkdir(outputFolder, 0o755)); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		name, content, err := pack(platform, documents)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(outputFolder, name), content, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(content), name)
		fmt.Println(filepath.Join(outputFolder, name))
	}
	return os.WriteFile(filepath.Join(outputFolder, "SHA256SUMS"), checksums, 0o644)
}

// pack returns the name and the content of one platform's archive.
func pack(platform string, documents []member) (string, []byte, error) {
	system, architecture, valid := strings.Cut(platform, "/")
	if !valid {
		return "", nil, errors.New("a platform is OS/ARCH, such as linux/amd64")
	}
	program, extension, encode := "rowtide", ".tar.gz", archive.tarball
	if system == "windows" {
		program, extension, encode = "rowtide.exe", ".zip", archive.zip
	}
	binary, info, err := compile(system, architecture)
	if err != nil {
		return "", nil, err
	}
	notices, err := gatherNotices(info)
	if err != nil {
		return "", nil, err
	}
	packed := archive{
		folder:   strings.Join([]string{"rowtide", strings.Trim(info.Main.Version, "v()"), system, architecture}, "_"),
		modified: commitTime(info),
		members:  append([]member{{program, 0o755, binary}, {"THIRD-PARTY-NOTICES.txt", 0o644, notices}}, documents...),
	}
	content, err := encode(packed)
	return packed.folder + extension, content, err
}

func compile(system, architecture string) ([]byte, *buildinfo.BuildInfo, error) {
	path := filepath.Join(outputFolder, "rowtide")
	defer os.Remove(path)
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, "./cmd/rowtide")
	// An empty GOFLAGS would give way to the one that `go env -w` has stored.
	build.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, nil, fmt.Errorf("go build: %w", err)
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	binary, err := os.ReadFile(path)
	return binary, info, err
}

// commitTime is, outside a clone, the earliest time that a zip file can hold.
func commitTime(info *buildinfo.BuildInfo) time.Time {
	for _, setting := range info.Settings {
		if committed, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			return committed
		}
	}
	return time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
}
