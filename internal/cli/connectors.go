package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/human"
)

const noConnectors = "The worker has no connectors. Add one with `rowtide connectors apply FILE`, or in the console.\n"

func connectorsCommand() *cobra.Command {
	command := listing(&cobra.Command{
		Use:   "connectors",
		Short: "List, apply, pause, resume, restart and delete a worker's connectors",
		Long:  "Connectors manages the connectors of `rowtide serve`. With no command, it lists them.\n\n" + workerExitHelp,
		Example: "  rowtide connectors\n" +
			"  rowtide connectors apply orders.json\n" +
			"  rowtide connectors restart orders --url http://worker.example:8083",
	})
	list := listing(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the connectors, with their states and their ends",
		Example: "  rowtide connectors list\n  rowtide connectors list --json | jq -r '.[].name'",
		Args:    takes(0, 0, "no arguments"),
	})
	command.AddCommand(list, showCommand(), applyCommand(), pauseCommand(), resumeCommand(), stopCommand(), restartCommand(), deleteCommand())
	return command
}

// listedConnector is what does not change from one moment to the next.
type listedConnector struct {
	Name   string   `json:"name"`
	Class  string   `json:"class"`
	Kind   string   `json:"kind"`
	State  string   `json:"state"`
	Source rest.End `json:"source"`
	Sink   rest.End `json:"sink"`
}

func listing(command *cobra.Command) *cobra.Command {
	var output outputFlags
	output.declare(command)
	onWorker(command, func(command *cobra.Command, worker *client.Client, _ []string) error {
		overview, err := worker.Pipelines(command.Context())
		if err != nil {
			return err
		}
		connectors := make([]listedConnector, len(overview.Pipelines))
		for i, p := range overview.Pipelines {
			connectors[i] = listedConnector{p.Name, p.Class, p.Kind, string(p.State), p.Source, p.Sink}
		}
		return present(command, output, connectors, describeConnectors)
	})
	return command
}

func describeConnectors(connectors []listedConnector) string {
	if len(connectors) == 0 {
		return noConnectors
	}
	table := human.NewTable("NAME", "KIND", "STATE", "SOURCE", "SINK")
	for _, connector := range connectors {
		table.Add(connector.Name, connector.Kind, strings.ToLower(connector.State), connector.Source.Address, connector.Sink.Address)
	}
	return table.String()
}

func showCommand() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:        "show NAME",
		SuggestFor: []string{"get", "describe", "config"},
		Short:      "Print a connector's config, with its secrets masked",
		Long: "Show prints a connector's stored config. With --json, that is a file to edit and apply: a secret that is left\n" +
			"masked keeps its value.",
		Example:           "  rowtide connectors show orders\n  rowtide connectors show orders --json | jq . > orders.json",
		Args:              takes(1, 1, "one connector's name"),
		ValidArgsFunction: completing(1, (*client.Client).ConnectorNames),
	}
	output.declare(command)
	onWorker(command, func(command *cobra.Command, worker *client.Client, names []string) error {
		stored, err := worker.Connector(command.Context(), names[0])
		if err != nil {
			return err
		}
		return present(command, output, stored, describeConfig)
	})
	return command
}

func describeConfig(stored client.Connector) string {
	table := human.NewTable("PROPERTY", "VALUE")
	for _, property := range slices.Sorted(maps.Keys(stored.Config)) {
		table.Add(property, stored.Config[property])
	}
	return table.String()
}
