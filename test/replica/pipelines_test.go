//go:build integration

package replica

import (
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestTwoMirrorsOfOneSourceAreIndependent(t *testing.T) {
	t.Parallel()
	kept, _ := newMirrored(t, targets.Postgres)
	removed, route := mirrorOf(t, kept.source, targets.New(t, targets.SQLite))
	wantSlots := func(want int) {
		t.Helper()
		slots := servers.Value[int](t, kept.source, "SELECT count(*) FROM pg_replication_slots WHERE database = current_database() AND NOT temporary")
		publications := servers.Value[int](t, kept.source, "SELECT count(*) FROM pg_publication")
		if slots != want || publications != want {
			t.Fatalf("the source has %d slots and %d publications, want %d of each", slots, publications, want)
		}
	}
	kept.begin(createItems)
	removed.begin("DELETE FROM items WHERE id = 1")
	wantSlots(2)

	removed.stop()
	kept.follow("INSERT INTO items (id) VALUES (3)")
	removed.start()
	removed.awaitEqual()

	removed.stop()
	route.invoke("remove", "--yes").WantExit(t, servers.ExitSucceeded)
	wantSlots(1)
	kept.follow("INSERT INTO items (id) VALUES (4)")
	removed.target.Want(t, "SELECT sum(id) FROM items", "5")
}

func TestMirrorIsEqualOnceItHasCaughtUp(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, mirror := newMirrored(t, kind)
		for _, script := range []string{
			createItems + "CREATE TABLE unused (id int PRIMARY KEY)",
			"INSERT INTO items (id) SELECT generate_series(3, 5000); DELETE FROM items WHERE id = 1",
			"ALTER TABLE items ADD shelf int DEFAULT 7; CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)",
			"SELECT 'no change'",
		} {
			r.exec(script)
			mirror.invoke("run", "--until-caught-up").WantExit(t, servers.ExitSucceeded)
			if err := compare(t.Context(), r.source, r.target); err != nil {
				t.Fatalf("after %s: %v", script, err)
			}
		}
	})
}
