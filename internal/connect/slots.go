package connect

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/retention"
)

const (
	// The servers' logs are sampled at slotInterval, and at watchedSlotInterval while somebody reads the samples.
	slotInterval, watchedSlotInterval = 30 * time.Second, 5 * time.Second
	// A listing waits slotPatience for a server before it makes do with the last sample, and a status glancePatience.
	slotPatience, glancePatience = 3 * time.Second, 250 * time.Millisecond
	// readerLife is how long a config's secrets, and the position of a connector that does not run, are taken to stay the same.
	readerLife = 5 * time.Minute
)

// slotWatch is what a worker knows of the logs that its connectors read.
type slotWatch struct {
	*retention.Sampler
	// begun is when the last sample was, in milliseconds since 1970, or zero if that is outdated.
	begun atomic.Int64

	mutex   sync.Mutex
	readers map[string]*loadedReader
}

type loadedReader struct {
	retention.Reader
	readsLog bool
	placed   cluster.Connector
	loaded   time.Time
	// resting is what the sink held while the connector did not run.
	resting atomic.Pointer[change.Checkpoint]
}

// SampledSlots returns a recent sample of the servers that this worker's connectors read.
func (w *Worker) SampledSlots() []retention.Slot {
	if time.Since(time.UnixMilli(w.slots.begun.Load())) <= watchedSlotInterval {
		return w.slots.Last()
	}
	return w.awaitSample(w.life, glancePatience)
}

// Slots is SampledSlots after a new sample.
func (w *Worker) Slots(ctx context.Context) []retention.Slot { return w.awaitSample(ctx, slotPatience) }

func (w *Worker) awaitSample(ctx context.Context, patience time.Duration) []retention.Slot {
	select {
	case <-w.sampleSlots():
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return w.slots.Last()
}

// MergeSlots makes one list of all workers' Slots, in which every connector that reads a log has a place.
func (w *Worker) MergeSlots(slots []retention.Slot) []retention.Slot {
	return retention.Merge(slots, w.readers())
}

// DropSlot drops a slot that nobody reads, and that belongs to no connector.
func (w *Worker) DropSlot(ctx context.Context, server, name string) error {
	err := retention.Drop(ctx, w.readers(), server, name)
	switch {
	case errors.Is(err, retention.ErrNoSuchSlot):
		return refuse(ErrNotFound, "%v", err)
	case errors.Is(err, retention.ErrInUse):
		return refuse(ErrConflict, "%v", err)
	case err == nil:
		w.log.Info("slot dropped", "slot", name, "server", server)
	}
	return err
}

// Purge drops all that a stopped connector keeps at its source, and then its positions.
func (w *Worker) Purge(ctx context.Context, name string) error {
	return w.modifyOffsets(ctx, name, func(ctx context.Context, offsets connector.Offsets) error {
		pipeline, err := w.runtime.Build(w.purgedConfig(name), connector.Observer{Log: w.loggerOf(name)})
		if err != nil {
			return err
		}
		if err := pipeline.Remove(ctx); err != nil {
			return err
		}
		return offsets.Reset(ctx) // A sink connector also has its consumer group's.
	})
}

// purgedConfig spares a publication that another connector names. The server cannot tell that, and the other would lose its
// place in the log.
func (w *Worker) purgedConfig(name string) config.Values {
	connectors := w.cluster.State().Connectors
	values := connectors[name].Config
	for _, other := range connectors {
		if other.Name != name && connector.SharePublication(values, other.Config) {
			w.loggerOf(name).Warn("the publication stays, because connector " + other.Name + " has one of the same name and database")
			return connector.SparingPublication(values)
		}
	}
	return values
}

func (w *Worker) watchSlots() {
	ticker := time.NewTicker(slotInterval)
	defer ticker.Stop()
	for {
		select {
		case <-w.life.Done():
			return
		case <-ticker.C:
			w.sampleSlots()
		}
	}
}

// sampleSlots starts a sample, and returns a channel that is closed when that ends.
func (w *Worker) sampleSlots() <-chan struct{} {
	w.slots.begun.Store(time.Now().UnixMilli())
	done := make(chan struct{})
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.Err() != nil {
		close(done)
		return done
	}
	w.goroutines.Go(func() {
		defer close(done)
		w.slots.Sample(w.life, w.readers())
	})
	return done
}

// readers returns those of all the cluster's connectors. One is sampled by the worker that has its first share, where its
// position is in memory, or by the leader if it has no worker.
func (w *Worker) readers() (readers []retention.Reader) {
	w.slots.mutex.Lock()
	defer w.slots.mutex.Unlock()
	state := w.cluster.State()
	maps.DeleteFunc(w.slots.readers, func(name string, known *loadedReader) bool {
		placed, exists := state.Connectors[name]
		return !exists || placed.Revision != known.placed.Revision || time.Since(known.loaded) > readerLife
	})
	for _, name := range slices.Sorted(maps.Keys(state.Connectors)) {
		known := w.slots.readers[name]
		if known == nil {
			known = &loadedReader{placed: state.Connectors[name], loaded: time.Now()}
			known.Reader, known.readsLog = w.runtime.Reader(known.placed.Config)
			w.slots.readers[name] = known
		}
		if known.readsLog {
			reader := known.under(w.taskOf(name))
			reader.Elsewhere = shareIn(state, known.placed) != 0 && (len(known.placed.Owners) > 0 || !state.Leads())
			readers = append(readers, reader)
		}
	}
	return readers
}

func (w *Worker) taskOf(name string) *task {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if held := w.held[name]; held != nil {
		return held.task
	}
	return nil
}

// outdate follows a connector's start or stop, after which the last sample's advice may be to repeat what was just done.
func (s *slotWatch) outdate() { s.begun.Store(0) }

// forget follows a change to a connector's stored position.
func (s *slotWatch) forget(name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.readers, name)
}

// under returns the reader as a task, which may be nil, leaves it. The sink is asked for the position as seldom as can be.
func (l *loadedReader) under(current *task) retention.Reader {
	reader, pipeline := l.Reader, current.loaded()
	running := pipeline != nil && State(current.report().State) == Running
	if running {
		l.resting.Store(nil)
	}
	reader.Running = running
	reader.Stored = func(ctx context.Context) (change.Checkpoint, error) {
		if pipeline != nil && pipeline.Stored() != nil {
			return pipeline.Stored(), nil
		}
		if resting := l.resting.Load(); resting != nil {
			return *resting, nil
		}
		stored, err := l.Stored(ctx)
		if err == nil && !running {
			l.resting.Store(&stored)
		}
		return stored, err
	}
	return reader
}
