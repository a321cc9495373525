// Package connecttest stands in for the servers behind a worker, so that its tests need none.
package connecttest

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/verify"
)

// Password is the one in Config.
const Password = "hunter2-hunter2"

// Config returns a valid config with a slot of its own.
func Config(name string) config.Values {
	return config.Values{
		"name": name, "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
		"database.hostname": "db.example", "database.password": Password, "slot.name": name,
	}
}

// World is a connect.Runtime in memory, and a cluster of one in a folder. Set its hooks before they are needed.
type World struct {
	// OnValidate, OnBuild and OnWrite, if set, decide the outcome of a validation, a build and a write to the store.
	OnValidate func(context.Context, config.Values) config.Report
	OnBuild    func() error
	OnWrite    func(context.Context) error
	// OnVerify, if set, makes connectors verifiable, and Interval is their schedule.
	OnVerify func(context.Context, verify.Options) (verify.Report, error)
	Interval time.Duration
	// OnReader, if set, gives connectors a log, and OnRemove decides the outcome of a removal from the source.
	OnReader func(config.Values) retention.Reader
	OnRemove func() error
	// StopsAtOnce spares StopTime to a test that runs in real time.
	StopsAtOnce bool

	mutex     sync.Mutex
	folder    string
	cluster   *cluster.Cluster
	runs      []*Run
	closed    []string
	positions []kafka.Entry
}

// NewWorld returns one in which everything succeeds.
func NewWorld() *World { return &World{} }

// Start starts a worker on what is stored, until the end of the test. Any earlier one must have been closed.
func (w *World) Start(t *testing.T) *connect.Worker {
	t.Helper()
	if w.cluster == nil {
		w.folder = t.TempDir()
		t.Cleanup(func() { w.cluster.Leave() })
	} else {
		w.cluster.Leave()
	}
	var err error
	if w.cluster, err = cluster.OpenLocal(t.Context(), w.folder, "worker:8083"); err != nil {
		t.Fatal(err)
	}
	worker := connect.Start(w, hooked{w.cluster, w}, "", logging.New(io.Discard, logging.Info))
	t.Cleanup(worker.Close)
	return worker
}

// Stored returns what the folder holds.
func (w *World) Stored() cluster.Stored { return w.cluster.State().Stored }

// Runs returns the pipelines that have been run, in order.
func (w *World) Runs() []*Run {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.runs)
}

// Closed returns the names of the connectors whose pipelines have been closed, in order.
func (w *World) Closed() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.closed)
}

func (w *World) update(change func()) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	change()
	return nil
}

// hooked lets OnWrite fail a cluster's writes.
type hooked struct {
	*cluster.Cluster
	world *World
}

func (h hooked) mayWrite(ctx context.Context) error {
	if h.world.OnWrite == nil {
		return nil
	}
	return h.world.OnWrite(ctx)
}

func (h hooked) Save(ctx context.Context, connectors ...cluster.Connector) error {
	if err := h.mayWrite(ctx); err != nil {
		return err
	}
	return h.Cluster.Save(ctx, connectors...)
}

func (h hooked) Delete(ctx context.Context, name string) (cluster.Connector, error) {
	if err := h.mayWrite(ctx); err != nil {
		return cluster.Connector{}, err
	}
	return h.Cluster.Delete(ctx, name)
}

func (h hooked) AddTopics(ctx context.Context, name string, topics []string) error {
	if err := h.mayWrite(ctx); err != nil {
		return err
	}
	return h.Cluster.AddTopics(ctx, name, topics)
}

// Validate implements connect.Runtime.
func (w *World) Validate(ctx context.Context, values config.Values) config.Report {
	if w.OnValidate == nil {
		return config.Report{}
	}
	return w.OnValidate(ctx, values)
}

// Build implements connect.Runtime.
func (w *World) Build(values config.Values, observer connector.Observer) (connect.Pipeline, error) {
	if w.OnBuild != nil {
		if err := w.OnBuild(); err != nil {
			return nil, err
		}
	}
	control := backfill.New(nil, backfill.Settings{}).Control()
	return &Run{Observer: observer, Config: values, Outcome: make(chan error), world: w, control: control}, nil
}

// Offsets implements connect.Runtime. All connectors share one list of positions.
func (w *World) Offsets(config.Values) (connector.Offsets, error) { return positions{w}, nil }

// Outline implements connect.Runtime.
func (*World) Outline(values config.Values) connector.Outline {
	return connector.Outline{
		Kind:   string(connector.TypeOf(values)),
		Source: connector.Endpoint{Kind: "postgres", Address: "postgres://" + values["database.hostname"]},
	}
}

// Reader implements connect.Runtime.
func (w *World) Reader(values config.Values) (retention.Reader, bool) {
	if w.OnReader == nil {
		return retention.Reader{}, false
	}
	return w.OnReader(values), true
}

// Schedule implements connect.Runtime.
func (w *World) Schedule(config.Values) connector.Schedule {
	return connector.Schedule{Interval: w.Interval}
}

// Verifier implements connect.Runtime.
func (w *World) Verifier(config.Values, func(string) (config.Values, error)) (connect.Verifier, error) {
	if w.OnVerify == nil {
		return nil, errors.New("it writes to Kafka")
	}
	return w, nil
}

// Verify implements connect.Verifier.
func (w *World) Verify(ctx context.Context, _ *slog.Logger, options verify.Options) (verify.Report, error) {
	return w.OnVerify(ctx, options)
}

type positions struct{ world *World }

func (p positions) List(context.Context) (entries []kafka.Entry, err error) {
	err = p.world.update(func() { entries = p.world.positions })
	return entries, err
}

func (p positions) Alter(_ context.Context, entries []kafka.Entry) error {
	return p.world.update(func() { p.world.positions = entries })
}

func (p positions) Reset(ctx context.Context) error { return p.Alter(ctx, nil) }

// Run is a pipeline that a test drives.
type Run struct {
	connector.Observer
	Config config.Values
	// Outcome takes what Run is to return.
	Outcome chan error
	// Notices is what Warnings returns.
	Notices []string

	world   *World
	control *backfill.Control
	ended   atomic.Bool
}

// StopTime is how long a pipeline takes to end once it has been told to.
const StopTime = time.Second

// Run implements connect.Pipeline.
func (r *Run) Run(ctx context.Context) error {
	defer r.ended.Store(true)
	defer r.control.Stop()
	_ = r.world.update(func() { r.world.runs = append(r.world.runs, r) })
	select {
	case err := <-r.Outcome:
		return err
	case <-ctx.Done():
		if !r.world.StopsAtOnce {
			time.Sleep(StopTime)
		}
		return nil
	}
}

// Close implements connect.Pipeline.
func (r *Run) Close(context.Context) error {
	return r.world.update(func() { r.world.closed = append(r.world.closed, r.Config["name"]) })
}

// Remove implements connect.Pipeline.
func (r *Run) Remove(context.Context) error {
	if r.world.OnRemove == nil {
		return nil
	}
	return r.world.OnRemove()
}

// Stored implements connect.Pipeline.
func (*Run) Stored() change.Checkpoint { return nil }

// Warnings implements connect.Pipeline.
func (r *Run) Warnings() []string { return r.Notices }

// Progress implements connect.Pipeline.
func (*Run) Progress() source.Progress { return source.Progress{} }

// Reading implements connect.Pipeline.
func (r *Run) Reading(detail meter.Detail) meter.Reading { return r.Meter.Reading(detail) }

// Backfill implements connect.Pipeline. Nothing answers its commands.
func (r *Run) Backfill() *backfill.Control { return r.control }

// Ended reports whether Run has returned.
func (r *Run) Ended() bool { return r.ended.Load() }
