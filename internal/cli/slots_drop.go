package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/retention"
)

// slotKeeper is a worker, or a server that is asked directly.
type slotKeeper struct {
	slots []retention.Slot
	drop  func(ctx context.Context, server, name string) error
}

func dropSlotCommand() *cobra.Command {
	var consent consentFlags
	command := &cobra.Command{
		Use:   "drop NAME [SOURCE]",
		Short: "Drop a replication slot that nobody reads",
		Long: "Drop lets PostgreSQL discard the log that a slot holds. It says what will be lost, and asks first.\n\n" +
			"It refuses a slot that is being read, or that belongs to one of the worker's connectors. With a SOURCE it needs no\n" +
			"worker, and so cannot know whose the slot is.",
		Example:           "  rowtide slots drop old_reports\n  rowtide slots drop old_reports postgres://app@localhost/shop --yes",
		Args:              takes(1, 2, "a slot's name, and at most one source"),
		ValidArgsFunction: completing(1, droppableSlots),
	}
	consent.declare(command)
	server := command.Flags().String("server", "", "the server's `address` as it is listed, if several have a slot of that name")
	onWorker(command, func(command *cobra.Command, worker *client.Client, arguments []string) error {
		keeper, err := keeperOf(command, worker, arguments[1:])
		if err != nil {
			return err
		}
		slot, err := pickSlot(command, keeper.slots, *server, arguments[0])
		if err != nil {
			return err
		}
		if slot.Loss == "" {
			return exitError{exitInUse, retention.Refusal(slot)}
		}
		if err := consent.obtain(command, slot.Loss, "Drop it?"); err != nil {
			return err
		}
		if err := keeper.drop(command.Context(), slot.Server, slot.Name); err != nil {
			return err
		}
		_, err = fmt.Fprintf(safeOutput(command), "Slot %s on %s is dropped.\n", slot.Name, slot.Server)
		return err
	})
	return command
}

func keeperOf(command *cobra.Command, worker *client.Client, ends []string) (slotKeeper, error) {
	if len(ends) == 0 {
		listed, err := worker.Slots(command.Context())
		return slotKeeper{listed.Slots, worker.DropSlot}, err
	}
	// No position is read, so any folder will do.
	reader, err := (&pairFlags{stateFolder: "."}).reader(command, ends)
	if err != nil {
		return slotKeeper{}, err
	}
	if reader.Kind != retention.KindSlot {
		return slotKeeper{}, misused(command, errors.New("only PostgreSQL has slots to drop"))
	}
	reader.Slot = ""
	sampler, readers := retention.NewSampler(slog.New(slog.DiscardHandler)), []retention.Reader{reader}
	sampler.Sample(command.Context(), readers)
	drop := func(ctx context.Context, server, name string) error {
		return retention.Drop(ctx, readers, server, name)
	}
	return slotKeeper{sampler.Last(), drop}, command.Context().Err()
}

// pickSlot takes an empty server for any.
func pickSlot(command *cobra.Command, slots []retention.Slot, server, name string) (retention.Slot, error) {
	var found []retention.Slot
	var servers []string
	var doubt error
	for _, slot := range slots {
		switch {
		case slot.Kind != retention.KindSlot || slot.Server != cmp.Or(server, slot.Server):
		case slot.Name == name:
			found, servers = append(found, slot), append(servers, slot.Server)
		case slot.Status == retention.Unknown:
			doubt = fmt.Errorf("slot %s was not found, and nothing was dropped; at %s, %s", name, slot.Server, slot.Advice)
		}
	}
	switch len(found) {
	case 0:
		if server != "" {
			name += " on " + server
		}
		return retention.Slot{}, cmp.Or[error](doubt, exitError{exitNotFound, fmt.Errorf("there is no slot %s; see `rowtide slots`", name)})
	case 1:
		return found[0], nil
	default:
		return retention.Slot{}, misused(command, fmt.Errorf("several servers have a slot %s; give --server with one of: %s",
			name, strings.Join(servers, ", ")))
	}
}

func droppableSlots(worker *client.Client, ctx context.Context) (names []string, err error) { //nolint:revive // It has a method's form.
	listed, err := worker.Slots(ctx)
	for _, slot := range listed.Slots {
		if slot.Loss != "" {
			names = append(names, slot.Name)
		}
	}
	return slices.Compact(names), err
}
