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
		Long: "Health succeeds if the worker is ready for calls. It needs no login. For the state of the pipelines, see\n" +
			"`rowtide status`.\n\n" + workerExitHelp,
		Example: "  rowtide health --url localhost:8083",
		Args:    takes(0, 0, "no arguments"),
	}
	onWorker(command, func(command *cobra.Command, worker *client.Client, _ []string) error {
		_, err := client.Call[struct{}](command.Context(), worker, http.MethodGet, "/health", nil)
		if _, answered := errors.AsType[*client.RefusalError](err); answered {
			return exitError{exitWorkerDown, fmt.Errorf("the worker at %s is not ready: %w", worker, err)}
		}
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), "healthy")
		}
		return err
	})
	return command
}
