package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func checkCommand() *cobra.Command {
	var flags pairFlags
	command := &cobra.Command{
		Use:   "check SOURCE [SINK]",
		Short: "Find what would keep a pipeline from working, and change nothing",
		Long: "Check looks at both ends as `rowtide run` does before it starts, and prints each problem with the SQL or the\n" +
			"setting that fixes it. It exits with status 1 if there is any.\n\n" + endsHelp,
		Example: "  rowtide check postgres://app@localhost/shop\n" +
			"  rowtide check postgres://app@localhost/shop postgres://app@localhost/replica\n" +
			"  rowtide check orders.json kafka://localhost:9092",
		RunE: func(command *cobra.Command, ends []string) error {
			parsed, report := flags.parse(command, ends)
			if parsed != nil {
				report.Merge(parsed.Check(command.Context()))
			}
			if parsed != nil && len(report.Problems) == 0 {
				report.Add(parsed.CheckPosition(command.Context())...)
			}
			if command.Context().Err() != nil {
				return errInterrupted
			}
			output := safeOutput(command)
			for _, warning := range report.Warnings {
				fmt.Fprintln(output, "warning:", warning)
			}
			if len(report.Problems) > 0 {
				fmt.Fprint(output, listed(report.Problems))
				return fmt.Errorf("found %s", counted(report.Problems))
			}
			source, sink := parsed.Route()
			_, err := fmt.Fprintf(output, "No problems: %s is ready to stream to %s.\n", source, sink)
			return err
		},
	}
	flags.declare(command)
	return command
}
