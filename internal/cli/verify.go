package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/verify"
)

var (
	errDifferent = errors.New("the copy differs from its source")
	errUndecided = errors.New("could not tell whether the copy equals its source")
)

func verifyCommand() *cobra.Command {
	var flags pairFlags
	diagnostics := diagnostics{level: string(logging.Warn)}
	var options verify.Options
	var output outputFlags
	command := &cobra.Command{
		Use:   "verify SOURCE [SINK]",
		Short: "Compare every value of a copy with its source, and mend it if asked",
		Long: "Verify compares a SQL or ClickHouse copy with its source while both are written to, and names each table, key and\n" +
			"column that differs. Give it the arguments that `rowtide run` has. The pipeline need not be running, and without\n" +
			"--repair nothing is changed.\n\n" + endsHelp + "\n\nExit status: 0 equal or mended, 1 different, 2 could not tell.",
		Example: "  rowtide verify postgres://app@localhost/shop postgres://app@localhost/replica\n" +
			"  rowtide verify postgres://app@localhost/shop sqlite:shop.db --table public.orders --repair\n" +
			"  rowtide verify orders.json orders-replica.json --json",
		RunE: func(command *cobra.Command, ends []string) error {
			if options.Patience <= 0 {
				return misused(command, errors.New("--wait must be more than zero"))
			}
			loggers, err := diagnostics.start(command.Context(), command.ErrOrStderr())
			if err != nil {
				return undecided(err)
			}
			parsed, problems := flags.parse(command, ends)
			if parsed == nil {
				return undecided(refusal(problems.Problems))
			}
			report, err := parsed.Verify(command.Context(), loggers.Named(connect.LoggerName), options)
			if command.Context().Err() != nil {
				return errInterrupted
			}
			if err == nil {
				err = present(command, output, report, describeVerification)
			}
			switch {
			case err != nil:
				return undecided(err)
			case report.Verdict == verify.Different:
				return errDifferent
			case report.Verdict == verify.Unknown:
				return exitError{exitUndecided, errUndecided}
			default:
				return nil
			}
		},
	}
	flags.declare(command)
	diagnostics.declare(command)
	own := command.Flags()
	own.StringArrayVar(&options.Tables, "table", nil, "compare only this `table`; may be repeated")
	own.BoolVar(&options.Repair, "repair", false, "write the source's rows over those that differ, and delete those that it lacks")
	own.DurationVar(&options.Patience, "wait", verify.DefaultPatience, "how long to wait for a copy that is behind and does not advance")
	output.declare(command)
	return command
}

func undecided(cause error) error {
	return exitError{exitUndecided, fmt.Errorf("%w: %w", errUndecided, cause)}
}

func describeVerification(report verify.Report) string {
	if report.Verdict == verify.Equal {
		return report.String() + "The copy equals its source.\n"
	}
	return report.String()
}
