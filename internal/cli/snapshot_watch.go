package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/source"
)

const watchInterval = 200 * time.Millisecond

// snapshotWatch shows the copies of a worker's connector.
type snapshotWatch struct {
	wait   bool
	output outputFlags
}

func (w *snapshotWatch) declare(command *cobra.Command) {
	command.Flags().BoolVar(&w.wait, "wait", false, "return once the copying has ended, with status 1 if a requested table was not copied")
	w.output.declare(command)
}

// show prints the progress that follows a request, or that there is if the receipt is zero.
func (w *snapshotWatch) show(command *cobra.Command, worker *client.Client, name string, receipt rest.Receipt) error {
	status, err := w.follow(command.Context(), worker, name, newScreen(command.ErrOrStderr()))
	if err != nil {
		return err
	}
	err = present(command, w.output, snapshotReport{name, receipt.ID, status}, snapshotReport.String)
	for _, table := range status.Ended {
		if receipt.ID != "" && table.ID == receipt.ID && table.Outcome != backfill.Succeeded && table.Outcome != backfill.Empty {
			err = errors.Join(err, fmt.Errorf("table %s was not copied (%s)", table.Table, outcomeOf(table)))
		}
	}
	return err
}

func (w *snapshotWatch) follow(ctx context.Context, worker *client.Client, name string, screen *screen) (rest.SnapshotStatus, error) {
	defer screen.show("")
	var current copying
	for {
		status, err := worker.SnapshotStatus(ctx, name)
		if err != nil || !w.wait || status.State != rest.Copying && len(status.Tables) == 0 {
			return status, err
		}
		if current.update(progressOf(status), time.Now()); screen.isTerminal() {
			screen.show(current.bar())
		}
		if err := source.Sleep(ctx, watchInterval); err != nil {
			return status, err
		}
	}
}

// progressOf is that of the table which is being read.
func progressOf(status rest.SnapshotStatus) source.Progress {
	if status.Copy != nil {
		return source.Progress(*status.Copy)
	}
	if len(status.Tables) == 0 {
		return source.Progress{}
	}
	return tableProgress(status.Tables[0].Table, status.Tables[0].Rows, status.Tables[0].Estimate)
}

func tableProgress(table string, rows, estimate int64) source.Progress {
	progress := source.Progress{Table: table, Rows: rows}
	if estimate > 0 {
		progress.Fraction = float64(rows) / float64(estimate)
	}
	return progress
}

type snapshotReport struct {
	name string
	ID   string `json:"id,omitempty"`
	rest.SnapshotStatus
}

func (r snapshotReport) String() string {
	headline := r.name + ": " + strings.ToLower(string(r.State))
	if r.Copy != nil {
		headline += fmt.Sprintf(" %s, %s rows, %d%%", human.Line(r.Copy.Table), human.Count(r.Copy.Rows), int(100*r.Copy.Fraction))
	}
	if r.RemainingMillis > 0 && r.State == rest.Backfilling {
		headline += ", about " + human.Millis(max(r.RemainingMillis, 1000)) + " left"
	}
	if len(r.Ended)+len(r.Tables) == 0 {
		return headline + "\n"
	}
	page := human.NewTable("TABLE", ">ROWS", ">ESTIMATE", "STATE")
	for _, table := range slices.Concat(r.Ended, r.Tables) {
		estimate := ""
		if table.Estimate > 0 {
			estimate = human.Count(table.Estimate)
		}
		page.Add(table.Table, human.Count(table.Rows), estimate, outcomeOf(table))
	}
	return headline + "\n" + page.String()
}

func outcomeOf(table rest.TableStatus) string {
	switch {
	case table.Outcome == "":
		return "owed"
	case table.Reason == "":
		return string(table.Outcome)
	default:
		return string(table.Outcome) + ": " + table.Reason
	}
}
