package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func versionCommand() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  rowtide version\n  rowtide version --json",
		Args:    takes(0, 0, "no arguments"),
		RunE: func(command *cobra.Command, _ []string) error {
			return present(command, output, currentBuild(), func(b build) string { return "rowtide version " + b.String() + "\n" })
		},
	}
	output.declare(command)
	return command
}

// build is what the Go toolchain recorded about this binary.
type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentBuild() build {
	info, found := debug.ReadBuildInfo()
	if !found {
		info = new(debug.BuildInfo)
	}
	return describeBuild(info)
}

// pseudoVersion is that of a commit with no tag. It is all that `go install MODULE@COMMIT` records of the commit.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`)

func describeBuild(info *debug.BuildInfo) build {
	described := build{cmp.Or(info.Main.Version, "(devel)"), "unknown", runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if match := pseudoVersion.FindStringSubmatch(described.Version); match != nil {
		described.Commit = match[1]
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			described.Commit = fmt.Sprintf("%.16s", setting.Value)
		}
	}
	return described
}

func (b build) String() string {
	return fmt.Sprintf("%s (commit %s, %s, %s)", b.Version, b.Commit, b.Go, b.Platform)
}
