package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
)

const purgeLoss = "The changes that it has not delivered are lost, and a new connector starts with a new copy."

type deleteFlags struct {
	consent consentFlags
	purge   bool
}

func deleteCommand() *cobra.Command {
	var flags deleteFlags
	command := &cobra.Command{
		Use:        "delete NAME...",
		SuggestFor: []string{"rm", "remove", "drop"},
		Short:      "Delete connectors, and drop their slots if asked",
		Long: "Delete ends each connector and forgets its config. What it has delivered stays.\n\n" +
			"Its position and its slot stay too, so that a connector of the same name carries on; the slot retains WAL until\n" +
			"then. --purge removes them. At a terminal, delete asks about both steps.",
		Example: "  rowtide connectors delete orders\n  rowtide connectors delete orders --purge --yes",
	}
	flags.consent.declare(command)
	command.Flags().BoolVar(&flags.purge, "purge", false, "also remove the position, and what is kept at the source, such as a slot")
	onConnectors(command, flags.delete)
	return command
}

func (f *deleteFlags) delete(command *cobra.Command, worker *client.Client, pipeline rest.Pipeline) error {
	purge, err := f.decide(command, pipeline)
	if err != nil {
		return err
	}
	if err := worker.Delete(command.Context(), pipeline.Name, purge); err != nil {
		return err
	}
	switch {
	case purge:
		return announce(command, pipeline.Name, "deleted and purged")
	case hasSlot(pipeline):
		return announce(command, pipeline.Name, "deleted. Unless its config dropped it, its slot stays and retains WAL; see `rowtide slots`")
	default:
		return announce(command, pipeline.Name, "deleted; its position stays")
	}
}

// decide returns an error unless the connector is to be deleted.
func (f *deleteFlags) decide(command *cobra.Command, pipeline rest.Pipeline) (purge bool, err error) {
	loss := fmt.Sprintf("Deleting %s ends its pipeline and forgets its config.", pipeline.Name)
	if f.purge {
		loss += " --purge removes its position and any slot.\n" + purgeLoss
	}
	if err := f.consent.obtain(command, loss, "Delete it?"); err != nil {
		return false, err
	}
	if f.purge || f.consent.given || !hasSlot(pipeline) {
		return f.purge, nil
	}
	return confirm(command.Context(), "Its slot retains WAL for as long as it exists. Without the slot:\n"+purgeLoss+"\nDrop the slot too?")
}

func hasSlot(pipeline rest.Pipeline) bool { return pipeline.Source.Kind == "postgres" }
