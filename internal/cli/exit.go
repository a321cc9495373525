package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/fault"
)

// The exit statuses of a command that did not do all that it was asked to.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitUndecided   = 2
	exitHistoryLost = 3
	exitInUse       = 4
	exitUnhealthy   = 5
	exitNotFound    = 6
	exitWorkerDown  = 7
	exitInterrupted = 130
)

var errInterrupted error = exitError{exitInterrupted, errors.New("interrupted before it had finished")}

// exitError gives an error an exit status of its own.
type exitError struct {
	status int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usageError is for a command line that could not be understood.
func usageError(format string, arguments ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, arguments...)}
}

func misused(command *cobra.Command, err error) error {
	return usageError("%w; see `%s --help`", err, command.CommandPath())
}

func exitStatus(err error) int {
	chosen, hasOwn := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return 0
	case hasOwn:
		return chosen.status
	case fault.ClassOf(err) == fault.HistoryLost:
		return exitHistoryLost
	case fault.ClassOf(err) == fault.Fenced:
		return exitInUse
	default:
		return exitFailure
	}
}
