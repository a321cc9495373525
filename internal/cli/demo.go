package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/demo"
)

func demoCommand() *cobra.Command {
	var options demo.Options
	var onlyFind bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch changes flow from a throwaway PostgreSQL to an embedded Kafka broker and a replica",
		Long: "Demo starts PostgreSQL with three tables and live writes, a broker that speaks Kafka's protocol, and a worker\n" +
			"with a connector between them and another that keeps a replica. It prints the console's address, and\n" +
			"then each change as it arrives. Ctrl-C removes it all. PostgreSQL's programs must be installed.",
		Example: "  rowtide demo\n  rowtide demo --api-port 8090 --kafka-port 9094",
		Args:    takes(0, 0, "no arguments"),
		RunE: func(command *cobra.Command, _ []string) error {
			if onlyFind {
				folder, err := demo.FindPostgres()
				if err == nil {
					_, err = fmt.Fprintln(command.OutOrStdout(), folder)
				}
				return err
			}
			// A closed terminal or pipe must not leave the database behind either.
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGHUP)
			defer stop()
			signal.Ignore(syscall.SIGPIPE)
			options.Server = serverOptions(logging.New(command.ErrOrStderr(), "WARN"))
			options.Output, options.Colour = command.OutOrStdout(), showsColour(command.OutOrStdout())
			return demo.Run(ctx, options)
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.KafkaPort, "kafka-port", 9092, "the broker's port, unless it is taken")
	flags.IntVar(&options.APIPort, "api-port", 8083, "the port of the console and the REST API, unless it is taken")
	flags.BoolVar(&onlyFind, "find-postgres", false, "only print the folder of the PostgreSQL that would be used")
	return command
}

func showsColour(output io.Writer) bool {
	return terminalWidth(output) > 0 && os.Getenv("NO_COLOR") == ""
}
