package connect

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

// LoggerName is the name of the worker's logger. Each connector's is below it, at rowtide.connector.NAME.
const LoggerName = "rowtide"

// State is what a connector or its task is doing, spelled as in Connect's REST API.
type State string

// The states.
const (
	Running    = State(cluster.Running)
	Paused     = State(cluster.Paused)
	Stopped    = State(cluster.Stopped)
	Restarting = State("RESTARTING")
	Failed     = State("FAILED")
)

// Status is a state, with its cause if that is a failure or an outage.
type Status struct {
	State State
	Trace string
}

// task is one run of a connector's pipeline. A nil task is one that does not run.
type task struct {
	cancel context.CancelFunc
	ended  chan struct{}

	mutex  sync.Mutex
	built  bool
	status Status
}

func (w *Worker) loggerOf(name string) *slog.Logger {
	return w.loggers.Named(LoggerName+".connector."+name).With("connector", name)
}

func (w *Worker) startTask(stored cluster.Connector) *task {
	ctx, cancel := context.WithCancel(w.life)
	t := &task{cancel: cancel, ended: make(chan struct{}), status: Status{State: Running}}
	log := w.loggerOf(stored.Name)
	observer := connector.Observer{
		Log:       log,
		Health:    func(outage error) { t.reportHealth(outage, log) },
		TopicUsed: func(topic string) { w.topics.add(stored.Name, topic) },
	}
	w.goroutines.Go(func() {
		defer close(t.ended)
		if err := t.run(ctx, w.runtime, stored.Config, observer); err != nil {
			log.Error("connector failed", "cause", err)
			t.setStatus(Status{Failed, err.Error()})
		}
	})
	return t
}

func (t *task) run(ctx context.Context, runtime Runtime, values config.Values, observer connector.Observer) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Rowtide stopped the connector: %v\n%s", cause, debug.Stack())
		}
	}()
	pipeline, err := runtime.Build(values, observer)
	if err != nil {
		return err
	}
	t.mutex.Lock()
	t.built = true
	t.mutex.Unlock()

	if err := pipeline.Run(ctx); err != nil {
		return err
	}
	if ctx.Err() == nil {
		observer.Log.Info("connector has nothing more to deliver")
		t.setStatus(Status{State: Running})
	}
	return nil
}

func (t *task) reportHealth(outage error, log *slog.Logger) {
	if outage != nil {
		t.setStatus(Status{Restarting, outage.Error()})
	} else if t.setStatus(Status{State: Running}).State == Restarting {
		log.Info("connector recovered")
	}
}

func (t *task) setStatus(status Status) (previous Status) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	previous, t.status = t.status, status
	return previous
}

// statuses splits the one status in the way that Connect does: the connector fails only if it could not be built.
func (t *task) statuses() (ofConnector, ofTask Status) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.built {
		return t.status, t.status
	}
	return Status{State: Running}, t.status
}

func (t *task) failed() bool {
	if t == nil {
		return false
	}
	_, status := t.statuses()
	return status.State == Failed
}

func (t *task) end() {
	if t != nil {
		t.cancel()
		<-t.ended
	}
}
