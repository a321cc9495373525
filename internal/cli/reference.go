package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/server"
	"github.com/rowtide/rowtide/internal/connector"
)

func referenceCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reference",
		Short:   "Print every connector and worker property, in Markdown",
		Example: "  rowtide reference | grep snapshot.mode",
		Args:    takes(0, 0, "no arguments"),
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), connector.Reference(server.Properties()...))
			return err
		},
	}
}
