package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/source"
)

// copyFlags asks a pipeline in the foreground for a copy as it starts.
type copyFlags struct {
	resync bool
	tables []string
}

func (f *copyFlags) declare(command *cobra.Command) {
	command.Flags().BoolVar(&f.resync, "resync", false, "give up the changes not yet delivered, and replace the sink's rows by a new copy")
	command.Flags().StringArrayVar(&f.tables, "snapshot", nil, "copy this `table` again while changes go on; may be repeated")
}

func (f *copyFlags) check(command *cobra.Command) error {
	if f.resync && len(f.tables) > 0 {
		return misused(command, errors.New("--resync copies every table, so leave --snapshot out"))
	}
	return nil
}

// copyRequest is one that a task was given. The zero copyRequest is none.
type copyRequest struct {
	id      string
	control *backfill.Control
	ticket  *backfill.Ticket
}

// submit precedes the task's Run.
func (f *copyFlags) submit(task *connector.Task) (copyRequest, error) {
	command := backfill.Command{Action: backfill.Snapshot, ID: uuid.NewString(), Tables: f.tables}
	if f.resync {
		command.Action = backfill.Resync
	} else if len(f.tables) == 0 {
		return copyRequest{}, nil
	}
	if task.Backfill() == nil {
		return copyRequest{}, usageError("--resync and --snapshot need a database as the source, and this one is Kafka")
	}
	return copyRequest{command.ID, task.Backfill(), task.Backfill().Submit(command)}, nil
}

// shortfall follows the task's Run, and says what of the request was not done.
func (r copyRequest) shortfall(ctx context.Context) error {
	if r.ticket == nil {
		return nil
	}
	if err := r.ticket.Wait(ctx); err != nil {
		return err
	}
	for _, table := range r.control.Status().Ended {
		if table.ID == r.id && table.Reason != "" {
			return fmt.Errorf("table %s was not copied: %s", table.Table, table.Reason)
		}
	}
	return nil
}

// progressOfTask is that of a consistent copy, or else of the table that is being backfilled.
func progressOfTask(task *connector.Task) source.Progress {
	if progress := task.Progress(); progress.Table != "" || task.Backfill() == nil {
		return progress
	}
	status := task.Backfill().Status()
	if len(status.Tables) == 0 {
		return source.Progress{}
	}
	return tableProgress(status.Tables[0].Table, status.Tables[0].Rows, status.Tables[0].Estimate)
}
