package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connector"
)

func removeCommand() *cobra.Command {
	var flags pairFlags
	var consent consentFlags
	var diagnostics diagnostics
	command := &cobra.Command{
		Use:   "remove SOURCE [SINK]",
		Short: "Drop a pipeline's slot, publication and stored position",
		Long: "Remove ends a pipeline for good, so that its source stops holding log for it. Give it the arguments that\n" +
			"`rowtide run` had. The rows that were delivered stay, and a later run starts with a new copy.\n" +
			"It says what will be lost, and asks first. It refuses while the pipeline is running.",
		Example: "  rowtide remove postgres://app@localhost/shop sqlite:shop.db\n" +
			"  rowtide remove orders.json --name orders --yes",
		RunE: func(command *cobra.Command, ends []string) error {
			loggers, err := diagnostics.start(command.Context(), command.ErrOrStderr())
			if err != nil {
				return err
			}
			parsed, report := flags.parse(command, ends)
			if parsed == nil {
				return refusal(report.Problems)
			}
			if err := consent.obtain(command, removalLoss(parsed), "Remove it?"); err != nil {
				return err
			}
			established := parsed.Established(command.Context())
			task := parsed.Task(connector.Observer{Log: loggers.Named(connect.LoggerName)})
			if err := task.Remove(command.Context()); err != nil {
				return err
			}
			outcome := "Pipeline %s is removed.\n"
			if !established {
				outcome = "Nothing is left of pipeline %s. It had no stored position; if you expected one, " +
					"give the same arguments as to `rowtide run`.\n"
			}
			_, err = fmt.Fprintf(safeOutput(command), outcome, parsed.Name)
			return err
		},
	}
	flags.declare(command)
	consent.declare(command)
	diagnostics.declare(command)
	return command
}

func removalLoss(pipeline *connector.Connector) string {
	dropped := "its stored position"
	if slot := pipeline.Slot(); slot != "" {
		dropped += " and slot " + slot
	}
	return fmt.Sprintf("Removing pipeline %s drops %s.\n"+
		"The changes that it has not delivered are lost, and a later run starts with a new copy.", pipeline.Name, dropped)
}
