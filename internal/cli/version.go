package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "rowtide version", currentBuild())
			return err
		},
	}
}

// build is what the Go toolchain recorded about this binary.
type build struct{ version, commit string }

func currentBuild() build {
	current := build{"(devel)", "unknown"}
	info, found := debug.ReadBuildInfo()
	if !found {
		return current
	}
	current.version = info.Main.Version
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			current.commit = fmt.Sprintf("%.16s", setting.Value)
		}
	}
	return current
}

func (b build) String() string {
	return fmt.Sprintf("%s (commit %s, %s, %s/%s)", b.version, b.commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
