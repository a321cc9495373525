package connect

import (
	"context"
	"log/slog"
	"sync"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/meter"
)

// LoggerName is the name of the worker's logger. Each connector's is below it, at rowtide.connector.NAME.
const LoggerName = "rowtide"

// task is one run of a connector's pipeline. A nil task is one that does not run.
type task struct {
	changed signal
	meter   *meter.Meter
	// built is closed once the pipeline is set, or could not be built. There is a ticket then for each command of the start.
	built   chan struct{}
	tickets []*backfill.Ticket

	mutex    sync.Mutex
	pipeline Pipeline // Nil until it is built.
	status   Status
	// These are as last sampled.
	warnings []string
	copying  bool
}

func (w *Worker) loggerOf(name string) *slog.Logger {
	return w.loggers.Named(LoggerName+".connector."+name).With("connector", name)
}

// startTask submits the commands before the pipeline runs.
func (w *Worker) startTask(ctx context.Context, held *holding, commands []backfill.Command) {
	t := &task{changed: w.changed, meter: w.meters[held.Name], built: make(chan struct{}), status: Status{State: Running}, copying: true}
	held.task = t
	log := w.loggerOf(held.Name)
	observer := connector.Observer{
		Log:       log,
		Meter:     t.meter,
		Health:    func(outage error) { t.reportHealth(outage, log) },
		TopicUsed: func(topic string) { w.topics.add(held.Name, topic) },
		Share:     held.share, Cluster: w.identity,
	}
	if w.identity != "" {
		observer.Owns = func(ctx context.Context) error { return w.confirm(ctx, held) }
	}
	w.run(held, func() {
		built := t.try(log, func() error { return t.build(w.runtime, held.Config, observer, commands) })
		if close(t.built); built {
			t.try(log, func() error { return t.run(ctx, log) })
		}
	})
}

// try makes a step's error, or its panic, the task's failure.
func (t *task) try(log *slog.Logger, step func() error) (succeeded bool) {
	err := fault.Contain(step)
	if err != nil {
		log.Error("connector failed", "class", fault.ClassOf(err).String(), "cause", err)
		t.meter.Fail(err)
		t.setStatus(Status{State: Failed, Trace: err.Error()})
	}
	return err == nil
}

func (t *task) build(runtime Runtime, values config.Values, observer connector.Observer, commands []backfill.Command) error {
	pipeline, err := runtime.Build(values, observer)
	if err != nil {
		return err
	}
	for _, command := range commands {
		t.tickets = append(t.tickets, pipeline.Backfill().Submit(command))
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.pipeline = pipeline
	t.changed.send()
	return nil
}

func (t *task) run(ctx context.Context, log *slog.Logger) error {
	if err := t.pipeline.Run(ctx); err != nil {
		return err
	}
	if ctx.Err() == nil {
		log.Info("connector has nothing more to deliver")
		t.meter.Outage(nil)
		t.setStatus(Status{State: Running})
	}
	return nil
}

func (t *task) reportHealth(outage error, log *slog.Logger) {
	if outage != nil {
		t.setStatus(Status{State: Restarting, Trace: outage.Error()})
	} else if t.setStatus(Status{State: Running}).State == Restarting {
		log.Info("connector recovered")
	}
}

func (t *task) setStatus(status Status) (previous Status) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	previous, t.status = t.status, status
	if previous.State != status.State || previous.Trace != status.Trace {
		t.changed.send()
	}
	return previous
}

func (t *task) report() cluster.Holding {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return cluster.Holding{
		State: string(t.status.State), Trace: t.status.Trace, Warnings: t.warnings,
		Loaded: t.pipeline != nil, Copying: t.copying && t.status.State != Failed,
	}
}

// loaded returns the pipeline, or nil.
func (t *task) loaded() Pipeline {
	if t == nil {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.pipeline
}

// sample notes what a pipeline does not announce.
func (t *task) sample() {
	pipeline := t.loaded()
	if pipeline == nil {
		return
	}
	warnings, copying := pipeline.Warnings(), pipeline.Backfill() != nil && !copiesOf(pipeline).Idle()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.warnings, t.copying = warnings, copying
}
