package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/human"
)

// completionPatience is how long a press of Tab waits for the worker.
const completionPatience = 2 * time.Second

// completing completes the first few arguments of an onWorker command with names that the worker knows.
func completing(most int, list func(*client.Client, context.Context) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, arguments []string, typed string) ([]string, cobra.ShellCompDirective) {
		worker, err := workerOf(command)
		if err != nil || most != anyNumber && len(arguments) >= most {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
		defer cancel()
		names, _ := list(worker, ctx) // A shell has nowhere to show an error.
		return slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(arguments, name) || human.Line(name) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
