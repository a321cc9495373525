package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connect/server"
)

func serveCommand() *cobra.Command {
	var levelName, profileAddress string
	command := &cobra.Command{
		Use:   "serve [WORKER.properties] [CONNECTOR.json|CONNECTOR.properties ...]",
		Short: "Run a Kafka Connect worker",
		Long: "Serve runs connectors behind Kafka Connect's REST API. It takes the file of a distributed or a standalone\n" +
			"worker unchanged. Connectors, whether given as files or registered through the API, are stored in Kafka.",
		Example: "  rowtide serve connect-distributed.properties\n" +
			"  rowtide serve connect-standalone.properties orders.json",
		RunE: func(command *cobra.Command, paths []string) error {
			level, known := logging.ParseLevel(levelName)
			if !known {
				return fmt.Errorf("--log-level cannot be %q; it must be DEBUG, INFO, WARN or ERROR", levelName)
			}
			options := serverOptions(command, level)
			log := options.Loggers.Named(connect.LoggerName)
			if err := readFiles(paths, &options, log); err != nil {
				return err
			}
			if profileAddress != "" {
				if err := serveProfiles(command.Context(), profileAddress, log); err != nil {
					return err
				}
			}
			worker, err := server.Listen(command.Context(), options)
			if err != nil {
				return err
			}
			return worker.Run(command.Context())
		},
	}
	command.Flags().StringVar(&levelName, "log-level", string(logging.Info), "DEBUG, INFO, WARN or ERROR")
	command.Flags().StringVar(&profileAddress, "profile-address", os.Getenv(profileVariable),
		"serve Go's profiles at this loopback `host:port`; also $"+profileVariable)
	return command
}

func serverOptions(command *cobra.Command, level logging.Level) server.Options {
	current := currentBuild()
	return server.Options{Loggers: logging.New(command.ErrOrStderr(), level), Version: current.version, Commit: current.commit}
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
