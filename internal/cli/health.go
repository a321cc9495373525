package cli

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
)

func healthCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "health",
		Short: "Tell whether a worker is ready, as a container's health check",
		Long: "Health exits with status 0 if the worker is ready for calls, and with 1 if it is starting, has failed or does not\n" +
			"answer. It needs no login. For the state of the pipelines, see `rowtide status`.",
		Example: "  rowtide health --url localhost:8083",
		Args:    takes(0, 0, "no arguments"),
	}
	onWorker(command, func(command *cobra.Command, worker *client.Client, _ []string) error {
		_, err := client.Call[struct{}](command.Context(), worker, http.MethodGet, "/health", nil)
		if _, answered := errors.AsType[*client.RefusalError](err); answered {
			return fmt.Errorf("the worker at %s is not ready: %w", worker, err)
		}
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), "healthy")
		}
		return err
	})
	return command
}
