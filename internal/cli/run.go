package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/sink/stdout"
	"github.com/rowtide/rowtide/internal/source"
)

// closePatience is how long a stop waits for the source to drop a slot that is not meant to outlast it.
const closePatience = 20 * time.Second

func runCommand() *cobra.Command {
	var flags pairFlags
	var copies copyFlags
	var diagnostics diagnostics
	var metricsAddress string
	command := &cobra.Command{
		Use:   "run SOURCE [SINK]",
		Short: "Run one pipeline in the foreground, with no Kafka between its ends",
		Long: "Run copies a source, then delivers each of its changes. With no SINK, it prints one Debezium event a line.\n" +
			"The same command resumes where it stopped. Until `rowtide remove`, the source holds its log for that.\n\n" +
			endsHelp + "\n\nExit status: 0 stopped or caught up, 1 failed, 2 misused, 3 the source has lost changes,\n" +
			"4 another process has the pipeline, 130 interrupted before it had caught up.",
		Example: "  rowtide run postgres://app@localhost/shop postgres://app@localhost/replica\n" +
			"  rowtide run postgres://app@localhost/shop sqlite:shop.db --until-caught-up\n" +
			"  rowtide run 'postgres://app@localhost/shop?table.include.list=public.orders' | jq .after\n" +
			"  rowtide run kafka://localhost:9092/shop.public.orders mysql://app@localhost/replica\n" +
			"  rowtide run orders.json orders-replica.json",
		RunE: func(command *cobra.Command, ends []string) error {
			if err := copies.check(command); err != nil {
				return err
			}
			signal.Ignore(syscall.SIGPIPE)
			screen := newScreen(command.ErrOrStderr())
			loggers, err := diagnostics.start(command.Context(), screen)
			if err != nil {
				return err
			}
			log := loggers.Named(connect.LoggerName)
			parsed, report := flags.parse(command, ends)
			for _, warning := range report.Warnings {
				log.Warn(warning)
			}
			if parsed == nil {
				return refusal(report.Problems)
			}
			return foreground{
				parsed, command.OutOrStdout(), screen, log, flags.removal(command, ends), copies, metricsAddress,
			}.run(command.Context())
		},
	}
	flags.declare(command)
	copies.declare(command)
	diagnostics.declare(command)
	command.Flags().StringVar(&metricsAddress, "metrics-address", "", "serve Prometheus's /metrics at this `host:port`, with no login")
	return command
}

// foreground is a pipeline that somebody may be watching.
type foreground struct {
	*connector.Connector
	output  io.Writer
	screen  *screen
	log     *slog.Logger
	removal string
	copies  copyFlags
	// metricsAddress is empty for none.
	metricsAddress string
}

func (f foreground) run(ctx context.Context) error {
	// An established pipeline waits out an outage, and its ends check themselves as they start.
	if !f.Established(ctx) {
		problems := f.Check(ctx).Problems
		if ctx.Err() != nil {
			return errInterrupted
		}
		if len(problems) > 0 {
			return refusal(problems)
		}
	}
	from, to := f.Route()
	f.log.Info("starting", "pipeline", f.Name, "source", from, "sink", to)

	task := f.Task(connector.Observer{Log: f.log, Health: f.healthReporter()})
	if err := f.serveMetrics(ctx, task); err != nil {
		return err
	}
	request, err := f.copies.submit(task)
	if err != nil {
		return err
	}
	err = f.deliver(ctx, task)
	switch {
	case errors.Is(err, stdout.ErrClosed):
		f.log.Info("stopped", "cause", err)
	case fault.ClassOf(err) == fault.Fenced:
		return err
	case err != nil:
		f.mentionSlot("If slot %s exists, the source holds its log until you run this again or remove it:")
		return err
	case ctx.Err() != nil:
		f.log.Info("stopped")
	default:
		f.log.Info("caught up")
	}
	f.mentionSlot("Slot %s makes the source hold its log, so that the same command can resume. If it never will, run:")

	closeCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closePatience)
	defer cancel()
	if err := task.Close(closeCtx); err != nil {
		return err
	}
	if f.UntilCaughtUp && ctx.Err() != nil {
		return errInterrupted
	}
	if f.UntilCaughtUp {
		return request.shortfall(ctx)
	}
	return nil
}

// deliver runs the task beside whatever watches it.
func (f foreground) deliver(ctx context.Context, task *connector.Task) error {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	display := progressDisplay{log: f.log, screen: f.screen}
	if f.Prints() {
		watchers.Go(func() { awaitHangUp(ctx, f.output, func() { stop(stdout.ErrClosed) }) })
	}
	// Events on the terminal would tear a bar apart.
	display.asBar = f.screen.isTerminal() && (!f.Prints() || terminalWidth(f.output) == 0)
	watchers.Go(func() { display.follow(ctx, func() source.Progress { return progressOfTask(task) }) })

	err := task.Run(ctx)
	if cause := context.Cause(ctx); err == nil && errors.Is(cause, stdout.ErrClosed) {
		return cause
	}
	return err
}

// healthReporter says when changes begin to flow. The pipeline logs each outage itself.
func (f foreground) healthReporter() func(error) {
	next := "committing"
	return func(outage error) {
		if outage != nil {
			next = "recovered"
		} else {
			f.log.Info(next)
		}
	}
}

func (f foreground) mentionSlot(format string) {
	if slot := f.Slot(); slot != "" {
		fmt.Fprintf(human.Writer(f.screen), "%s\n  %s\n", fmt.Sprintf(format, slot), f.removal)
	}
}
