package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowtide/rowtide/test/servers"
)

// A trial is one run of a scenario, with a database, a topic and a connector of its own.
type trial struct {
	arena      *arena
	contestant contestant
	worker     *servers.Worker
	database   *servers.Database
	name       string
	topic      string
	config     servers.Properties
	// expected is all that the topic must come to hold.
	expected []span
	// replicas are dropped with the trial.
	replicas []*servers.Database
}

func (a *arena) newTrial(ctx context.Context, worker *servers.Worker, contestant contestant) (*trial, error) {
	database, err := a.newDatabase(ctx, createTable)
	if err != nil {
		return nil, err
	}
	t := &trial{
		arena:      a,
		contestant: contestant,
		worker:     worker,
		database:   database,
		name:       database.Name,
		topic:      database.Name + ".public.orders",
		config:     database.Connector().With(a.config).With(contestant.connector),
	}
	if _, err := a.admin.CreateTopic(ctx, 1, 1, nil, t.topic); err != nil {
		return nil, err
	}
	return t, servers.Poll(ctx, servers.Patience, func(ctx context.Context) error {
		_, err := t.stableOffset(ctx)
		return err
	})
}

// write changes the table, so many rows a transaction, and expects the events.
func (t *trial) write(ctx context.Context, perTransaction int, spans ...span) error {
	t.expected = append(t.expected, spans...)
	return write(ctx, t.database, perTransaction, spans...)
}

func (t *trial) register(ctx context.Context) error { return t.worker.Register(ctx, t.name, t.config) }

func (t *trial) resume(ctx context.Context) error { return t.worker.Control(ctx, t.name, "resume") }

// firstFreeID is the lowest id that startStreaming leaves unused.
const firstFreeID = 3

// startStreaming registers the connector, and sees one row through its snapshot
// and then one through its stream.
func (t *trial) startStreaming(ctx context.Context) error {
	if err := t.write(ctx, 1, span{read, 1, 1}); err != nil {
		return err
	}
	if err := t.register(ctx); err != nil {
		return err
	}
	if err := t.awaitStreaming(ctx, true); err != nil {
		return err
	}
	if err := t.write(ctx, 1, span{created, 2, 1}); err != nil {
		return err
	}
	return t.audit(ctx, func(event) {})
}

// stop stops the connector and waits until it has let go of its slot.
func (t *trial) stop(ctx context.Context) error {
	if err := t.worker.Control(ctx, t.name, "stop"); err != nil {
		return err
	}
	if _, err := t.worker.AwaitState(ctx, t.name, servers.Stopped); err != nil {
		return err
	}
	return t.awaitStreaming(ctx, false)
}

func (t *trial) awaitStreaming(ctx context.Context, want bool) error {
	return servers.Poll(ctx, servers.Patience, func(ctx context.Context) error {
		streaming, err := t.database.Streaming(ctx)
		if err != nil || streaming == want {
			return err
		}
		if err := t.failure(ctx); err != nil {
			return servers.Final(err)
		}
		return fmt.Errorf("streaming is %t, not %t", streaming, want)
	})
}

// failure returns an error if the connector is beyond waiting for.
func (t *trial) failure(ctx context.Context) error {
	if !t.worker.Running() {
		return errors.New("the worker has exited")
	}
	if status, err := t.worker.Status(ctx, t.name); err == nil && status.State == servers.Failed {
		return fmt.Errorf("the connector failed: %s", status.Trace)
	}
	return nil
}

// remove frees all that the trial holds, so that the next finds the servers as it did.
func (t *trial) remove(ctx context.Context) error {
	if err := t.worker.Remove(ctx, t.name); err != nil {
		return err
	}
	if _, err := t.arena.admin.DeleteTopic(ctx, t.topic); err != nil {
		return err
	}
	return t.arena.drop(ctx, append(t.replicas, t.database)...)
}
