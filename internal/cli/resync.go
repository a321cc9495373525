package cli

import (
	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
)

func resyncCommand() *cobra.Command {
	var watch snapshotWatch
	command := &cobra.Command{
		Use:   "resync NAME",
		Short: "Replace what a connector has delivered by a new copy of every table",
		Long: "Resync is the remedy for a lost slot, binlog or oplog. It restarts a connector of `rowtide serve`, gives up the changes\n" +
			"that were not delivered, and copies every table. SQL and ClickHouse copies lose the rows that the source no longer has,\n" +
			"and each topic gets a truncate event first.\n\n" +
			"For a pipeline in the foreground, use `rowtide run --resync`.",
		Example:           "  rowtide resync shop --wait",
		Args:              takes(1, 1, "one connector's name"),
		ValidArgsFunction: completing(1, (*client.Client).ConnectorNames),
	}
	watch.declare(command)
	onWorker(command, func(command *cobra.Command, worker *client.Client, arguments []string) error {
		receipt, err := worker.Resync(command.Context(), arguments[0])
		if err != nil {
			return err
		}
		return watch.show(command, worker, arguments[0], receipt)
	})
	return command
}
