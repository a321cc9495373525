//go:build integration

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func awaitWarning(r *rig.Rig, part string) (status string) {
	r.Await(func(context.Context) error {
		if status = string(r.Expect("GET", "/status", nil)); !strings.Contains(status, part) {
			return fmt.Errorf("%q is missing from the status %s", part, status)
		}
		return nil
	})
	return status
}

func TestHoleInThePublicationFailsTheConnector(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		before, hole, mention string
		stopped               bool
	}{
		"recreated": {
			hole:    "DROP PUBLICATION dbz_publication; INSERT INTO orders VALUES (2); CREATE PUBLICATION dbz_publication FOR TABLE orders",
			mention: "publication dbz_publication",
		},
		"table removed while stopped": {
			hole: "ALTER PUBLICATION dbz_publication DROP TABLE orders; DELETE FROM orders", mention: "public.orders", stopped: true,
		},
		"schema removed": {
			before: "CREATE PUBLICATION dbz_publication FOR TABLES IN SCHEMA public",
			hole:   "ALTER PUBLICATION dbz_publication DROP TABLES IN SCHEMA public", mention: "public.orders",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newOrders(t, rig.Options{})
			r.Exec(test.before)
			r.Start()
			r.Sync()
			if test.stopped {
				r.Stop()
			}
			r.Exec(test.hole)
			r.Resume()
			rig.WantMentions(t, r.AwaitState(servers.Failed), test.mention, "lost", "when_needed")
		})
	}
}

func TestTableThatLeavesThePublicationDuringItsCopyIsAGap(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	proxy := startAndHoldSnapshot(r)
	r.Exec("ALTER PUBLICATION dbz_publication DROP TABLE orders; DELETE FROM orders")
	proxy.Release()
	rig.WantMentions(t, r.AwaitState(servers.Failed), "public.orders", "lost")
}

func TestRowsThatEnterWithoutTheLogAreCopied(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Exec(createRegions)
	r.Start()
	r.Exec(`BEGIN;
		CREATE TABLE other (id int PRIMARY KEY);
		INSERT INTO other VALUES (1);
		ALTER PUBLICATION dbz_publication ADD TABLE other;
		COMMIT;
		CREATE TABLE sales_us (id int, region text, PRIMARY KEY (id, region));
		INSERT INTO sales_us VALUES (2, 'us');
		ALTER TABLE sales ATTACH PARTITION sales_us FOR VALUES IN ('us');`)
	awaitEvents(r, "other")
	awaitEvents(r, "sales_us")
	r.WantEvents("other", `r {"id":1}`)
	r.WantEventsNow("sales_us", `r {"id":2,"region":"us"}`)
}

func TestTableThatTheUserPublishesIsReportedAndBackfilled(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Exec("CREATE PUBLICATION dbz_publication FOR TABLE orders")
	r.Config["publication.autocreate.mode"] = "disabled"
	r.Start()
	r.Exec(`CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1); ALTER PUBLICATION dbz_publication ADD TABLE other`)
	rig.WantMentions(t, awaitWarning(r, "public.other is captured since"), "a copy of its rows")
	awaitEvents(r, "other")
	r.WantEvents("other", `r {"id":1}`)
}

func TestLongTransactionDelaysOnlyANewTableWithNoKey(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{Postgres: servers.NewPostgres(t, servers.PostgresOptions{})})
	r.Start()
	r.Sync()
	long, err := r.Database.Connect(t.Context())
	servers.Must(t, err)
	_, err = long.Exec(t.Context(), "BEGIN; SELECT txid_current()")
	servers.Must(t, err)
	r.Await(func(context.Context) error { // Until the connector has seen the transaction.
		if !servers.Value[bool](t, r.Database, `SELECT max(query_start) > (SELECT xact_start FROM pg_stat_activity WHERE backend_xid IS NOT NULL)
			+ '0.1 s' FROM pg_stat_activity WHERE application_name = 'rowtide'`) {
			return errors.New("the connector has not looked yet")
		}
		return nil
	})
	r.Exec("BEGIN; CREATE TABLE keyed (id int PRIMARY KEY); INSERT INTO keyed VALUES (1); COMMIT")
	awaitEvents(r, "keyed")
	r.Exec("BEGIN; CREATE TABLE later (id int); ALTER TABLE later REPLICA IDENTITY FULL; INSERT INTO later VALUES (1); COMMIT")
	awaitWarning(r, "waits to be copied")
	r.Exec("INSERT INTO orders VALUES (2)")
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`)
	servers.Must(t, long.Close(t.Context()))
	awaitEvents(r, "later")
}

func TestNewPartitionOfAKeylessTableStaysWritable(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Exec(`CREATE TABLE t (n int) PARTITION BY LIST (n); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
		ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE t1 REPLICA IDENTITY FULL`)
	r.Start()
	r.Exec("CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (2); UPDATE t SET n = n")
	awaitWarning(r, "ALTER TABLE public.t2 REPLICA IDENTITY FULL")
	r.Config["tombstones.on.delete"] = "false"
	r.Reconfigure()
}

func TestValueOfAReplacedEnumStaysText(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Exec("CREATE TYPE state AS ENUM ('paid'); CREATE TABLE t (id int PRIMARY KEY, s state)")
	r.Start()
	r.Exec(`BEGIN; INSERT INTO t VALUES (1, 'paid'); CREATE TYPE next AS ENUM ('new', 'paid');
		ALTER TABLE t ALTER s TYPE next USING s::text::next; DROP TYPE state; ALTER TYPE next RENAME TO state; COMMIT`)
	r.WantEvents("t", `c {"id":1,"s":"paid"}`)
}

func TestKeyOfANewTableIsRightBeforeItsCommitIsVisible(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{Postgres: servers.NewPostgres(t, servers.PostgresOptions{})})
	r.Config["publication.autocreate.mode"] = "all_tables"
	r.Start()
	r.Exec("ALTER SYSTEM SET synchronous_standby_names = 'nobody'; SELECT pg_reload_conf()")
	r.AwaitSQL("SELECT current_setting('synchronous_standby_names') = 'nobody'")
	written := make(chan error)
	go func() {
		written <- r.Database.Run(t.Context(), "BEGIN; CREATE TABLE t (a int, b int, PRIMARY KEY (b, a)); INSERT INTO t VALUES (1, 2); COMMIT")
	}()
	r.AwaitSQL("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'rowtide' AND query LIKE '%pg_locks%')")
	r.Exec("ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()")
	servers.Must(t, <-written)
	r.WantEvents("t", `c {"a":1,"b":2}`)
	if key := string(r.Events("t")[0].Record.Key); key != `{"b":2,"a":1}` {
		t.Errorf("the key is %s", key)
	}
}

func TestRolesTimeoutsDoNotEndTheSnapshot(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Exec("ALTER DATABASE %s SET transaction_timeout = '2s'", r.Database.Name)
	r.Config["snapshot.delay.ms"] = "2500"
	wantOrdersFlow(t, r)
}

func TestInterruptedSnapshotWithNoStreamEmptiesItsTablesFirst(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Config["snapshot.mode"], r.Config["snapshot.delay.ms"] = "initial_only", "600000"
	r.Register()
	r.Await(func(context.Context) error {
		if !strings.Contains(string(r.Expect("GET", "/offsets", nil)), "snapshot_completed") {
			return errors.New("the snapshot has not begun")
		}
		return nil
	})
	delete(r.Config, "snapshot.delay.ms")
	r.Reconfigure()
	r.Await(func(context.Context) error {
		if events := fmt.Sprint(r.Events("orders")); events != `[t null r {"id":1}]` {
			return fmt.Errorf("the events are %s", events)
		}
		return nil
	})
}
