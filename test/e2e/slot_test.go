//go:build integration

package e2e

import (
	"regexp"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestSlotAdvancesWhileOnlyOtherTablesAreWritten(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Config["table.include.list"] = "public.orders"
	r.Start()

	for _, database := range []*servers.Database{r.Database, r.Database.Server.NewDatabase(t)} {
		database.Exec(t, "CREATE TABLE noise AS SELECT generate_series(1, 10000) AS n")
		awaitSlotPast(r, r.Mark())
		// In this order, since both only grow.
		if confirmed, stored := r.Confirmed(), r.Stored(); confirmed > stored {
			t.Errorf("the slot is at %d, ahead of the stored position %d", confirmed, stored)
		}
	}

	// What was confirmed while idle must not look like a gap after a crash.
	crashAndRestart(t, r.Worker)
	r.Exec("INSERT INTO orders VALUES (2)")
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`)
}

func awaitSlotPast(r *rig.Rig, position rig.LSN) {
	r.AwaitSQL("SELECT confirmed_flush_lsn - '0/0' >= %d FROM pg_replication_slots WHERE slot_name = '%s'", position, r.Name)
}

const dropSlot = "SELECT pg_drop_replication_slot(current_database());"

var logRange = regexp.MustCompile(`[0-9A-F]+/[0-9A-F]+ to [0-9A-F]+/[0-9A-F]+`)

func TestGapInTheLogFailsTheConnectorUntilANewSnapshotIsAllowed(t *testing.T) {
	t.Parallel()
	for name, gap := range map[string]struct{ cause, script string }{
		"dropped slot":   {"missing", dropSlot},
		"recreated slot": {"ahead", dropSlot + "SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')"},
		"advanced slot":  {"ahead", "SELECT pg_replication_slot_advance(current_database(), pg_current_wal_lsn())"},
		"invalidated slot": {"invalidated", `
			ALTER SYSTEM SET max_slot_wal_keep_size = 0;
			SELECT pg_reload_conf();
			DO $$ BEGIN
				WHILE NOT EXISTS (SELECT FROM pg_replication_slots WHERE wal_status = 'lost') LOOP
					PERFORM pg_logical_emit_message(false, 'filler', ''), pg_switch_wal();
					CHECKPOINT;
				END LOOP;
			END $$;
			ALTER SYSTEM RESET max_slot_wal_keep_size;
			SELECT pg_reload_conf()`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newOrders(t, rig.Options{Postgres: servers.NewPostgres(t, servers.PostgresOptions{})})
			r.Start()
			r.Sync()
			r.Stop()
			stored := r.Stored()
			r.Exec("INSERT INTO orders VALUES (2)")
			r.Database.AwaitIdleSlots(t)
			r.Exec(gap.script)
			r.Exec("INSERT INTO orders VALUES (3)")

			r.Resume()
			trace := r.AwaitState(servers.Failed)
			rig.WantMentions(t, trace, r.Name, gap.cause, "when_needed")
			if !logRange.MatchString(trace) {
				t.Errorf("the trace does not give the gap's range: %s", trace)
			}
			r.WantEventsNow("orders", `r {"id":1}`)
			if now := r.Stored(); now != stored {
				t.Errorf("the stored position moved from %d to %d", stored, now)
			}

			r.Config["snapshot.mode"] = "when_needed"
			r.Reconfigure()
			r.Sync()
			r.Exec("INSERT INTO orders VALUES (4)")
			r.WantEvents("orders", `r {"id":1}`, `r {"id":1}`, `r {"id":2}`, `r {"id":3}`, `c {"id":4}`)
		})
	}
}
