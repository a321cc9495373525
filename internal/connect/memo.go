package connect

import (
	"maps"
	"sync"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
)

// memo remembers what follows from each placement's config, so that a question about all connectors parses none again.
type memo[T any] struct {
	derive func(config.Values) T

	mutex sync.Mutex
	known map[string]derived[T]
}

type derived[T any] struct {
	revision int64
	value    T
}

func newMemo[T any](derive func(config.Values) T) *memo[T] {
	return &memo[T]{derive: derive, known: map[string]derived[T]{}}
}

// of derives outside the mutex, since a config's secret references may be slow to read.
func (m *memo[T]) of(placed cluster.Connector) T {
	m.mutex.Lock()
	entry, found := m.known[placed.Name]
	m.mutex.Unlock()
	if !found || entry.revision != placed.Revision {
		entry = derived[T]{placed.Revision, m.derive(placed.Config)}
		m.mutex.Lock()
		m.known[placed.Name] = entry
		m.mutex.Unlock()
	}
	return entry.value
}

// prune forgets the placements that have been replaced.
func (m *memo[T]) prune(state *cluster.State) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.known, func(name string, entry derived[T]) bool { return state.Connectors[name].Revision != entry.revision })
}
