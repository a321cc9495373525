// Package connect is the life of connectors on one worker of a cluster. Folder rest puts that behind Kafka Connect's REST
// API, and folder server makes a process of the two.
//
// A worker has two sides, which meet only in the cluster's state. As the leader it takes changes: it takes the
// connector's turn, validates, stores, and waits until the change has taken effect. Changes to one connector therefore
// queue, and changes to different connectors do not. As a member it runs exactly the shares that the state gives it,
// and reports on them. Reads take only the worker's mutex, which is never held across I/O, so they answer whatever
// else is slow.
package connect

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/retention"
)

const (
	// patience is how long a change waits for a server, or for a worker.
	patience = 20 * time.Second
	// lastFlushPatience is how long a shutdown waits to store the active topics.
	lastFlushPatience = 2 * time.Second
)

// Cluster is what a worker needs of a cluster.Cluster.
type Cluster interface {
	State() *cluster.State
	Sync(ctx context.Context) error
	Await(ctx context.Context, condition func(*cluster.State) bool) (*cluster.State, error)
	Report(report cluster.Report)
	Save(ctx context.Context, connectors ...cluster.Connector) error
	Delete(ctx context.Context, name string) (cluster.Connector, error)
	AddTopics(ctx context.Context, name string, topics []string) error
	ResetTopics(ctx context.Context, name string) error
}

// Worker runs connectors. It is safe for concurrent use.
type Worker struct {
	runtime  Runtime
	cluster  Cluster
	identity string
	loggers  *logging.Loggers
	log      *slog.Logger
	topics   *activeTopics
	slots    *slotWatch
	outlines *memo[connector.Outline]
	claims   *memo[string]
	// changed is signalled when a task has a new status.
	changed signal

	// life is the parent of every pipeline's context. Its cause says why the worker has stopped.
	life       context.Context
	end        context.CancelCauseFunc
	goroutines sync.WaitGroup

	mutex    sync.Mutex
	held     map[string]*holding
	auditors map[string]*auditor
	// meters outlast a connector's restarts, for as long as it has a share here.
	meters map[string]*meter.Meter
	turns  map[string]turn
}

// Start returns a worker that runs its shares of the stored connectors. None is validated, so one whose database is
// down keeps trying. The identity sets the cluster apart from every other, and is empty for one that has no Kafka.
func Start(runtime Runtime, joined Cluster, identity string, loggers *logging.Loggers) *Worker {
	w := &Worker{
		runtime: runtime, cluster: joined, identity: identity, loggers: loggers, log: loggers.Named(LoggerName),
		topics: newActiveTopics(joined), changed: newSignal(),
		held: map[string]*holding{}, auditors: map[string]*auditor{}, turns: map[string]turn{},
		meters: map[string]*meter.Meter{}, outlines: newMemo(runtime.Outline), claims: newMemo(connector.Claim),
	}
	w.slots = &slotWatch{Sampler: retention.NewSampler(w.log), readers: map[string]*loadedReader{}}
	w.life, w.end = context.WithCancelCause(context.Background())
	first := w.reconcile()
	w.goroutines.Go(func() { w.follow(first) })
	w.goroutines.Go(func() { w.topics.keepStored(w.life, w.log) })
	w.goroutines.Go(w.watchSlots)
	return w
}

// Close ends every pipeline, and returns once the worker no longer uses its cluster.
func (w *Worker) Close() {
	w.mutex.Lock() // Whatever joins the goroutines does so under the mutex, while the worker lives.
	w.end(refuse(ErrUnavailable, "This worker is shutting down."))
	w.mutex.Unlock()
	w.goroutines.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), lastFlushPatience)
	defer cancel()
	if err := w.topics.flush(ctx); err != nil {
		w.log.Warn("could not store the list of active topics", "cause", err)
	}
}

// Err returns why the worker has stopped running connectors, or nil.
func (w *Worker) Err() error { return context.Cause(w.life) }

// HasKafka reports whether the worker belongs to a Kafka cluster.
func (w *Worker) HasKafka() bool { return w.identity != "" }

// Names returns the connectors' names, sorted.
func (w *Worker) Names() []string { return slices.Sorted(maps.Keys(w.cluster.State().Connectors)) }

// Topics returns the topics that a connector has written to, sorted.
func (w *Worker) Topics(name string) []string { return w.topics.list(name) }

// ResetTopics forgets the topics that a connector has written to.
func (w *Worker) ResetTopics(ctx context.Context, name string) error {
	return w.change(ctx, name, func(context.Context) error {
		return w.withServer(func(ctx context.Context) error { return w.topics.reset(ctx, name) })
	})
}

func (w *Worker) find(name string) (cluster.Connector, error) { return findIn(w.cluster.State(), name) }

func findIn(state *cluster.State, name string) (cluster.Connector, error) {
	found, exists := state.Connectors[name]
	if !exists {
		return found, refuse(ErrNotFound, "Connector %s not found", name)
	}
	return found, nil
}

// signal wakes a goroutine, and never blocks the sender.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
