package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// ledger is a leader that needs no journal. A config's "shares" and "file" are its demand.
type ledger struct {
	self   Member
	stored Stored
	// files holds those on the leader's machine.
	files []string
}

func (l *ledger) state() *State { return &State{Stored: l.stored, Self: l.self} }

func (l *ledger) demand(connector Connector) Demand {
	shares, _ := strconv.Atoi(connector.Config["shares"])
	file := connector.Config["file"]
	return Demand{Shares: max(shares, 1), OnDisk: file != "", FileIsHere: slices.Contains(l.files, file)}
}

func (l *ledger) write(edit func(*draft)) *State {
	next := newDraft(l.state())
	edit(next)
	l.stored = l.stored.with(next.finish(l.demand, false))
	return l.state()
}

func (l *ledger) seat(members ...Member) *State {
	l.self = members[0]
	return l.write(func(next *draft) { next.members = members })
}

func (l *ledger) save(name string, target Target, config map[string]string) *State {
	return l.write(func(next *draft) { next.saved[name] = Connector{name, config, target, next.Connectors[name].Placement} })
}

func machine(name string) Member { return Member{Run: name, Host: name} }

func loads(state *State) map[string]int {
	load := map[string]int{}
	for _, member := range state.Members {
		load[member.Run] = 0
	}
	for _, connector := range state.Connectors {
		for _, run := range connector.Owners {
			if connector.Target == Running {
				load[run]++
			}
		}
	}
	return load
}

func TestPlacementsAreCompleteBalancedAndSticky(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, joined := &ledger{}, 0
		state := l.seat(machine("first"))
		// step checks a change. Only the connectors that disturbs names may get a new placement.
		step := func(next *State, disturbs func(Connector) bool) {
			for name, now := range next.Connectors {
				before := state.Connectors[name]
				checkPlacement(t, next, now, l.demand(now).Shares, before)
				if now.Revision != before.Revision && !disturbs(before) {
					t.Fatalf("connector %s went from %+v to %+v", name, before.Placement, now.Placement)
				}
			}
			state = next
		}
		t.Repeat(map[string]func(*rapid.T){
			"save": func(t *rapid.T) {
				name := strconv.Itoa(rapid.IntRange(0, 30).Draw(t, "name"))
				target := rapid.SampledFrom([]Target{Running, Running, Running, Paused}).Draw(t, "target")
				shares := rapid.SampledFrom([]string{"1", "1", "1", "2", "4"}).Draw(t, "shares")
				step(l.save(name, target, map[string]string{"shares": shares}), func(c Connector) bool { return c.Name == name || c.Name == "" })
			},
			"leave": func(t *rapid.T) {
				gone := rapid.IntRange(0, len(state.Members)-1).Draw(t, "gone")
				if run := state.Members[gone].Run; len(state.Members) > 1 {
					rest := slices.Delete(slices.Clone(state.Members), gone, gone+1)
					step(l.seat(rest...), func(c Connector) bool { return slices.Contains(c.Owners, run) })
				}
			},
			"join": func(t *rapid.T) {
				joined++
				newcomer, before := machine(fmt.Sprint("worker", joined)), slices.Collect(maps.Values(loads(state)))
				wasEven := slices.Max(before)-slices.Min(before) <= 1
				next := l.seat(append(slices.Clone(state.Members), newcomer)...)
				step(next, func(c Connector) bool {
					return !wasEven || slices.Contains(next.Connectors[c.Name].Owners, newcomer.Run)
				})
				if after := slices.Collect(maps.Values(loads(next))); slices.Max(after)-slices.Min(after) > 1 {
					t.Fatalf("the loads are %v", after)
				}
			},
		})
	})
}

func checkPlacement(t *rapid.T, state *State, now Connector, shares int, before Connector) {
	if now.Target != Running {
		shares = 1
	}
	owners := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(now.Owners))), func(run string) bool {
		_, isMember := state.Member(run)
		return !isMember
	})
	if len(owners) != min(shares, len(state.Members)) || len(owners) != len(now.Owners) {
		t.Fatalf("connector %s, of %d shares, is on %v among %v", now.Name, shares, now.Owners, state.Members)
	}
	if now.Revision == before.Revision {
		return
	}
	for _, run := range slices.Concat(before.Owners, before.Leaving) {
		if _, isMember := state.Member(run); isMember && !slices.Contains(state.Lingering(now), run) {
			t.Fatalf("nobody waits for %s to let go of connector %s", run, now.Name)
		}
	}
}

func TestConnectorWithAFileStaysWithIt(t *testing.T) {
	l := &ledger{}
	expect := func(state *State, owners ...string) {
		t.Helper()
		for name, connector := range state.Connectors {
			if !slices.Equal(connector.Owners, owners) {
				t.Fatalf("connector %s is on %v, want %v", name, connector.Owners, owners)
			}
		}
	}
	l.seat(machine("a"))
	for _, name := range []string{"one", "two"} {
		l.save(name, Running, map[string]string{"file": name})
	}
	expect(l.seat(machine("b"), machine("a")), "a")
	expect(l.seat(machine("b")))
	expect(l.seat(machine("b"), Member{Run: "a again", Host: "a"}), "a again")
	l.files = []string{"one", "two"}
	expect(l.seat(machine("a renamed"), machine("b")), "a renamed")
}
