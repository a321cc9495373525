//go:build integration

package postgres_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/test/servers"
)

const (
	bigRows = 3000
	// fourTables are copied in the order of their names. The second takes several ranges, and the last has no key.
	fourTables = `
		CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1);
		CREATE TABLE big (id int PRIMARY KEY, filler text); INSERT INTO big SELECT generate_series(1, 3000), repeat('x', 1500); ANALYZE big;
		CREATE TABLE c (id int PRIMARY KEY); INSERT INTO c VALUES (1);
		CREATE TABLE d (id int); ALTER TABLE d REPLICA IDENTITY FULL; INSERT INTO d VALUES (1);`
)

var mirror = source.Delivery{Replica: true, Mirror: true}

func bigReads(table string, first int) (reads []string) {
	for id := first; id <= bigRows; id++ {
		reads = append(reads, fmt.Sprint("read ", table, " ", id))
	}
	return reads
}

// crashInBig returns the first row of big that a snapshot did not deliver.
func (c *capture) crashInBig() int {
	c.crashAfter = 100
	if err := c.open(true).Read(c.Context(), nil, &c.record); !errors.Is(err, errCrashed) {
		c.Fatalf("the snapshot ended with %v", err)
	}
	copied := slices.DeleteFunc(c.take(), func(text string) bool { return !strings.HasPrefix(text, "read big") })
	if len(copied) == bigRows {
		c.Fatal("the table was copied in one range")
	}
	return len(copied) + 1
}

func (c *capture) payFirstDebt() []string {
	return c.scanRest(c.openScan(), source.Piece{Table: c.owed[0].Table, From: c.owed[0].From, Rows: 700})
}

func TestInterruptedSnapshotOwesOnlyWhatIsLeft(t *testing.T) {
	onOldestAndNewest(t, func(t *testing.T, server *servers.Postgres) {
		c := newCapture(t, server, fourTables)
		next := c.crashInBig()
		c.exec("DELETE FROM big WHERE id = 1; INSERT INTO d VALUES (2); ALTER TABLE big RENAME TO bigger")
		c.want(c.catchUp(), "owe public.bigger", "owe public.c", "delete big 1", "create d 2", "read d 1", "read d 2")
		c.want(c.payFirstDebt(), bigReads("bigger", next)...)
		c.want(c.catchUp())
	})
}

func TestPlaceAmongPagesIsVoidWhereRowsCanMoveUnseen(t *testing.T) {
	for name, void := range map[string]func(*capture){
		"rewritten":       func(c *capture) { c.exec("VACUUM FULL big"); c.catchUp() },
		"rewritten later": func(c *capture) { c.catchUp(); c.exec("VACUUM FULL big") },
		"updates skipped": func(c *capture) { c.delivery.Skipped = []change.Op{change.Update}; c.catchUp() },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCapture(t, servers.SharedPostgres(t), fourTables)
			c.crashInBig()
			void(c)
			c.want(c.payFirstDebt(), bigReads("big", 1)...)
		})
	}
}

func TestMirrorStartsAfreshATableThatWasRetypedWhileItsSnapshotWasStopped(t *testing.T) {
	c := newCapture(t, servers.SharedPostgres(t), fourTables)
	c.delivery = mirror
	c.crashInBig()
	c.exec("DELETE FROM big WHERE id = 1; ALTER TABLE big ALTER id TYPE bigint; INSERT INTO d VALUES (2)")
	c.want(c.catchUp(), "owe public.c", "copy d", "read d 1", "read d 2", "copy big", "owe public.big")
	if from := c.owed[1].From; from != (change.Cursor{}) {
		t.Errorf("it starts from %v", from)
	}
}

func TestSnapshotPastItsBudgetOwesTheRest(t *testing.T) {
	c := newCapture(t, servers.SharedPostgres(t), fourTables)
	c.values["snapshot.consistent.max.ms"], c.values["snapshot.mode"] = "1", "always"
	got := c.catchUp()
	if !slices.Contains(got, "owe public.c") {
		t.Fatal("nothing is owed")
	}
	got = slices.Concat(got[:slices.Index(got, "owe public.big")], c.payFirstDebt(), got[len(got)-1:])
	c.want(got, slices.Concat([]string{"read a 1"}, bigReads("big", 1), []string{"read d 1"})...)
}

func TestTableThatJoinsIsOwedOnceItsEarlierWritersHaveEnded(t *testing.T) {
	onOldestAndNewest(t, func(t *testing.T, server *servers.Postgres) {
		c := newCapture(t, server, oneRow+"CREATE TABLE later (id int PRIMARY KEY)")
		c.values["table.include.list"], c.delivery = "public.t", mirror
		c.catchUp()
		writer := c.begin("INSERT INTO later VALUES (1)")
		delete(c.values, "table.include.list")
		opened, after, done := c.open(true), c.checkpoint(), make(chan error, 1)
		go func() { done <- opened.Read(t.Context(), after, &c.record) }()
		c.await("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE query LIKE '%WITH held%' AND state = 'idle')")
		c.want(c.take())
		_, err := writer.Exec(t.Context(), "INSERT INTO later VALUES (2); COMMIT")
		servers.Must(t, errors.Join(err, <-done))
		c.want(c.take(), "copy later", "owe public.later")
		c.want(c.payFirstDebt(), "read later 1", "read later 2")
		c.exec("INSERT INTO later VALUES (3)")
		c.want(c.catchUp(), "create later 3")
	})
}

func TestTableThatJoinsTheIncludeListIsOwedUnlessTheLogHasAllItsRows(t *testing.T) {
	c := newCapture(t, servers.SharedPostgres(t), oneRow+"CREATE TABLE old (id int PRIMARY KEY); CREATE PUBLICATION dbz_publication FOR ALL TABLES")
	c.values["table.include.list"] = "public.t"
	c.catchUp()
	c.exec("CREATE TABLE new (id int PRIMARY KEY); INSERT INTO new VALUES (1)")
	delete(c.values, "table.include.list")
	c.want(c.catchUp(), "create new 1", "owe public.old")
}

func TestTableThatReplacesAMirroredOneIsCopiedWhole(t *testing.T) {
	for name, leave := range map[string]string{"dropped": "DROP TABLE t;", "renamed": "ALTER TABLE t RENAME TO old;"} {
		t.Run(name, func(t *testing.T) {
			c := newCapture(t, servers.SharedPostgres(t), oneRow)
			c.delivery = mirror
			c.catchUp()
			c.exec(leave + "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (2)")
			c.want(slices.DeleteFunc(c.catchUp(), func(text string) bool { return text == "describe old" }), "copy t", "read t 2")
		})
	}
}

func TestTableThatLeftThePublicationForAWhileIsAGap(t *testing.T) {
	for name, named := range map[string]string{"table": "TABLE t", "schema": "TABLES IN SCHEMA public"} {
		t.Run(name, func(t *testing.T) {
			c := newCapture(t, servers.SharedPostgres(t), oneRow+"CREATE PUBLICATION dbz_publication FOR "+named)
			hole := fmt.Sprintf("ALTER PUBLICATION dbz_publication DROP %s; UPDATE t SET n = n + 1; ALTER PUBLICATION dbz_publication ADD %[1]s", named)
			c.delivery = mirror
			c.catchUp()
			c.exec(hole)
			c.want(c.catchUp(), "copy t", "read t 1 1")

			c.delivery = source.Delivery{}
			c.exec(hole)
			err := c.open(true).Read(t.Context(), c.checkpoint(), &c.record)
			if fault.ClassOf(err) != fault.HistoryLost || !strings.Contains(err.Error(), "added again") {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestCheckFindsALostSlotUnlessTheConnectorWouldCarryOn(t *testing.T) {
	c := newCapture(t, servers.SharedPostgres(t), oneRow)
	c.catchUp()
	old := c.checkpoint()
	check := func(stored change.Checkpoint, want string) {
		t.Helper()
		err := c.open(false).CheckPosition(t.Context(), stored)
		if want == "" {
			servers.Must(t, err)
		} else if fault.ClassOf(err) != fault.HistoryLost || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	check(old, "")
	c.exec("INSERT INTO t VALUES (2, 0)")
	c.catchUp()
	const slots = " FROM pg_replication_slots WHERE database = current_database()"
	c.db.AwaitIdleSlots(c)
	check(old, "is ahead")
	c.exec("SELECT pg_drop_replication_slot(slot_name)" + slots)
	check(c.checkpoint(), "is missing")
	check(nil, "")
	c.values["snapshot.mode"] = "when_needed"
	check(c.checkpoint(), "")
}

func TestCopyOnRequestFollowsTheLogUpToItsCut(t *testing.T) {
	c := newCapture(t, servers.SharedPostgres(t), oneRow+"CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)")
	c.values["snapshot.mode"] = "no_data"
	c.catchUp()
	c.exec("INSERT INTO t VALUES (2, 0)")
	request := source.CopyRequest{Queries: map[string]string{"public.absent": ""}}
	if err := c.source.Copy(t.Context(), c.checkpoint(), request, &c.record); fault.ClassOf(err) != fault.BadRecord {
		t.Fatalf("got %v", err)
	}
	request.Queries = map[string]string{"public.t": "SELECT * FROM t WHERE id > 1"}
	servers.Must(t, c.source.Copy(t.Context(), c.checkpoint(), request, &c.record))
	c.want(c.take(), "create t 2 0", "read t 2 0")
	c.want(c.catchUp())
}

func TestResyncReplacesEveryTableAfterAGap(t *testing.T) {
	for name, test := range map[string]struct {
		delivery source.Delivery
		gap      func(*capture)
		opening  []string
	}{
		"lost slot": {mirror, func(c *capture) {
			c.db.AwaitIdleSlots(c)
			c.exec("SELECT pg_drop_replication_slot(current_database())")
		}, []string{"copy t"}},
		"another cluster": {source.Delivery{}, func(c *capture) {
			c.stored = []byte(strings.Replace(string(c.stored), `"rowtide_system":"`, `"rowtide_system":"1`, 1))
		}, []string{"truncate t"}},
		"lost publication": {source.Delivery{Replica: true}, func(c *capture) { c.exec("DROP PUBLICATION dbz_publication") }, []string{"truncate t", "copy t"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCapture(t, servers.SharedPostgres(t), oneRow)
			c.values["snapshot.mode"], c.delivery = "no_data", test.delivery
			c.catchUp()
			test.gap(c)
			c.exec("UPDATE t SET id = 2")
			if err := c.open(true).Read(t.Context(), c.checkpoint(), &c.record); !strings.Contains(fmt.Sprint(err), "rowtide resync") {
				t.Fatalf("got %v", err)
			}
			servers.Must(t, c.source.Copy(t.Context(), c.checkpoint(), source.CopyRequest{Resync: true}, &c.record))
			c.exec("INSERT INTO t VALUES (3, 0)")
			c.want(c.catchUp(), append(test.opening, "read t 2 0", "create t 3 0")...)
		})
	}
}
