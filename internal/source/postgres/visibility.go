package postgres

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/source"
)

// A commit reaches the log before other sessions can see it: for a moment as a rule, and for as long as a synchronous
// standby takes to answer. Until it is visible the transaction keeps its locks. So a view of a table has every change
// that was streamed once no transaction that may have been streamed holds a lock for writing to that table.

const (
	writerPause = 5 * time.Millisecond
	// mostStreamed is how many transactions are noted before those that have ended are forgotten.
	mostStreamed = 1 << 14
)

// streamed holds the ids of the transactions that may have been delivered without being visible yet.
type streamed struct {
	mutex sync.Mutex
	// open is set while a stream keeps the list. At any other time, any transaction may have been delivered.
	open bool
	ids  []uint32
}

// start takes it that an earlier stream delivered every transaction that is still running.
func (s *streamed) start(ctx context.Context, conn *pgx.Conn) error {
	running, err := runningIDs(ctx, conn)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.open, s.ids = err == nil, running
	return err
}

func (s *streamed) stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.open = false
}

// add is called by the stream alone.
func (s *streamed) add(ctx context.Context, conn *pgx.Conn, id uint32) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ids = append(s.ids, id); len(s.ids) < mostStreamed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	running, err := runningIDs(ctx, conn)
	if err == nil {
		s.ids = slices.DeleteFunc(s.ids, func(id uint32) bool { return !slices.Contains(running, id) })
	}
	return err
}

func (s *streamed) mayHold(id uint32) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return !s.open || slices.Contains(s.ids, id)
}

func runningIDs(ctx context.Context, conn *pgx.Conn) ([]uint32, error) {
	rows, _ := conn.Query(ctx, "SELECT transactionid::text::oid FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock'")
	return pgx.CollectRows(rows, pgx.RowTo[uint32])
}

// writer is a transaction that holds a lock for writing to a table.
type writer struct {
	ID uint32
	// Uncommitted is set if it is certainly not committing. The server hides that from most other roles.
	Uncommitted bool
}

func includes(writers []writer, id uint32) bool {
	return slices.ContainsFunc(writers, func(w writer) bool { return w.ID == id })
}

func (s *session) findWriters(ctx context.Context, tables []*table) ([]writer, error) {
	rows, _ := s.conn.Query(ctx, `
		WITH held AS (SELECT * FROM pg_locks WHERE granted)
		SELECT transactionid::text::oid, EXISTS (
		    SELECT FROM pg_stat_activity a WHERE a.pid = own.pid AND backend_type = 'client backend' AND state = 'idle in transaction')
		FROM held own WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND virtualtransaction IN (
		    SELECT virtualtransaction FROM held
		    WHERE relation = ANY ($1::oid[]) AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock', 'SIReadLock')
		    AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`, oidsOf(leavesOf(tables)))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[writer])
}

// awaitWriters waits until each transaction that is writing to the tables now has ended, or no longer matters.
func (s *session) awaitWriters(ctx context.Context, tables []*table, matters func(writer) bool) error {
	awaited, err := s.findWriters(ctx, tables)
	awaited = slices.DeleteFunc(awaited, func(w writer) bool { return !matters(w) })
	if err != nil || len(awaited) == 0 {
		return err
	}
	defer s.WarnIfSlow("table " + tables[0].String() + " waits to be read, because of " + runningTransactions)()
	for pause := writerPause; len(awaited) > 0; pause = min(2*pause, time.Second) {
		if err := source.Sleep(ctx, pause); err != nil {
			return err
		}
		still, err := s.findWriters(ctx, tables)
		if err != nil {
			return err
		}
		awaited = slices.DeleteFunc(still, func(w writer) bool {
			return !matters(w) || !includes(awaited, w.ID)
		})
	}
	return nil
}

// awaitVisible waits until a new view of a table would have every change up to a position.
func (s *session) awaitVisible(ctx context.Context, t *table, at position) error {
	// A standby shows a commit as it replays it, and streams it only afterwards.
	for s.server.Standby {
		var replayed bool
		err := s.conn.QueryRow(ctx, "SELECT pg_last_wal_replay_lsn() >= $1::pg_lsn OR NOT pg_is_in_recovery()", at.commit.String()).Scan(&replayed)
		if err != nil || replayed {
			return err
		}
		if err := source.Sleep(ctx, 10*writerPause); err != nil {
			return err
		}
	}
	return s.awaitWriters(ctx, []*table{t}, func(w writer) bool { return !w.Uncommitted && s.streamed.mayHold(w.ID) })
}
