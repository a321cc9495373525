package retention

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// Sampler keeps the last sample of some servers. It is safe for concurrent use.
type Sampler struct {
	log     *slog.Logger
	mutex   sync.Mutex
	servers map[serverKey]*server
}

type server struct {
	// busy is nil unless a look is under way, and is closed when that ends.
	busy    chan struct{}
	slots   []Slot
	history map[holder]past
}

// holder names what is followed from one sample to the next: a connector, or else a slot.
type holder struct{ connector, slot string }

type past struct {
	trend  trend
	status Status
}

// NewSampler returns one that has no sample. It logs each position that comes to be at risk or lost.
func NewSampler(log *slog.Logger) *Sampler {
	return &Sampler{log: log, servers: map[serverKey]*server{}}
}

// Sample looks once at each server that has a reader which is not Elsewhere, and forgets the others. Each result is kept as
// soon as it is there, so a server that does not answer delays no other. A look that is under way is waited for, not repeated.
func (s *Sampler) Sample(ctx context.Context, readers []Reader) {
	groups := byServer(readers)
	maps.DeleteFunc(groups, func(_ serverKey, group []Reader) bool {
		return !slices.ContainsFunc(group, func(reader Reader) bool { return !reader.Elsewhere })
	})
	var looks sync.WaitGroup
	defer looks.Wait()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// One that is busy stays for now, so that no reader is ever asked twice at once.
	maps.DeleteFunc(s.servers, func(key serverKey, known *server) bool { return groups[key] == nil && known.busy == nil })
	for key, group := range groups {
		known := cmp.Or(s.servers[key], &server{})
		s.servers[key] = known
		if busy := known.busy; busy != nil {
			looks.Go(func() { <-busy })
			continue
		}
		known.busy = make(chan struct{})
		looks.Go(func() { s.keep(known, survey(ctx, group)) })
	}
}

func (s *Sampler) keep(known *server, findings []finding) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now, history := time.Now(), make(map[holder]past, len(findings))
	known.slots = make([]Slot, len(findings))
	for i, found := range findings {
		key := holder{connector: found.reader.Connector}
		if key.connector == "" {
			key.slot = found.Name
		}
		var sizes trend
		var growth *int64
		if found.Bytes != nil {
			sizes, growth = known.history[key].trend.extended(point{now, *found.Bytes})
		}
		slot := found.judge(growth, now)
		if (slot.Status == AtRisk || slot.Status == Lost) && slot.Status != known.history[key].status {
			s.log.Warn(slot.Advice, string(slot.Kind), slot.Name, "server", slot.Server, "connector", slot.Connector)
		}
		known.slots[i], history[key] = slot, past{sizes, slot.Status}
	}
	close(known.busy)
	known.busy, known.history = nil, history
}

// Last returns the last sample of every server.
func (s *Sampler) Last() []Slot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var slots []Slot
	for _, known := range s.servers {
		slots = append(slots, known.slots...)
	}
	return Merge(slots, nil)
}

// Merge sorts samples that may overlap, because they are several workers' or because a server has several addresses. A reader
// that is in none of them is added as Unknown.
func Merge(slots []Slot, readers []Reader) []Slot {
	type identity struct{ instance, name string }
	merged, seen, sampled := []Slot{}, map[identity]bool{}, map[string]bool{}
	for _, slot := range slots {
		if slot.Connector != "" && !sampled[slot.Connector] {
			merged, sampled[slot.Connector], seen[identity{slot.Instance, slot.Name}] = append(merged, slot), true, true
		}
	}
	for _, slot := range slots {
		if key := (identity{slot.Instance, slot.Name}); slot.Connector == "" && !seen[key] {
			merged, seen[key] = append(merged, slot), true
		}
	}
	for _, reader := range readers {
		if !sampled[reader.Connector] {
			merged = append(merged, reader.unknown("the server, or the worker that samples it, has yet to answer"))
		}
	}
	slices.SortFunc(merged, func(a, b Slot) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Connector, b.Connector))
	})
	return merged
}
