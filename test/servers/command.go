package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

// A Command is a run of the rowtide binary, such as `rowtide run`. Its log holds
// both of its output streams.
type Command struct {
	process
	options   CommandOptions
	arguments []string
	latest    *exec.Cmd
	earlier   int // The size of the log before the latest run.
}

// CommandOptions say how to run a command. The zero value runs the usual binary.
type CommandOptions struct {
	Binary string
	// Environment holds further variables, as NAME=value.
	Environment []string
	// Output, if set, gets standard output instead of the log.
	Output io.Writer
}

// StartCommand starts rowtide with some arguments and a state folder of its own.
func StartCommand(ctx context.Context, arguments ...string) (*Command, error) {
	return CommandOptions{}.Start(ctx, arguments...)
}

// Start is [StartCommand] with these options.
func (o CommandOptions) Start(ctx context.Context, arguments ...string) (*Command, error) {
	scratch, err := newScratch(ctx)
	if err != nil {
		return nil, err
	}
	c := &Command{options: o, arguments: arguments, process: process{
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
	if c.latest != nil {
		c.earlier = len(c.Log())
	}
	c.latest = c.command(context.WithoutCancel(ctx), cmp.Or(c.options.Binary, binary), c.arguments...)
	c.latest.Env = slices.Concat(os.Environ(), []string{"XDG_STATE_HOME=" + c.Folder()}, c.options.Environment)
	c.latest.Stdout = c.options.Output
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

// The exit statuses of the binary.
const (
	ExitSucceeded   = 0
	ExitFailed      = 1
	ExitHistoryLost = 3
	ExitFenced      = 4
	ExitNotFound    = 6
)

// WantExit waits for the latest run to end with a status, and returns what that run printed.
func (c *Command) WantExit(t testing.TB, want int) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	status, err := c.Wait(ctx)
	Must(t, err)
	if status != want {
		t.Fatalf("rowtide exited with status %d, want %d", status, want)
	}
	return c.Output()
}

// Output returns what the latest run has printed.
func (c *Command) Output() string { return c.Log()[c.earlier:] }
