package connect

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/meter"
)

// samplingInterval is how often the other workers are told of what a pipeline does not announce, such as its warnings.
const samplingInterval = time.Second

// holding is this worker's share of one placement of a connector.
type holding struct {
	cluster.Connector
	share connector.Share
	task  *task // Nil unless the target is to run.
	// auditor is nil unless this is the first share, which answers for the whole connector.
	auditor *auditor
	// cancel tells all that runs for the holding to end, and users waits for that.
	cancel context.CancelFunc
	users  sync.WaitGroup
	// retired is nil until the holding has been told to end, and is closed once it has. The worker's mutex guards it.
	retired chan struct{}
}

// follow keeps the holdings in step with the cluster, and the report in step with them.
func (w *Worker) follow(seen *cluster.State) {
	sampling := time.NewTicker(samplingInterval)
	defer sampling.Stop()
	for {
		var due <-chan time.Time
		if !seen.Alone() {
			due = sampling.C
		}
		select {
		case <-w.life.Done():
			return
		case <-seen.Superseded():
		case <-w.changed:
		case <-due:
			w.sample()
		}
		seen = w.reconcile()
	}
}

func (w *Worker) sample() {
	w.mutex.Lock()
	holdings := slices.Collect(maps.Values(w.held))
	w.mutex.Unlock()
	for _, held := range holdings {
		held.task.sample()
	}
}

// reconcile starts and retires holdings, waits for none, and returns the state that it went by.
func (w *Worker) reconcile() *cluster.State {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	state := w.cluster.State()
	if w.Err() != nil {
		return state
	}
	for name, held := range w.held {
		if !held.stands(state) && held.retired == nil {
			if cause := state.Adrift(); cause != nil {
				w.log.Warn("connector let go", "connector", name, "cause", cause)
			}
			w.retire(held)
		}
	}
	maps.DeleteFunc(w.auditors, func(name string, _ *auditor) bool { return shareIn(state, state.Connectors[name]) != 0 })
	maps.DeleteFunc(w.meters, func(name string, _ *meter.Meter) bool { return shareIn(state, state.Connectors[name]) < 0 })
	w.outlines.prune(state)
	w.claims.prune(state)
	for name, placed := range state.Connectors {
		if w.held[name] == nil && mayStart(state, placed) {
			w.hold(state, placed, nil)
		}
	}
	report := cluster.Report{Seen: state.Revision, Holdings: make(map[string]cluster.Holding, len(w.held))}
	for name, held := range w.held {
		report.Holdings[name] = held.report()
	}
	w.cluster.Report(report)
	return state
}

// mayStart reports whether this worker has a share that no other has yet to let go of.
func mayStart(state *cluster.State, placed cluster.Connector) bool {
	return shareIn(state, placed) >= 0 && state.Adrift() == nil &&
		!slices.ContainsFunc(state.Lingering(placed), func(run string) bool { return run != state.Self.Run })
}

// shareIn returns the index of this worker's share, or -1.
func shareIn(state *cluster.State, placed cluster.Connector) int {
	return slices.Index(placed.Owners, state.Self.Run)
}

func (h *holding) stands(state *cluster.State) bool {
	return state.Connectors[h.Name].Revision == h.Revision && state.Adrift() == nil
}

// hold starts a holding. The commands are submitted before its pipeline runs. The caller has the mutex.
func (w *Worker) hold(state *cluster.State, placed cluster.Connector, commands []backfill.Command) {
	ctx, cancel := context.WithCancel(w.life)
	held := &holding{Connector: placed, share: connector.Share{Index: shareIn(state, placed), Of: len(placed.Owners)}, cancel: cancel}
	w.held[placed.Name] = held
	w.resetMeter(placed.Name)
	w.slots.outdate()
	if placed.Target == cluster.Running {
		if !state.Alone() {
			w.log.Info("connector assigned to this worker", "connector", placed.Name, "share", held.share.Index, "of", held.share.Of)
		}
		w.startTask(ctx, held, commands)
	}
	if held.share.Index == 0 {
		w.startAuditor(ctx, held)
	}
}

// retire ends a holding in the background. With commands, another of the same placement follows it, if that still
// stands. The caller has the mutex.
func (w *Worker) retire(held *holding, commands ...backfill.Command) {
	held.retired = make(chan struct{})
	held.cancel()
	w.goroutines.Go(func() {
		defer close(held.retired)
		defer w.changed.send()
		held.users.Wait()
		w.mutex.Lock()
		defer w.mutex.Unlock()
		delete(w.held, held.Name)
		if state := w.cluster.State(); len(commands) > 0 && held.stands(state) && w.Err() == nil {
			w.hold(state, held.Connector, commands)
		}
	})
}

// run starts a goroutine that both the holding's end and the worker's wait for.
func (w *Worker) run(held *holding, work func()) {
	held.users.Add(1)
	w.goroutines.Go(func() {
		defer held.users.Done()
		work()
	})
}

// confirm is connector.Observer.Owns.
func (w *Worker) confirm(ctx context.Context, held *holding) error {
	if err := w.cluster.Sync(ctx); err != nil {
		return err
	}
	if w.cluster.State().Connectors[held.Name].Revision != held.Revision {
		held.cancel() // So that the task does not take its source for exhausted.
		return connector.ErrNotOwner
	}
	return nil
}

func (h *holding) report() cluster.Holding {
	report := cluster.Holding{State: string(h.Target)}
	if h.task != nil {
		report = h.task.report()
	}
	report.Revision = h.Revision
	return report
}

// withHolding runs a function, under the mutex, on the holding that answers for a connector.
func (w *Worker) withHolding(name string, use func(*holding) error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	state := w.cluster.State()
	if _, err := findIn(state, name); err != nil {
		return err
	}
	if err := w.Err(); err != nil {
		return err
	}
	held := w.held[name]
	if held == nil || held.share.Index != 0 || held.retired != nil || !held.stands(state) {
		return refuse(ErrUnavailable, "Connector %s is restarting, or moving to another worker. Repeat the request.", name)
	}
	return use(held)
}
