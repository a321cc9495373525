package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// A Command is a run of the rowtide binary, such as `rowtide run`. Its log holds
// both of its output streams.
type Command struct {
	process
	arguments []string
	latest    *exec.Cmd
}

// StartCommand starts rowtide with some arguments and a state folder of its own.
func StartCommand(ctx context.Context, arguments ...string) (*Command, error) {
	scratch, err := newScratch(ctx)
	if err != nil {
		return nil, err
	}
	c := &Command{arguments: arguments, process: process{
		name: "rowtide " + arguments[0], scratch: scratch, stopSignal: syscall.SIGINT, crashSignal: syscall.SIGKILL,
	}}
	if err := c.Start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// NewCommand starts a command that lasts until the end of the test at most.
func NewCommand(t testing.TB, arguments ...string) *Command {
	t.Helper()
	command, err := StartCommand(t.Context(), arguments...)
	Must(t, err)
	closeAfter(t, &command.process, command.Close)
	return command
}

// Start runs a command that has ended again. It does not wait for anything.
func (c *Command) Start(ctx context.Context) error {
	binary, err := Binary(ctx)
	if err != nil {
		return err
	}
	c.latest = c.command(context.WithoutCancel(ctx), binary, c.arguments...)
	c.latest.Env = append(os.Environ(), "XDG_STATE_HOME="+c.Folder())
	return c.launch(c.latest)
}

// Wait returns the exit status of the latest run, once that has ended.
func (c *Command) Wait(ctx context.Context) (int, error) {
	_, exited := c.current()
	select {
	case <-exited:
		return c.latest.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%s is still running: %w", c.name, ctx.Err())
	}
}
