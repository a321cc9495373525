package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/meter"
)

func pauseCommand() *cobra.Command {
	return steering("paused", (*client.Client).Pause, &cobra.Command{
		Use:     "pause NAME...",
		Short:   "Hold connectors; their sources keep the log for them",
		Long:    "Pause ends each connector's pipeline until it is resumed. Its slot retains WAL meanwhile: see `rowtide slots`.",
		Example: "  rowtide connectors pause orders orders-replica",
	})
}

func resumeCommand() *cobra.Command {
	return steering("resumed", (*client.Client).Resume, &cobra.Command{
		Use:        "resume NAME...",
		SuggestFor: []string{"start", "unpause"},
		Short:      "Go on with connectors that are paused or stopped",
		Example:    "  rowtide connectors resume orders",
	})
}

func stopCommand() *cobra.Command {
	return steering("stopped", (*client.Client).Stop, &cobra.Command{
		Use:     "stop NAME...",
		Short:   "Pause connectors, and allow their offsets to be changed",
		Long:    "Stop is pause, after which a connector's offsets may be changed. With slot.drop.on.stop, it drops the slot.",
		Example: "  rowtide connectors stop orders",
	})
}

func restartCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "restart NAME...",
		Short:   "Start connectors again from their positions, as after mending a failure",
		Example: "  rowtide connectors restart orders",
	}
	onConnectors(command, func(command *cobra.Command, worker *client.Client, pipeline rest.Pipeline) error {
		// The worker would accept this, and do nothing.
		if pipeline.Health == meter.Paused || pipeline.Health == meter.Stopped {
			return fmt.Errorf("connector %s is %s; to start it, run: rowtide connectors resume %s",
				pipeline.Name, pipeline.Health, shellWord(pipeline.Name))
		}
		if err := worker.Restart(command.Context(), pipeline.Name); err != nil {
			return err
		}
		return announce(command, pipeline.Name, "restarted")
	})
	return command
}

// steering makes a command one that takes a step with each connector that it names.
func steering(outcome string, step func(*client.Client, context.Context, string) error, command *cobra.Command) *cobra.Command {
	onConnectors(command, func(command *cobra.Command, worker *client.Client, pipeline rest.Pipeline) error {
		if err := step(worker, command.Context(), pipeline.Name); err != nil {
			return err
		}
		return announce(command, pipeline.Name, outcome)
	})
	return command
}

// onConnectors looks up every name first, so that a mistyped one changes nothing.
func onConnectors(command *cobra.Command, run func(*cobra.Command, *client.Client, rest.Pipeline) error) {
	command.Args = takes(1, anyNumber, "the name of at least one connector")
	command.ValidArgsFunction = completing(anyNumber, (*client.Client).ConnectorNames)
	onWorker(command, func(command *cobra.Command, worker *client.Client, names []string) error {
		pipelines, err := namedPipelines(command.Context(), worker, names)
		if err != nil {
			return err
		}
		for _, pipeline := range pipelines {
			if err := run(command, worker, pipeline.Pipeline); err != nil {
				return err
			}
		}
		return nil
	})
}

func announce(command *cobra.Command, name, outcome string) error {
	_, err := fmt.Fprintf(safeOutput(command), "%s: %s\n", name, outcome)
	return err
}
