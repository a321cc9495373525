package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rowtide/rowtide/test/servers"
)

// An invocation is a command of Rowtide's that runs to its end.
type invocation struct {
	arguments []string
	// output is a file to which standard output is added.
	output string
	// status is the exit status that it must have.
	status int
}

func (i invocation) time(ctx context.Context, w *stopwatch) (_ figures, err error) {
	output, err := os.OpenFile(i.output, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	command, err := servers.CommandOptions{Output: output}.Start(ctx, i.arguments...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, command.Close()) }()

	w.follow(workerCPU, command)
	w.weighed = command
	for ctx.Err() == nil {
		w.lap() // A process's usage cannot be read once it has exited.
		waitCtx, cancel := context.WithTimeout(ctx, 2*sampleInterval)
		status, err := command.Wait(waitCtx)
		cancel()
		if err == nil && status != i.status {
			return nil, fmt.Errorf("rowtide %s exited with status %d: %s", i.arguments[0], status, command.Log())
		}
		if err == nil {
			return w.lap(), nil
		}
	}
	return nil, fmt.Errorf("rowtide %s has run for %v: %w: %s", i.arguments[0], time.Since(w.began), ctx.Err(), command.Log())
}

// A lineCount counts the lines that are written to it.
type lineCount int

func (c *lineCount) Write(text []byte) (int, error) {
	*c += lineCount(bytes.Count(text, []byte{'\n'}))
	return len(text), nil
}

// auditLines requires a file to have a line for each event. A line has no key by which to tell more.
func auditLines(path string, events int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var lines lineCount
	if _, err := io.Copy(&lines, file); err != nil || int(lines) == events {
		return err
	}
	return fmt.Errorf("%d lines were printed for %d events", lines, events)
}
