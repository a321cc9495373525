package row

import (
	"sync"
	"sync/atomic"

	"github.com/rowtide/rowtide/internal/plan"
)

// topicTables learns which table the events of each topic go to, so that a mirror can apply a tombstone, which
// names none. Usually a delete event has come first, but compaction may have removed it.
type topicTables struct {
	mutex   sync.Mutex
	learned map[stream]*atomic.Pointer[destination]
}

// stream is the records of one topic whose keys have schemas of one name.
type stream struct{ topic, keyName string }

// several stands for the destination of a stream that holds more than one table. Its tombstones are passed over.
var several = &destination{}

func (t *topicTables) of(r record, topic string) *atomic.Pointer[destination] {
	key := stream{topic: topic}
	if r.Key.Schema != nil {
		key.keyName = r.Key.Schema.Name
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.learned == nil {
		t.learned = map[stream]*atomic.Pointer[destination]{}
	}
	if t.learned[key] == nil {
		t.learned[key] = &atomic.Pointer[destination]{}
	}
	return t.learned[key]
}

// route plans an event for its own table, and a tombstone for the one that has been learned by the time it comes.
func (t *topicTables) route(r record, own destination, planFor func(destination) (plan.Step, error)) (plan.Step, error) {
	learned := t.of(r, own.topic)
	if r.genre != tombstone {
		if !learned.CompareAndSwap(nil, &own) && *learned.Load() != own {
			learned.Store(several)
		}
		return planFor(own)
	}
	var planned *destination
	var step plan.Step
	return func(env *plan.Env) error {
		to := learned.Load()
		if to == several {
			return nil
		}
		if to == nil {
			to = &own
		}
		if to != planned {
			next, err := planFor(*to)
			if err != nil {
				return err
			}
			planned, step = to, next
		}
		return step(env)
	}, nil
}
