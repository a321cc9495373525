package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/source"
)

func slotsCommand() *cobra.Command {
	command := slotListing(&cobra.Command{
		Use:   "slots [SOURCE [SINK]]",
		Short: "Show how much log each slot, binlog and oplog holds, and for how long",
		Long: "Slots lists the replication slots on the servers that a worker's connectors read, also those that nobody reads, and\n" +
			"each connector's place in a binlog or an oplog.\n\n" +
			"With a SOURCE, a URL or a connector's file, it asks that server and needs no worker. To measure a binlog or an oplog\n" +
			"from a pipeline's position, give all the arguments that `rowtide run` had.\n\n" +
			"It exits with 5 if a position is at risk or lost, and otherwise with 2 if one could not be measured.",
		Example: "  rowtide slots\n  rowtide slots --json\n  rowtide slots postgres://app@localhost/shop\n" +
			"  rowtide slots mysql://app@localhost/shop sqlite:shop.db",
	})
	list := slotListing(&cobra.Command{
		Use:     "list [SOURCE [SINK]]",
		Aliases: []string{"ls"},
		Short:   "The same as `rowtide slots`",
		Example: "  rowtide slots list --json",
	})
	command.AddCommand(list, dropSlotCommand())
	return command
}

func slotListing(command *cobra.Command) *cobra.Command {
	var output outputFlags
	var pair pairFlags
	output.declare(command)
	pair.declare(command)
	command.Args = takes(0, 2, "at most a source and a sink")
	onWorker(command, func(command *cobra.Command, worker *client.Client, ends []string) (err error) {
		var listed rest.Slots
		if len(ends) == 0 {
			listed, err = worker.Slots(command.Context())
		} else {
			listed.Slots, err = pair.sampleTwice(command, ends)
		}
		if err != nil {
			return err
		}
		if err := present(command, output, listed, describeSlots); err != nil {
			return err
		}
		return slotsOutcome(listed.Slots)
	})
	return command
}

// reader returns the pipeline of some ends as a reader of its source's log.
func (f *pairFlags) reader(command *cobra.Command, ends []string) (retention.Reader, error) {
	if command.Flag("url").Changed {
		return retention.Reader{}, misused(command, errors.New("give a source or --url, not both"))
	}
	parsed, report := f.parse(command, ends)
	if parsed == nil {
		return retention.Reader{}, refusal(report.Problems)
	}
	reader, readsLog := parsed.Reader()
	if !readsLog {
		return reader, misused(command, errors.New("the source holds no slot, binlog or oplog; give one that streams from PostgreSQL, "+
			"MySQL, MariaDB or MongoDB"))
	}
	reader.Foreground = true
	return reader, nil
}

// sampleTwice waits between the samples, to tell the growth.
func (f *pairFlags) sampleTwice(command *cobra.Command, ends []string) ([]retention.Slot, error) {
	reader, err := f.reader(command, ends)
	if err != nil {
		return nil, err
	}
	ctx := command.Context()
	sampler, readers := retention.NewSampler(slog.New(slog.DiscardHandler)), []retention.Reader{reader}
	sampler.Sample(ctx, readers)
	for _, slot := range sampler.Last() {
		if slot.RetainedBytes != nil && source.Sleep(ctx, retention.LeastSpan) == nil {
			sampler.Sample(ctx, readers)
			break
		}
	}
	return sampler.Last(), ctx.Err()
}

func slotsOutcome(slots []retention.Slot) (err error) {
	for _, slot := range slots {
		if slot.Status == retention.AtRisk || slot.Status == retention.Lost {
			return exitError{exitUnhealthy, errors.New("a position is at risk, or lost")}
		}
		if slot.Status == retention.Unknown {
			err = exitError{exitUndecided, errors.New("not every position could be measured")}
		}
	}
	return err
}

func describeSlots(listed rest.Slots) string {
	if len(listed.Slots) == 0 {
		return "There are no slots, binlogs or oplogs to show.\n"
	}
	table := human.NewTable("SERVER", "KIND", "NAME", "CONNECTOR", "STATUS", ">RETAINED", ">GROWTH", ">LIMIT", ">TIME LEFT", ">WINDOW")
	perSecond := func(bytes int64) string { return human.Bytes(bytes) + "/s" }
	var advice strings.Builder
	for _, slot := range listed.Slots {
		table.Add(slot.Server, string(slot.Kind), slot.Name, slot.Connector, strings.ReplaceAll(string(slot.Status), "_", " "),
			ifKnown(slot.RetainedBytes, human.Bytes), ifKnown(slot.GrowthBytesPerSecond, perSecond), ifKnown(slot.LimitBytes, human.Bytes),
			ifKnown(slot.UntilLimitMs, human.Millis), ifKnown(slot.WindowMs, human.Millis))
		if slot.Advice != "" {
			fmt.Fprintf(&advice, "\n%s: %s\n", human.Line(slotTitle(slot)), human.Text(slot.Advice))
		}
	}
	return table.String() + advice.String()
}

func slotTitle(slot retention.Slot) string {
	switch {
	case slot.Kind == retention.KindSlot && slot.Name != "":
		return "Slot " + slot.Name
	case slot.Connector != "":
		return "Connector " + slot.Connector
	default:
		return "Server " + slot.Server
	}
}

func ifKnown(number *int64, spell func(int64) string) string {
	if number == nil {
		return ""
	}
	return spell(*number)
}
