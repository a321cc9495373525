// Package rig sets up one connector as a user would, and watches it from outside.
//
// A rig is a fresh database, a worker of its own and a connector between that
// database and Kafka. It reaches the product only through the worker file, the
// REST API and the topics. Every method fails the test if it cannot do its job.
package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

// Options choose a rig's servers. What they leave out is shared or new.
type Options struct {
	Postgres *servers.Postgres
	Database *servers.Database
	Kafka    *servers.Kafka
	// Worker adds to the worker file, which asks for JSON without schemas.
	Worker servers.Properties
}

// A Rig is a connector with its surroundings.
type Rig struct {
	// Name is the connector's name and, by default, the name of its database,
	// its slot and its topic prefix.
	Name     string
	Database *servers.Database
	Kafka    *servers.Kafka
	Worker   *servers.Worker
	// Config is what Register sends.
	Config servers.Properties

	t *testing.T
}

// New starts a worker, and leaves it to the test to register the connector.
func New(t *testing.T, options Options) *Rig {
	t.Helper()
	if options.Database == nil {
		if options.Postgres == nil {
			options.Postgres = servers.SharedPostgres(t)
		}
		options.Database = options.Postgres.NewDatabase(t)
	}
	if options.Kafka == nil {
		options.Kafka = servers.SharedKafka(t)
	}
	schemaless := servers.Properties{"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}
	return &Rig{
		Name:     options.Database.Name,
		Database: options.Database,
		Kafka:    options.Kafka,
		Worker:   servers.NewWorker(t, options.Kafka, servers.WorkerOptions{Properties: schemaless.With(options.Worker)}),
		Config:   options.Database.Connector(),
		t:        t,
	}
}

// Exec runs a SQL script in the database, formatted as by fmt.Sprintf if there are arguments.
func (r *Rig) Exec(script string, arguments ...any) {
	r.t.Helper()
	r.Database.Exec(r.t, expand(script, arguments))
}

// expand leaves the percent signs of SQL that has no arguments alone.
func expand(sql string, arguments []any) string {
	if len(arguments) == 0 {
		return sql
	}
	return fmt.Sprintf(sql, arguments...)
}

// Register creates the connector from Config.
func (r *Rig) Register() {
	r.t.Helper()
	servers.Must(r.t, r.Worker.Register(r.t.Context(), r.Name, r.Config))
}

// Start creates the connector and waits until it streams.
func (r *Rig) Start() {
	r.t.Helper()
	r.Register()
	r.AwaitStreaming()
}

// Reconfigure replaces the connector's config with Config.
func (r *Rig) Reconfigure() {
	r.t.Helper()
	r.Expect(http.MethodPut, "/config", r.Config)
}

// Stop stops the connector and waits until it has let go of its slot.
func (r *Rig) Stop() {
	r.t.Helper()
	servers.Must(r.t, r.Worker.Control(r.t.Context(), r.Name, "stop"))
	r.AwaitState(servers.Stopped)
	r.AwaitSlotReleased()
}

// Resume resumes a stopped or paused connector, without waiting for it.
func (r *Rig) Resume() {
	r.t.Helper()
	servers.Must(r.t, r.Worker.Control(r.t.Context(), r.Name, "resume"))
}

// Expect makes a REST call that must succeed, to a path below the connector's own.
func (r *Rig) Expect(method, path string, body any) []byte {
	r.t.Helper()
	reply, err := r.Worker.Expect(r.t.Context(), method, "/connectors/"+r.Name+path, body)
	servers.Must(r.t, err)
	return reply.Body
}

// Refusal registers the connector, expects a 400 and returns its message.
func (r *Rig) Refusal() string {
	r.t.Helper()
	reply, err := r.Worker.Call(r.t.Context(), http.MethodPost, "/connectors", servers.Registration{Name: r.Name, Config: r.Config})
	servers.Must(r.t, err)
	if reply.Code != http.StatusBadRequest {
		r.t.Fatalf("registering gave %d, want 400: %s", reply.Code, reply.Body)
	}
	var refusal struct{ Message string }
	servers.Must(r.t, json.Unmarshal(reply.Body, &refusal))
	r.t.Logf("refused: %s", refusal.Message)
	return refusal.Message
}

// AwaitState waits for the task to reach a state, and returns its trace.
func (r *Rig) AwaitState(state servers.State) string {
	r.t.Helper()
	status, err := r.Worker.AwaitState(r.t.Context(), r.Name, state)
	servers.Must(r.t, err)
	if status.Trace != "" {
		r.t.Logf("%s: %s", state, status.Trace)
	}
	return status.Trace
}

// Await waits for check to succeed, but not for a connector that has failed.
func (r *Rig) Await(check func(context.Context) error) {
	r.t.Helper()
	servers.Eventually(r.t, func(ctx context.Context) error {
		err := check(ctx)
		if err == nil {
			return nil
		}
		status, statusErr := r.Worker.Status(ctx, r.Name)
		if statusErr == nil {
			err = fmt.Errorf("%w; the connector is %s %s", err, status.State, status.Trace)
		}
		if status.State == servers.Failed || !r.Worker.Running() {
			return servers.Final(errors.Join(err, statusErr))
		}
		return err
	})
}

// AwaitSQL waits until a query, formatted as for Exec, gives true.
func (r *Rig) AwaitSQL(query string, arguments ...any) {
	r.t.Helper()
	r.Await(r.holds(expand(query, arguments)))
}

// AwaitStreaming waits until the connector reads from its slot.
func (r *Rig) AwaitStreaming() {
	r.t.Helper()
	r.Await(func(ctx context.Context) error {
		streaming, err := r.Database.Streaming(ctx)
		if err == nil && !streaming {
			return errors.New("nothing is streaming from the database")
		}
		return err
	})
}

// AwaitSlotReleased waits until no slot of the database is in use.
func (r *Rig) AwaitSlotReleased() {
	r.t.Helper()
	servers.Eventually(r.t, r.holds("SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND active)"))
}

func (r *Rig) holds(query string) func(context.Context) error {
	return func(ctx context.Context) error {
		holds, err := servers.Query[bool](ctx, r.Database, query)
		if err == nil && !holds {
			return fmt.Errorf("still false: %s", query)
		}
		return err
	}
}
