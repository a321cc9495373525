package connect

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const topicRetryDelay = 5 * time.Second

// activeTopics tracks the topics that each connector has written to. Pipelines never wait for the store: a topic is
// listed at once, and stored in the background.
type activeTopics struct {
	store Store
	wake  chan struct{}
	// writing keeps a flush from bringing back what a reset has removed.
	writing *semaphore.Weighted

	mutex   sync.Mutex
	used    map[string]map[string]bool // By connector.
	unsaved map[string][]string        // By connector.
}

func newActiveTopics(store Store, stored map[string][]string) *activeTopics {
	a := &activeTopics{
		store: store, wake: make(chan struct{}, 1), writing: semaphore.NewWeighted(1),
		used: map[string]map[string]bool{}, unsaved: map[string][]string{},
	}
	for connector, topics := range stored {
		a.used[connector] = map[string]bool{}
		for _, topic := range topics {
			a.used[connector][topic] = true
		}
	}
	return a
}

func (a *activeTopics) add(connector, topic string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.used[connector][topic] {
		return
	}
	if a.used[connector] == nil {
		a.used[connector] = map[string]bool{}
	}
	a.used[connector][topic] = true
	a.unsaved[connector] = append(a.unsaved[connector], topic)
	a.requestFlush()
}

func (a *activeTopics) requestFlush() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *activeTopics) list(connector string) []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Sorted(maps.Keys(a.used[connector]))
}

func (a *activeTopics) reset(ctx context.Context, connector string) error {
	if err := a.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.writing.Release(1)
	if err := a.store.ResetTopics(ctx, connector); err != nil {
		return err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	delete(a.used, connector)
	delete(a.unsaved, connector)
	return nil
}

// keepStored flushes until ctx ends.
func (a *activeTopics) keepStored(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.wake:
		}
		flushCtx, cancel := context.WithTimeout(ctx, patience)
		err := a.flush(flushCtx)
		cancel()
		if err != nil && ctx.Err() == nil {
			log.Warn("could not store the list of active topics", "retry_in", topicRetryDelay, "cause", err)
			time.AfterFunc(topicRetryDelay, a.requestFlush)
		}
	}
}

func (a *activeTopics) flush(ctx context.Context) error {
	if err := a.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.writing.Release(1)
	a.mutex.Lock()
	due := maps.Clone(a.unsaved)
	a.mutex.Unlock()
	for connector, topics := range due {
		if err := a.store.AddTopics(ctx, connector, topics); err != nil {
			return err
		}
		a.mutex.Lock()
		if a.unsaved[connector] = a.unsaved[connector][len(topics):]; len(a.unsaved[connector]) == 0 {
			delete(a.unsaved, connector)
		}
		a.mutex.Unlock()
	}
	return nil
}
