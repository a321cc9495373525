package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
)

type snapshotFlags struct {
	rest.SnapshotRequest
	pause, resume, cancel bool
}

func snapshotCommand() *cobra.Command {
	var flags snapshotFlags
	var watch snapshotWatch
	command := &cobra.Command{
		Use:   "snapshot NAME [TABLE...]",
		Short: "Copy tables of a running connector again, or show how far that has got",
		Long: "Snapshot asks a connector of `rowtide serve` to copy tables while its changes go on. Each TABLE is a name such as\n" +
			"public.orders, or a regular expression. With none, it shows the progress. A request outlasts restarts.\n\n" +
			"For a pipeline in the foreground, use `rowtide run --snapshot`.",
		Example: "  rowtide snapshot shop public.orders --where \"created_at > '2026-01-01'\" --rate 5000 --wait\n" +
			"  rowtide snapshot shop\n" +
			"  rowtide snapshot shop --cancel public.orders",
		ValidArgsFunction: completing(1, (*client.Client).ConnectorNames),
		Args: func(command *cobra.Command, arguments []string) error {
			if err := flags.check(arguments, watch.wait); err != nil {
				return misused(command, err)
			}
			return nil
		},
	}
	set := command.Flags()
	set.StringVar(&flags.Where, "where", "", "copy only the rows that meet this `condition`, in the database's own language")
	set.IntVar(&flags.Rate, "rate", 0, "read at most this many `rows` a second")
	set.BoolVar(&flags.Blocking, "blocking", false, "copy at one cut while changes wait, which also suits a table with no key")
	set.BoolVar(&flags.pause, "pause", false, "hold the backfill; changes go on")
	set.BoolVar(&flags.resume, "resume", false, "go on with a backfill that is paused")
	set.BoolVar(&flags.cancel, "cancel", false, "give up the rest of the tables named, or of all")
	watch.declare(command)
	onWorker(command, func(command *cobra.Command, worker *client.Client, arguments []string) error {
		flags.Tables = arguments[1:]
		receipt, err := flags.send(command.Context(), worker, arguments[0])
		if err != nil {
			return err
		}
		return watch.show(command, worker, arguments[0], receipt)
	})
	return command
}

func (f *snapshotFlags) check(arguments []string, waits bool) error {
	hasTables, steers := len(arguments) > 1, f.pause || f.resume || f.cancel
	switch {
	case len(arguments) == 0 || arguments[0] == "":
		return errors.New("give a connector's name")
	case f.pause && f.resume || f.cancel && (f.pause || f.resume):
		return errors.New("give only one of --pause, --resume and --cancel")
	case f.pause && waits:
		return errors.New("a paused backfill never ends, so leave --wait out")
	case hasTables && (f.pause || f.resume):
		return errors.New("--pause and --resume apply to all tables, so name none")
	case (f.Where != "" || f.Rate != 0 || f.Blocking) && (steers || !hasTables):
		return errors.New("--where, --rate and --blocking belong to a request, so give them with tables to copy")
	case f.Blocking && (f.Where != "" || f.Rate != 0):
		return errors.New("--blocking copies whole tables at full speed, so it takes neither --where nor --rate")
	case f.Rate < 0:
		return errors.New("--rate cannot be negative")
	default:
		return nil
	}
}

func (f *snapshotFlags) send(ctx context.Context, worker *client.Client, name string) (rest.Receipt, error) {
	switch {
	case f.pause:
		return worker.PauseSnapshot(ctx, name)
	case f.resume:
		return worker.ResumeSnapshot(ctx, name)
	case f.cancel:
		return worker.CancelSnapshot(ctx, name, f.Tables)
	case len(f.Tables) > 0:
		return worker.Snapshot(ctx, name, f.SnapshotRequest)
	default:
		return rest.Receipt{}, nil
	}
}
