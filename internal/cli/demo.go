package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/demo"
)

func demoCommand() *cobra.Command {
	var options demo.Options
	var onlyFind bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch changes flow from a throwaway PostgreSQL to an embedded Kafka broker",
		Long: "Demo starts PostgreSQL with three tables and live writes, a broker that speaks Kafka's protocol, and a worker\n" +
			"with a connector between them. It prints each change as it arrives. Ctrl-C removes it all.",
		Args: cobra.NoArgs,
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
			options.Server = serverOptions(command, "WARN")
			options.Output, options.Colour = command.OutOrStdout(), showsColour(command.OutOrStdout())
			return demo.Run(ctx, options)
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.KafkaPort, "kafka-port", 9092, "the broker's port, unless it is taken")
	flags.IntVar(&options.APIPort, "api-port", 8083, "the REST API's port, unless it is taken")
	flags.BoolVar(&onlyFind, "find-postgres", false, "only print the folder of the PostgreSQL that would be used")
	return command
}

func showsColour(output io.Writer) bool {
	file, isFile := output.(*os.File)
	if !isFile || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
