//go:build integration

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestSnapshotModeDecidesWhatAStartAndARestartCopy(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string][]string{
		"initial":     {`r {"id":1}`, `c {"id":2}`, `c {"id":3}`},
		"when_needed": {`r {"id":1}`, `c {"id":2}`, `c {"id":3}`},
		"no_data":     {`c {"id":2}`, `c {"id":3}`},
		"always":      {`r {"id":1}`, `c {"id":2}`, `r {"id":1}`, `r {"id":2}`, `c {"id":3}`},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := newOrders(t, rig.Options{})
			r.Config["snapshot.mode"] = mode
			r.Start()
			r.Exec("INSERT INTO orders VALUES (2)")
			r.Sync()
			crashAndRestart(t, r.Worker)
			r.Sync()
			r.Exec("INSERT INTO orders VALUES (3)")
			r.WantEvents("orders", want...)
		})
	}
}

func TestInitialOnlyCopiesOnceAndLeavesNothingInTheDatabase(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Config["snapshot.mode"] = "initial_only"
	r.Register()
	awaitEvents(r, "orders")

	r.Exec("INSERT INTO orders VALUES (2)")
	stopAndRestart(t, r.Worker)
	r.AwaitState(servers.Running)
	// With nothing left to do, the connector lets go of the database.
	r.AwaitSQL(`SELECT NOT EXISTS (
		SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL AND pid <> pg_backend_pid())`)
	r.Stop()
	r.WantEventsNow("orders", `r {"id":1}`)
	if servers.Value[bool](t, r.Database,
		"SELECT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database()) OR EXISTS (SELECT FROM pg_publication)") {
		t.Error("a slot or a publication is left behind")
	}
}

const (
	seededRows = 100_000
	// A snapshot that is held after this many bytes has read some of those rows.
	partOfTheSeed = seededRows * 16
)

// newSeededLedger returns a rig whose first snapshot will be held in its middle.
func newSeededLedger(t *testing.T, options rig.Options) (*rig.Rig, *rig.Proxy) {
	t.Helper()
	r := newLedger(t, options)
	r.Exec("INSERT INTO ledger (id) SELECT generate_series(1, %d)", seededRows)
	proxy := r.Intercept()
	proxy.HoldAfter(partOfTheSeed)
	return r, proxy
}

func TestSnapshotHandsOverToTheStreamUnderWrites(t *testing.T) {
	t.Parallel()
	for _, version := range servers.Sample(t, 1, servers.NewestPostgres, servers.OldestPostgres) {
		t.Run("PostgreSQL "+version, func(t *testing.T) {
			t.Parallel()
			r, proxy := newSeededLedger(t, rig.Options{Postgres: servers.NewPostgres(t, servers.PostgresOptions{Version: version})})
			stopWriting := history.Churn(t, r.Database)
			r.Register()
			r.Await(proxy.Holding)
			// Wherever the readers are, this changes rows behind them and ahead of them.
			r.Exec("UPDATE ledger SET token = DEFAULT WHERE id % 1000 = 500 AND id < 1e6; DELETE FROM ledger WHERE id % 1000 = 501 AND id < 1e6")
			proxy.Release()
			r.Sync()
			awaitProgress(r)
			stopWriting()
			checkLedger(t, r, history.CheckHandover)
		})
	}
}

func TestInterruptedSnapshotLeavesNoDeletedRowAlive(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*testing.T, *rig.Rig, *rig.Proxy){
		"connections cut": func(_ *testing.T, _ *rig.Rig, proxy *rig.Proxy) { proxy.Sever() },
		"database crashed": func(t *testing.T, r *rig.Rig, proxy *rig.Proxy) {
			t.Helper()
			crashAndRestart(t, r.Database.Server)
			proxy.Sever()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, proxy := newSeededLedger(t, rig.Options{})
			r.Config["snapshot.max.threads"] = "1" // So that the first range is whole by then.
			r.Register()
			awaitPartialDelivery(t, r, proxy, 2, seededRows)
			copied := history.Delivered(t, r.CommittedRecords(r.Topic(history.Table)))
			deleted, updated, moved := copied[0].Key, copied[1].Key, copied[2].Key
			r.Exec(`DELETE FROM ledger WHERE id = %d;
				UPDATE ledger SET token = DEFAULT WHERE id = %d;
				UPDATE ledger SET id = -id WHERE id = %d`, deleted, updated, moved)
			interrupt(t, r, proxy)

			checkLedger(t, r, func(committed, delivered []history.Change) error {
				if !slices.Contains(delivered, history.Change{Op: history.Tombstone, Key: deleted}) {
					return errors.New("the row that was copied and then deleted has no tombstone")
				}
				return history.CheckState(committed, delivered)
			})
		})
	}
}

// The table is one range on disk, and too large to be held back whole once it is unpacked.
func TestSoakInterruptedSnapshotOfCompressedValuesRepeatsNoRow(t *testing.T) {
	t.Parallel()
	const rows, width = 1000, 40_000
	r := rig.New(t, rig.Options{})
	r.Exec("CREATE TABLE pages (id int PRIMARY KEY, body text)")
	r.Exec("INSERT INTO pages SELECT generate_series(1, %d), repeat('x', %d)", rows, width)
	proxy := r.Intercept()
	proxy.HoldAfter(rows * width / 2)
	r.Register()
	r.Await(proxy.Holding)
	proxy.Sever()

	var keys map[string]int
	r.Await(func(context.Context) error {
		keys = map[string]int{}
		for _, record := range r.CommittedRecords(r.Topic("pages")) {
			keys[string(record.Key)]++
		}
		if len(keys) < rows {
			return fmt.Errorf("%d rows have come", len(keys))
		}
		return nil
	})
	for id := 1; id <= rows; id++ {
		if times := keys[fmt.Sprintf(`{"id":%d}`, id)]; times != 1 {
			t.Fatalf("row %d came %d times", id, times)
		}
	}
}
