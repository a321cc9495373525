//go:build integration

package clickhouse

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/test/servers"
)

// churn returns a log of changes to a few keys, and the rows that it leaves.
func churn(random *rand.Rand, length int) (log []event, rows []string) {
	const keys = 5
	model := map[int]event{}
	for len(log) < length {
		place := len(log) + 1
		id, other := 1+random.IntN(keys), 1+random.IntN(keys)
		old, exists := model[id]
		_, taken := model[other]
		next := insert(id, fmt.Sprint("t", place), fmt.Sprint("b", place))
		row := next
		switch dice := random.IntN(60); {
		case dice == 0:
			next = event{op: change.Truncate}
			clear(model)
		case !exists:
			model[id] = row
		case dice < 10:
			next = remove(id)
			delete(model, id)
		default:
			if next.op = change.Update; !taken {
				next.from, next.id = id, other
				delete(model, id)
			}
			if random.IntN(2) > 0 {
				next.title, row.title = unchanged, old.title
			}
			if random.IntN(8) > 0 {
				next.body, row.body = unchanged, old.body
			}
			model[next.id] = row
		}
		next.place = place
		log = append(log, next)
	}
	for id, row := range model {
		rows = append(rows, fmt.Sprintf("%d|%s|%s", id, row.title, row.body))
	}
	return log, rows
}

func TestTableConvergesThroughCrashesMergesAndStaleWriters(t *testing.T) {
	for _, seed := range servers.Sample[uint64](t, 3, 0, 1, 2, 3, 4, 5, 6, 7) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, seed))
			f := newFixture(t, nil)
			if seed%2 == 1 {
				f.configure(config.Values{sink.URLProperty: f.HTTPURL()})
			} else if seed%4 == 0 {
				f.configure(config.Values{sink.URLProperty: f.URL() + "?compress=true"})
			}
			log, rows := churn(random, 80)
			type reader struct {
				*session
				next int
			}
			advance := func(r *reader) error {
				start := r.next
				r.next = min(start+1+random.IntN(12), len(log))
				return r.store(log[start:r.next]...)
			}
			current, stale := &reader{session: f.start()}, (*reader)(nil)
			for committed := 0; committed < len(log); {
				f.must(advance(current))
				// A stale writer may fail in any way, as long as it commits nothing.
				if stale != nil && advance(stale) != nil {
					stale = nil
				}
				switch dice := random.IntN(10); {
				case dice < 4:
					committed = current.next
					f.must(current.Commit(t.Context(), []byte(strconv.Itoa(committed))))
				case dice < 5 && stale != nil:
					f.fails(stale.Commit(t.Context(), []byte(strconv.Itoa(stale.next))), fault.Fenced)
					stale = nil
				case dice < 8:
					f.merge()
					stale, current = current, &reader{f.start(), committed}
					if stored, _ := strconv.Atoi(current.stored); stored != committed {
						t.Fatalf("opened at %d, want %d", stored, committed)
					}
				}
			}
			f.holds(rows...)
		})
	}
}
