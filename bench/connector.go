package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowtide/rowtide/test/servers"
)

// A connector is a config on a contestant's worker.
type connector struct {
	worker *servers.Worker
	// alone is set if the worker has run no other cell, so that its peak memory counts.
	alone      bool
	name       string
	config     servers.Properties
	registered bool
}

// newConnector returns one that has no config yet.
func (r *race) newConnector(ctx context.Context, contestant string) (*connector, error) {
	worker, err := r.worker(ctx, contestant)
	return &connector{worker: worker, alone: !r.workerKind(contestant).shared, name: r.arena.newName()}, err
}

// start registers the connector, or resumes it.
func (c *connector) start(ctx context.Context) error {
	if c.registered {
		return c.worker.Control(ctx, c.name, "resume")
	}
	c.registered = true
	return c.worker.Register(ctx, c.name, c.config)
}

func (c *connector) stop(ctx context.Context) error {
	if err := c.worker.Control(ctx, c.name, "stop"); err != nil {
		return err
	}
	_, err := c.worker.AwaitState(ctx, c.name, servers.Stopped)
	return err
}

func (c *connector) close(ctx context.Context) error { return c.worker.Remove(ctx, c.name) }

// watchedBy has a stopwatch follow the connector's worker.
func (c *connector) watchedBy(w *stopwatch) *stopwatch {
	w.follow(workerCPU, c.worker)
	if c.alone {
		w.weighed = c.worker
	}
	return w
}

// failure returns an error if the connector is beyond waiting for.
func (c *connector) failure(ctx context.Context) error {
	if !c.worker.Running() {
		return errors.New("the worker has exited")
	}
	if status, err := c.worker.Status(ctx, c.name); err == nil && status.State == servers.Failed {
		return fmt.Errorf("the connector failed: %s", status.Trace)
	}
	return nil
}
