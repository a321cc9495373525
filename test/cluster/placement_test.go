//go:build integration

package cluster

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

// senderOf waits until a connector streams from a server process other than a former one, and returns it. A restart changes that.
func senderOf(t *testing.T, database *servers.Database, slot string, former int) (pid int) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) (err error) {
		pid, err = servers.Query[int](ctx, database, fmt.Sprintf(`SELECT pid FROM pg_replication_slots
			JOIN pg_stat_replication ON pid = active_pid WHERE state = 'streaming' AND slot_name = '%s' AND pid <> %d`, slot, former))
		return err
	})
	return pid
}

func TestOnlyWhatMustMoveIsInterrupted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, servers.SharedKafka(t), servers.WorkerOptions{})
	c.grow()
	database := servers.SharedPostgres(t).NewDatabase(t)
	database.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY)")
	add := func() {
		name := fmt.Sprintf("%s_%d", database.Name, len(c.shares))
		c.register(name, database.Connector().With(servers.Properties{"topic.prefix": name, "slot.name": name}), 1)
	}
	var placed placement
	senders := map[string]int{}
	wantMoves := func(event string, want int) {
		t.Helper()
		before, moves := placed, 0
		placed = c.settle()
		for name := range placed {
			switch {
			case before[name] == nil:
				senders[name] = senderOf(t, database, name, 0)
			case !slices.Equal(before[name], placed[name]):
				moves++
				senders[name] = senderOf(t, database, name, senders[name]) // The former one may take a moment to end.
			case senderOf(t, database, name, 0) != senders[name]:
				t.Fatalf("%s: %s stayed on its worker, but was restarted", event, name)
			}
		}
		if moves != want {
			t.Fatalf("%s: %d connectors moved, want %d: from %v to %v", event, moves, want, before, placed)
		}
	}

	for range 4 {
		add()
	}
	wantMoves("two workers have four connectors", 0)
	add()
	add()
	wantMoves("two more are added", 0)
	c.grow()
	wantMoves("a third worker joins", 2)
	c.lose(c.leader(), (*servers.Worker).Stop)
	wantMoves("the leader leaves", 2)
}
