//go:build integration

package mysql_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql"
	"github.com/rowtide/rowtide/test/servers"
)

// capture is a source on a database of its own, and the sink that keeps its rows as text.
type capture struct {
	*testing.T
	db     *servers.MySQLDatabase
	values config.Values
	source *mysql.Source
	// delivery says what kind the sink is. whole is set if it cannot take a copy in parts, and endless if it waits for more.
	delivery       source.Delivery
	whole, endless bool

	checkpoint change.Checkpoint
	rows       map[string][]string
	// onRows, if set, runs before each batch that has rows.
	onRows func()
}

func newCapture(t *testing.T, server *servers.MySQL) *capture {
	db := server.NewDatabase(t)
	return &capture{T: t, db: db, rows: map[string][]string{}, values: config.Values{
		"database.hostname": servers.Host, "database.port": strconv.Itoa(server.Port()), "database.include.list": db.Name,
		"database.user": servers.MySQLCaptureUser, "database.password": servers.MySQLPassword, "snapshot.max.threads": "3",
	}}
}

func (c *capture) exec(script string) { c.db.Exec(c, script) }

// logInWith switches to a new account that holds only some grants, in which DB stands for the database.
func (c *capture) logInWith(grants ...string) {
	account := fmt.Sprintf("'%.30s'@'%%'", c.db.Name)
	c.exec("CREATE USER " + account + " IDENTIFIED BY '" + servers.MySQLPassword + "'")
	for _, grant := range grants {
		c.exec("GRANT " + strings.ReplaceAll(grant, "DB.", c.db.Name+".") + " TO " + account)
	}
	c.values["database.user"] = fmt.Sprintf("%.30s", c.db.Name)
}

func (c *capture) open() *mysql.Source {
	settings := mysql.Settings{}
	servers.Must(c, settings.Properties().Apply(c.values, config.Providers{}).Problems.Err())
	settings.Replica, settings.Mirror, settings.UntilCaughtUp = c.delivery.Replica, c.delivery.Mirror, !c.endless
	settings.Snapshot.Whole = func() bool { return c.whole }
	if c.delivery.Mirror {
		settings.Cascades.Sink = change.AllCascades
	}
	c.source = mysql.New(settings, slog.New(slog.NewTextHandler(c.Output(), nil)))
	return c.source
}

func (c *capture) read() error { return c.open().Read(c.Context(), c.checkpoint, c) }

func (c *capture) catchUp() { servers.Must(c, c.read()) }

func (c *capture) Send(_ context.Context, batch *change.Batch) error {
	for _, next := range batch.Changes {
		if next.Op != change.Read && next.Op != change.Create {
			continue
		}
		if c.onRows != nil {
			c.onRows()
		}
		c.rows[next.Table.Name] = append(c.rows[next.Table.Name], spellRow(batch, next.Table, next.After))
	}
	position, attachment := batch.Checkpoint.Split()
	if attachment == "" {
		_, attachment = c.checkpoint.Split()
	}
	c.checkpoint = position.With(attachment)
	c.source.Acknowledge(batch.Checkpoint)
	return nil
}

func spellRow(batch *change.Batch, table *change.Table, row change.Row) string {
	cells := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		cells[i] = strings.Trim(column.Type.Format(batch.Value(row, i)), `"`)
	}
	return strings.Join(cells, "|")
}

func lastCells(rows []string) (cells []string) {
	for _, row := range rows {
		cells = append(cells, row[strings.LastIndex(row, "|")+1:])
	}
	return cells
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

func (c *capture) stored(query string) (rows []string) {
	for _, row := range c.db.Rows(c, query) {
		rows = append(rows, strings.Join(row, "|"))
	}
	return rows
}

func (c *capture) want(what string, got, want []string) {
	c.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			c.Fatalf("%s has %d rows and should have %d; from row %d on, got %q, want %q",
				what, len(got), len(want), i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
}

func (c *capture) wantEachRowOnce(tables ...string) {
	c.Helper()
	for _, table := range tables {
		c.want(table, sorted(c.rows[table]), sorted(c.stored("SELECT * FROM "+table)))
	}
}

// numbers makes a table of that name, whose n runs from 0 to 2^doublings - 1.
func (c *capture) numbers(doublings int) {
	var script strings.Builder
	script.WriteString("CREATE TABLE numbers (n int PRIMARY KEY); INSERT INTO numbers VALUES (0);")
	for i := range doublings {
		fmt.Fprintf(&script, "INSERT INTO numbers SELECT n + %d FROM numbers;", 1<<i)
	}
	c.exec(script.String())
}

// write keeps some connections running a script, with a new number each time. Stopping returns the longest that one took.
func (c *capture) write(connections int, script string) (stop func() time.Duration) {
	pool, err := c.db.Open()
	servers.Must(c, err)
	pool.SetMaxIdleConns(connections)
	var writers sync.WaitGroup
	var number atomic.Int64
	var stopped atomic.Bool
	longest := make([]time.Duration, connections)
	for i := range connections {
		writers.Go(func() {
			for !stopped.Load() {
				began := time.Now()
				if _, err := pool.ExecContext(c.Context(), fmt.Sprintf(script, number.Add(1))); err != nil {
					c.Error(err)
					return
				}
				longest[i] = max(longest[i], time.Since(began))
			}
		})
	}
	stop = func() time.Duration {
		stopped.Store(true)
		writers.Wait()
		pool.Close()
		return slices.Max(longest)
	}
	c.Cleanup(func() { stop() })
	c.await(func() bool { return number.Load() > 20 })
	return stop
}

// forbidQuiet makes MySQL look as if a commit were always under way, so that a snapshot has to lock.
func (c *capture) forbidQuiet() {
	if c.db.Server.MariaDB {
		return
	}
	pool, err := c.db.Open()
	servers.Must(c, err)
	c.Cleanup(func() { pool.Close() })
	_, err = pool.ExecContext(c.Context(), "SET gtid_next = '"+c.stored("SELECT UUID()")[0]+":1'")
	servers.Must(c, err)
}

func (c *capture) await(condition func() bool) {
	servers.Eventually(c, func(context.Context) error {
		if !condition() {
			return context.DeadlineExceeded
		}
		return nil
	})
}

func TestSnapshotUnderWritesMeetsTheStreamExactly(t *testing.T) {
	const replication = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*"
	cases := map[string]struct {
		engine, locking string
		grants          []string
	}{
		"global lock": {engine: "InnoDB"},
		"table locks": {engine: "InnoDB", grants: []string{replication, "SELECT, LOCK TABLES ON DB.*"}},
		"MyISAM":      {engine: "MyISAM"},
		"extended":    {engine: "MyISAM", locking: "extended"},
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			captureBoth(t, func(c *capture) {
				c.numbers(12)
				c.exec("CREATE TABLE ledger (n int) ENGINE = " + cases[name].engine)
				if cases[name].grants != nil {
					c.logInWith(cases[name].grants...)
				}
				c.values["snapshot.locking.mode"] = cases[name].locking
				c.forbidQuiet()
				stopLedger, stopNumbers := c.write(2, "INSERT INTO ledger VALUES (%d)"), c.write(2, "INSERT INTO numbers VALUES (-%d)")
				c.catchUp()
				stopLedger()
				stopNumbers()
				c.catchUp()
				c.wantEachRowOnce("ledger", "numbers")
			})
		})
	}
}

func TestSnapshotWithNoLockLosesNothing(t *testing.T) {
	captureBoth(t, func(c *capture) {
		c.numbers(12)
		c.logInWith("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT ON DB.*")
		c.values["snapshot.locking.mode"] = "none"
		stop := c.write(4, "INSERT INTO numbers VALUES (-%d)")
		c.catchUp()
		stop()
		c.catchUp()
		c.rows["numbers"] = slices.Compact(sorted(c.rows["numbers"]))
		c.wantEachRowOnce("numbers")
	})
}

// sleepIn starts a statement that sleeps, and returns the function that ends it.
func (c *capture) sleepIn(statement string) (end func()) {
	var running sync.WaitGroup
	running.Go(func() { _ = c.db.Run(c.Context(), statement) }) // It is killed.
	var sleepers []string
	c.await(func() bool {
		sleepers = c.stored("SELECT ID FROM information_schema.PROCESSLIST WHERE STATE = 'User sleep' AND DB = '" + c.db.Name + "'")
		return len(sleepers) > 0
	})
	return func() {
		c.exec("KILL QUERY " + sleepers[0])
		running.Wait()
	}
}

func TestLongQueryDoesNotMakeTheSnapshotStallWriters(t *testing.T) {
	for _, long := range []struct {
		name, statement string
		blocks          bool
	}{
		{"read", "SELECT SLEEP(60) FROM busy LIMIT 1", false},
		{"write elsewhere", "INSERT INTO aside SELECT SLEEP(60)", false},
		{"open transaction", "BEGIN; INSERT INTO busy VALUES (0); SELECT SLEEP(60) FROM busy LIMIT 1", true},
	} {
		t.Run(long.name, func(t *testing.T) {
			c := newCapture(t, servers.SharedMySQL(t))
			c.exec("CREATE TABLE busy (n int); CREATE TABLE aside (n int)")
			c.values["table.include.list"] = c.db.Name + ".busy"
			if long.blocks {
				c.values["snapshot.lock.timeout.ms"] = "0"
			}
			c.forbidQuiet()
			stop := c.write(2, "INSERT INTO busy VALUES (%d)")
			end := c.sleepIn(long.statement)
			if err := c.read(); long.blocks != (err != nil) || long.blocks && fault.ClassOf(err) != fault.Transient {
				t.Errorf("the snapshot gave %v", err)
			}
			if longest := stop(); longest > 5*time.Second {
				t.Errorf("a write took %s", longest)
			}
			end()
			delete(c.values, "snapshot.lock.timeout.ms")
			c.catchUp()
			c.wantEachRowOnce("busy")
		})
	}
}

func TestBusyServerAndNoRightToLockNamesTheGrant(t *testing.T) {
	c := newCapture(t, servers.SharedMySQL(t))
	c.exec("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	c.logInWith("SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	c.forbidQuiet()
	c.exec(remedy.FindStringSubmatch(fmt.Sprint(c.read()))[1])
	c.catchUp()
	c.wantEachRowOnce("t")
}

func TestRangesCoverEachRowOnceInKeyOrder(t *testing.T) {
	tables := map[string]struct{ columns, values string }{
		"dense":   {"a int, PRIMARY KEY (a)", "n - 300"},
		"skewed":  {"a bigint unsigned, PRIMARY KEY (a)", "IF(n % 100, n, 18446744073709551615 - n)"},
		"labels":  {"a enum('z', 'a'), b int, PRIMARY KEY (a, b)", "n % 2 + 1, n"},
		"keyless": {"a int", "n"},
	}
	captureBoth(t, func(c *capture) {
		c.numbers(10)
		c.values["column.exclude.list"] = `.*\.pad` // It makes each table one of several ranges.
		for name, table := range tables {
			c.exec(fmt.Sprintf(`SET sql_log_bin = 0; CREATE TABLE %s (%s, n int, pad text);
				INSERT INTO %[1]s SELECT %[3]s, n, REPEAT('x', 4000) FROM numbers; ANALYZE TABLE %[1]s`, name, table.columns, table.values))
		}
		c.catchUp()
		for name := range tables {
			c.want(name, lastCells(c.rows[name]), c.stored("SELECT n FROM "+name))
		}
	})
}

func TestDDLWaitsForTheSnapshotOnlyOnCopiedTables(t *testing.T) {
	captureBoth(t, func(c *capture) {
		c.numbers(13)
		c.exec("CREATE TABLE other (n int); CREATE TABLE zebra (n int); INSERT INTO zebra VALUES (1)")
		c.values["table.exclude.list"] = c.db.Name + ".other"
		c.onRows = sync.OnceFunc(func() {
			c.exec("SET lock_wait_timeout = 1; ALTER TABLE other ADD m int")
			if err := c.db.Run(c.Context(), "SET lock_wait_timeout = 1; TRUNCATE zebra"); err == nil {
				c.Error("a table was emptied before it was read")
			}
		})
		c.catchUp()
		c.want("zebra", c.rows["zebra"], []string{"1"})
	})
}

func TestOverrideChoosesRowsColumnsAndOrder(t *testing.T) {
	captureBoth(t, func(c *capture) {
		c.exec("CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 10, 100), (2, 20, 200), (3, 30, 300);" +
			"CREATE TABLE skipped (id int); INSERT INTO skipped VALUES (1); CREATE TABLE _rowtide_own (id int); INSERT INTO _rowtide_own VALUES (1)")
		const overrides = "snapshot.select.statement.overrides"
		table := c.db.Name + ".t"
		c.values["snapshot.include.collection.list"], c.values[overrides] = table+",.*own", table
		c.values[overrides+"."+table] = "SELECT b FROM " + table
		if err := c.read(); err == nil || !strings.Contains(err.Error(), "must select the key's column id") {
			c.Fatal(err)
		}
		c.values[overrides+"."+table] = "SELECT b, 'extra', id FROM " + table + " WHERE id > 1 ORDER BY id DESC;"
		c.catchUp()
		c.want("the tables", slices.Collect(maps.Keys(c.rows)), []string{"t"})
		c.want("t", c.rows["t"], []string{"3|(not logged)|300", "2|(not logged)|200"})
	})
}

func TestStructuresThatSeveralConnectionsReadAreAllThere(t *testing.T) {
	c := newCapture(t, servers.SharedMariaDB(t))
	var script strings.Builder
	var want, got []string
	for n := range 210 {
		fmt.Fprintf(&script, "CREATE TABLE t%03d (c%03[1]d int) ENGINE = MEMORY;", n)
		want = append(want, fmt.Sprintf("t%03d.c%03[1]d", n))
	}
	c.exec(script.String())
	tables, err := c.open().Tables(t.Context())
	servers.Must(t, err)
	for _, table := range tables {
		got = append(got, table.Name+"."+table.Columns[0].Name)
	}
	if !slices.Equal(sorted(got), want) {
		t.Errorf("got %v", got)
	}
}
