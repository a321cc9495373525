package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/source"
)

// eraseScreen returns the cursor to the top of an empty screen.
const eraseScreen = "\x1b[H\x1b[J"

// statusReport is a look at some pipelines. Only those that were asked for by name have tables.
type statusReport struct {
	Now       time.Time        `json:"now"`
	Pipelines []pipelineStatus `json:"pipelines"`
}

type pipelineStatus struct {
	rest.Pipeline
	Tables []rest.TableCounts `json:"tables,omitzero"`
}

type statusFlags struct {
	output   outputFlags
	watch    bool
	interval time.Duration
}

func statusCommand() *cobra.Command {
	var flags statusFlags
	command := &cobra.Command{
		Use:        "status [NAME...]",
		SuggestFor: []string{"health", "top", "lag"},
		Short:      "Show whether changes are flowing, how late they are, and what to do",
		Long: "Status shows each connector's health, rate, lag and retained log, and each problem with its remedy. With one NAME,\n" +
			"it also counts the changes to each table.\n\n" +
			"Exit status: 0 all is well, 5 a connector is failed, stalled, retrying or unassigned, 6 no such connector,\n" +
			"7 the worker is down or starting. A paused or stopped connector is well.",
		Example: "  rowtide status\n" +
			"  rowtide status orders --watch\n" +
			"  rowtide status --json | jq '.pipelines[] | {name, health, lag_ms}'",
		Args:              takes(0, anyNumber, "connectors' names, or none for all"),
		ValidArgsFunction: completing(anyNumber, (*client.Client).ConnectorNames),
	}
	flags.output.declare(command)
	command.Flags().BoolVarP(&flags.watch, "watch", "w", false, "look again until Ctrl-C, also while the worker is down")
	command.Flags().DurationVar(&flags.interval, "interval", 2*time.Second, "the time between two looks of --watch")
	onWorker(command, flags.run)
	return command
}

func (f *statusFlags) run(command *cobra.Command, worker *client.Client, names []string) error {
	if f.interval <= 0 || command.Flag("interval").Changed && !f.watch {
		return misused(command, errors.New("--interval takes a positive time, and goes with --watch"))
	}
	describe := statusReport.overview
	if len(names) == 1 {
		describe = statusReport.detail
	}
	if f.watch {
		return f.follow(command, worker, names, describe)
	}
	report, err := lookAt(command.Context(), worker, names)
	if err != nil {
		return err
	}
	if err := present(command, f.output, report, describe); err != nil {
		return err
	}
	return report.verdict()
}

// follow replaces each look by the next on a terminal, and otherwise prints one after the other.
func (f *statusFlags) follow(command *cobra.Command, worker *client.Client, names []string, describe func(statusReport) string) error {
	ctx := command.Context()
	redraws := !f.output.asJSON && terminalWidth(command.OutOrStdout()) > 0
	for {
		report, err := lookAt(ctx, worker, names)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil && !isDown(err) {
			return err
		}
		clock := time.Now().Format(time.TimeOnly)
		if redraws {
			_, _ = io.WriteString(command.OutOrStdout(), eraseScreen) // The next write reports any failure.
		}
		headed := func(report statusReport) string {
			return fmt.Sprintf("%s  %s\n\n%s\n", clock, worker, describe(report))
		}
		if err != nil {
			fmt.Fprintf(human.Writer(command.ErrOrStderr()), "%s  %v; trying again\n", clock, err)
		} else if err := present(command, f.output, report, headed); err != nil {
			return err
		}
		if source.Sleep(ctx, f.interval) != nil {
			return nil
		}
	}
}

func lookAt(ctx context.Context, worker *client.Client, names []string) (statusReport, error) {
	report := statusReport{Pipelines: []pipelineStatus{}}
	if len(names) == 0 {
		overview, err := worker.Pipelines(ctx)
		report.Now = overview.Now
		for _, pipeline := range overview.Pipelines {
			report.Pipelines = append(report.Pipelines, pipelineStatus{Pipeline: pipeline})
		}
		return report, err
	}
	details, err := namedPipelines(ctx, worker, names)
	for _, detail := range details {
		report.Now, report.Pipelines = detail.Now, append(report.Pipelines, pipelineStatus{detail.Pipeline, detail.Tables})
	}
	return report, err
}

// namedPipelines returns each once, however often it is named.
func namedPipelines(ctx context.Context, worker *client.Client, names []string) ([]rest.PipelineDetail, error) {
	var details []rest.PipelineDetail
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		detail, err := worker.Pipeline(ctx, name)
		if client.RefusedWith(err, http.StatusNotFound) {
			return nil, exitError{exitNotFound, fmt.Errorf("%s has no connector %s; `rowtide connectors` lists them", worker, name)}
		}
		if err != nil {
			return nil, err
		}
		details = append(details, detail)
	}
	return details, nil
}

func (r statusReport) verdict() error {
	var unwell []string
	for _, pipeline := range r.Pipelines {
		if pipeline.Health.Unwell() {
			unwell = append(unwell, pipeline.Name)
		}
	}
	switch len(unwell) {
	case 0:
		return nil
	case 1:
		return exitError{exitUnhealthy, fmt.Errorf("connector %s has a problem", unwell[0])}
	default:
		return exitError{exitUnhealthy, fmt.Errorf("%d connectors have problems", len(unwell))}
	}
}
