//go:build integration

package replica

import (
	"context"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// ask runs a command on the source connector, which must succeed.
func (r *relay) ask(verb string, arguments ...string) {
	r.t.Helper()
	arguments = append([]string{verb, "--url", r.Worker.URL(), r.Name}, arguments...)
	servers.NewCommand(r.t, arguments...).WantExit(r.t, servers.ExitSucceeded)
}

// loseSlot drops the slot of a source that nothing reads any longer.
func (r *replica) loseSlot() {
	r.t.Helper()
	servers.Eventually(r.t, func(ctx context.Context) error {
		return r.source.Run(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
	})
}

func TestResyncRemovesTheRowsThatTheSourceNoLongerHas(t *testing.T) {
	eachReplica(t, func(_ *testing.T, r *replica) {
		const lost = "DELETE FROM items WHERE id = 1; UPDATE items SET stock = 0; INSERT INTO items (id) VALUES (3); DELETE FROM emptied"
		if relay, ok := r.route.(*relay); ok {
			relay.partition(3)
		}
		r.begin(createItems + "CREATE TABLE emptied (id int PRIMARY KEY); INSERT INTO emptied VALUES (1)")
		switch route := r.route.(type) {
		case *mirror:
			r.stop()
			r.loseSlot()
			r.exec(lost)
			route.command = route.invoke("run", "--resync")
		case *relay:
			r.kill()
			r.loseSlot()
			r.exec(lost)
			r.start()
			r.awaitFailure()
			route.ask("resync", "--wait")
		}
		r.awaitEqual()
		r.follow("INSERT INTO emptied VALUES (2)")
	})
}

func TestUpdatesThatLackValuesDoNotStopASinkThatAwaitsTheirRows(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, relay := newRelayed(t, kind)
		r.configure(servers.Properties{"snapshot.mode": "no_data"}, nil)
		r.exec(createDocuments + "CALL file(3); INSERT INTO documents SELECT -id, 0, '' FROM generate_series(1, 5000) id")
		r.start()
		relay.ask("snapshot", "public.documents", "--rate", "1")
		r.exec("UPDATE documents SET version = 1 WHERE id = 1; UPDATE documents SET id = 20 WHERE id = 2; CALL file(30)")
		r.awaitAbove("SELECT count(*) FROM documents WHERE id = 30", 0)
		r.target.Want(t, "SELECT count(*) FROM documents WHERE id IN (1, 20)", "0")

		relay.ask("snapshot", "--cancel")
		relay.ask("snapshot", "public.documents", "--wait")
		r.awaitEqual()
	})
}

// The budget would have the first range committed by itself, and the rest backfilled.
func TestSpentBudgetStopsNoMirrorThatHasConstraints(t *testing.T) {
	t.Parallel()
	for name, constraint := range map[string]string{"foreign": "FOREIGN KEY (next) REFERENCES pages (id)", "unique": "UNIQUE (next)"} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, mirrored(func(t *testing.T, r *replica) {
				create := "CREATE TABLE pages (id int PRIMARY KEY, next int, body text, " + constraint + ");"
				r.target.Exec(t, create)
				r.configure(servers.Properties{"snapshot.consistent.max.ms": "1"}, nil)
				r.begin(create + "INSERT INTO pages SELECT id, 2001 - id, repeat(md5(id::text), 50) FROM generate_series(1, 2000) id; ANALYZE pages")
				r.follow("UPDATE pages SET next = NULL WHERE id = 1; UPDATE pages SET next = 2000 WHERE id = 2")
			}), targets.ClickHouse)
		})
	}
}
