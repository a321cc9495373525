//go:build integration

package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres"
	"github.com/rowtide/rowtide/test/servers"
)

// newBacklog leaves a slot behind by some one-row transactions. Another is open across them all, and commits last.
func newBacklog(t *testing.T, rows int) (c *capture, want []string) {
	c = newCapture(t, servers.SharedPostgres(t), "CREATE TABLE notes (id int PRIMARY KEY, filler text)")
	c.catchUp()
	open := c.begin("INSERT INTO notes VALUES (0)")
	c.exec(fmt.Sprintf(`DO $$ BEGIN FOR id IN 1..%d LOOP INSERT INTO notes VALUES (id, repeat('x', 1000)); COMMIT; END LOOP; END $$`, rows))
	_, err := open.Exec(c.Context(), "COMMIT")
	servers.Must(c, err)
	for id := range rows {
		want = append(want, fmt.Sprint("create notes ", id+1))
	}
	return c, append(want, "create notes 0")
}

// interrupted is an output that does something before it takes its first changes.
type interrupted struct {
	source.Output
	interrupt func()
}

func (i interrupted) Send(ctx context.Context, batch *change.Batch) error {
	if len(batch.Changes) > 0 {
		i.interrupt()
	}
	return i.Output.Send(ctx, batch)
}

func (c *capture) readInStretches(size postgres.LSN, patience time.Duration, meanwhile func()) error {
	opened := c.open(true)
	opened.ReadInStretches(size, patience)
	return opened.Read(c.Context(), c.checkpoint(), interrupted{&c.record, sync.OnceFunc(meanwhile)})
}

// peeking is a condition on pg_stat_activity.
const peeking = "datname = current_database() AND query LIKE 'SELECT lsn, data FROM%'"

func TestBacklogArrivesOnceThroughStretchesAndCrashes(t *testing.T) {
	c, want := newBacklog(t, 3000)
	for _, crashAfter := range []int{1, 700, 2500} {
		c.crashAfter = crashAfter
		err := c.readInStretches(100_003, time.Minute, func() {
			c.await("SELECT NOT active FROM pg_replication_slots WHERE database = current_database()") // No WAL sender has it.
		})
		if !errors.Is(err, errCrashed) {
			t.Fatalf("reading ended with %v", err)
		}
	}
	servers.Must(t, c.readInStretches(100_003, time.Minute, func() {}))
	c.want(c.take(), want...)
	c.exec("INSERT INTO notes VALUES (-1)")
	c.want(c.catchUp(), "create notes -1")
}

func TestWALSenderTakesOverInTheMiddleOfAStretch(t *testing.T) {
	const rows = 20_000 // More than the sockets hold.
	for name, test := range map[string]struct {
		patience time.Duration
		stop     func(*capture)
	}{
		"that the server ends": {time.Minute, func(c *capture) {
			c.await("SELECT coalesce(bool_or(pg_terminate_backend(pid)), false) FROM pg_stat_activity WHERE " + peeking)
		}},
		"that a stalled sink holds up": {6 * time.Second, func(c *capture) {
			c.await("SELECT count(*) = 1 FROM pg_stat_activity WHERE " + peeking)
			c.await("SELECT count(*) = 0 FROM pg_stat_activity WHERE " + peeking)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c, want := newBacklog(t, rows)
			servers.Must(t, c.readInStretches(1<<30, test.patience, func() { test.stop(c) }))
			c.want(c.take(), want...)
		})
	}
}

func TestBacklogIsStreamedWhereTemporaryFilesAreLimited(t *testing.T) {
	c, want := newBacklog(t, 3000)
	c.values["database.initial.statements"] = "SET temp_file_limit = 512; SET work_mem = 1024"
	servers.Must(t, c.readInStretches(1<<30, time.Minute, func() {
		c.await("SELECT active FROM pg_replication_slots WHERE database = current_database()")
	}))
	c.want(c.take(), want...)
}

const advanceSlot = "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) FROM pg_replication_slots WHERE database = current_database();"

func TestSlotThatIsMovedDuringAStretchIsAGap(t *testing.T) {
	for size, script := range map[postgres.LSN]string{
		100_003: advanceSlot,
		1 << 30: advanceSlot + "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE " + peeking,
	} {
		c, _ := newBacklog(t, 20_000)
		if err := c.readInStretches(size, time.Minute, func() { c.exec(script) }); fault.ClassOf(err) != fault.HistoryLost {
			t.Errorf("after %s, reading ended with %v", script, err)
		}
	}
}

func TestSlotThatIsMovedDuringTheSnapshotIsAGap(t *testing.T) {
	c := newCapture(t, servers.SharedPostgres(t), "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)")
	err := c.open(false).Read(c.Context(), nil, interrupted{&c.record, sync.OnceFunc(func() {
		c.exec("INSERT INTO notes VALUES (2);" + advanceSlot)
	})})
	if fault.ClassOf(err) == fault.Transient {
		err = c.open(true).Read(c.Context(), c.checkpoint(), &c.record)
	}
	if fault.ClassOf(err) != fault.HistoryLost {
		t.Errorf("reading ended with %v", err)
	}
}

func TestSlotIsNotDroppedWhileItIsReadThroughSQL(t *testing.T) {
	c, want := newBacklog(t, 3000)
	c.values["snapshot.lock.timeout.ms"] = "200"
	servers.Must(t, c.readInStretches(1<<30, time.Minute, func() {
		if err := c.source.Remove(c.Context()); !strings.Contains(fmt.Sprint(err), "catching up") {
			t.Errorf("removing it ended with %v", err)
		}
	}))
	c.want(c.take(), want...)
}

func TestInitialStatementsChangeNoValue(t *testing.T) {
	c := newCapture(t, servers.SharedPostgres(t), "CREATE TABLE notes (id float8 PRIMARY KEY); INSERT INTO notes VALUES (0.1234567890123)")
	c.values["database.initial.statements"] = "SET extra_float_digits = -5"
	c.want(c.catchUp(), "read notes 0.1234567890123")
	c.exec("INSERT INTO notes VALUES (0.9876543210987)")
	servers.Must(t, c.readInStretches(1<<30, time.Minute, func() {}))
	c.want(c.take(), "create notes 0.9876543210987")
}
