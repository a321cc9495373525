package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connect/server"
)

func serveCommand() *cobra.Command {
	var diagnostics diagnostics
	var stateFolder string
	command := &cobra.Command{
		Use:   "serve [WORKER.properties] [CONNECTOR.json|CONNECTOR.properties ...]",
		Short: "Run a Kafka Connect worker",
		Long: "Serve runs connectors behind Kafka Connect's REST API. It takes the file of a distributed or a standalone\n" +
			"worker unchanged. Connectors, whether given as files or registered through the API, are stored in Kafka.\n\n" +
			"A source connector with a sink.url feeds that database directly. With no bootstrap.servers, the worker runs\n" +
			"only such connectors, and stores them in its state folder.",
		Example: "  rowtide serve connect-distributed.properties\n" +
			"  rowtide serve connect-standalone.properties orders.json\n" +
			"  rowtide serve --state-dir ./state orders-mirror.json",
		RunE: func(command *cobra.Command, paths []string) error {
			loggers, err := diagnostics.start(command.Context(), command.ErrOrStderr())
			if err != nil {
				return err
			}
			options := serverOptions(loggers)
			options.StateFolder = stateFolder
			if err := readFiles(paths, &options, loggers.Named(connect.LoggerName)); err != nil {
				return err
			}
			worker, err := server.Listen(command.Context(), options)
			if err != nil {
				return err
			}
			return worker.Run(command.Context())
		},
	}
	diagnostics.declare(command)
	declareStateFolder(command, &stateFolder, "the `folder` for the connectors of a worker that has no Kafka")
	return command
}

func serverOptions(loggers *logging.Loggers) server.Options {
	current := currentBuild()
	return server.Options{Loggers: loggers, Version: current.Version, Commit: current.Commit}
}

// readFiles tells the worker's file from connectors' by content, since both may be properties.
func readFiles(paths []string, options *server.Options, log *slog.Logger) error {
	for i, path := range paths {
		document, err := config.ReadFile(path)
		if err != nil {
			return err
		}
		for _, warning := range document.Warnings {
			log.Warn(warning, "file", path)
		}
		if _, hasClass := document.Values["connector.class"]; i == 0 && !hasClass && !document.Wrapped {
			options.Worker = document.Values
			continue
		}
		if document.Values[connect.NameProperty] == "" {
			return errors.New(path + " names no connector; a connector's file needs a name, and the worker's comes first")
		}
		options.Connectors = append(options.Connectors, document)
	}
	return nil
}
