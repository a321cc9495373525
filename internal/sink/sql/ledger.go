package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

const (
	ledgerTable = "_rowtide_checkpoints"
	// ledgerVersion is that of the meaning of the table's rows.
	ledgerVersion = "1"
	// overtakenVersion is that of a row whose checkpoint is only right when merged with those of the pipeline's shares.
	overtakenVersion = "2"
)

// ledger is the row of a pipeline, or of one of its shares, in the table of checkpoints. The row is never deleted, since
// an epoch that started again would let an old writer back in.
type ledger struct {
	conn     server.Conn
	settings *Settings
	row      string
}

func (s *Settings) ledger(conn server.Conn) ledger { return ledger{conn, s, s.Share.Row(s.Name)} }

// claim is the right to commit. The zero claim stands for a pipeline that has no row.
type claim struct {
	owner string
	epoch int64
}

// mark is the number by which a claim's session can be found.
func (c claim) mark() int64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, c.owner, c.epoch)
	return int64(hash.Sum64() >> 1)
}

// sideMark is that of its second session, if it has one.
func (c claim) sideMark() int64 { return c.mark() ^ 1 }

// claim raises the epoch and returns the checkpoint. An owner that has claimed before may do so again only if nobody
// else has since.
func (l ledger) claim(ctx context.Context, owner string, again bool) (claim, change.Checkpoint, error) {
	err := l.createTable(ctx, ledgerTable,
		"pipeline %s PRIMARY KEY, version integer NOT NULL, epoch bigint NOT NULL, owner %[2]s NOT NULL, checkpoint %[2]s NOT NULL")
	if err != nil {
		return claim{}, nil, err
	}
	previous, _, err := l.read(ctx)
	if err != nil {
		return claim{}, nil, err
	}
	if again && previous.epoch > 0 && previous.owner != owner {
		return claim{}, nil, l.fenced()
	}
	next := claim{owner, previous.epoch + 1}
	if err := l.conn.Mark(ctx, next.mark()); err != nil {
		return claim{}, nil, err
	}
	if err := l.replace(ctx, previous, next); err != nil {
		return claim{}, nil, err
	}
	// The previous writer may have committed until just now.
	_, checkpoint, err := l.read(ctx)
	return next, checkpoint, err
}

// take fences the row's writer, for somebody who will not write under it. Several shares may do that at once.
func (l ledger) take(ctx context.Context, owner string) (claim, error) {
	for {
		previous, _, err := l.read(ctx)
		if err != nil {
			return claim{}, err
		}
		next := claim{owner, previous.epoch + 1}
		if err = l.replace(ctx, previous, next); err == nil {
			_, err = l.run(ctx, "UPDATE "+ledgerTable+" SET version = "+overtakenVersion+" WHERE pipeline = ?", l.row)
		}
		if !errors.Is(err, errRival) {
			return next, err
		}
	}
}

var errRival = fault.Transient.Errorf("another writer is starting too")

func (l ledger) replace(ctx context.Context, previous, next claim) error {
	if previous.epoch == 0 {
		_, err := l.run(ctx, "INSERT INTO "+ledgerTable+" VALUES (?, "+ledgerVersion+", 1, ?, '')", l.row, next.owner)
		return err
	}
	// A frozen writer would hold its locks for ever. The epoch alone keeps it from committing, but not from altering a
	// table through its second session, which goes first because the first may hold the row.
	for _, mark := range []int64{previous.sideMark(), previous.mark()} {
		if err := l.conn.Evict(ctx, mark); err != nil {
			l.settings.Log.Warn("the previous writer's session could not be ended, and may hold locks", "cause", err)
		}
	}
	err := l.update(ctx, previous, "epoch = epoch + 1, owner = ?", next.owner)
	if fault.ClassOf(err) == fault.Fenced {
		return fmt.Errorf("pipeline %s: %w", l.settings.Name, errRival)
	}
	return err
}

// store records a checkpoint, and confirm only that the claim still holds. Either keeps the next claim waiting until
// the transaction ends.
func (l ledger) store(ctx context.Context, held claim, checkpoint change.Checkpoint) error {
	return l.update(ctx, held, "version = "+ledgerVersion+", checkpoint = ?", string(checkpoint))
}

func (l ledger) confirm(ctx context.Context, held claim) error {
	return l.update(ctx, held, "owner = ?", held.owner)
}

func (l ledger) update(ctx context.Context, held claim, assignments, argument string) error {
	found, err := l.run(ctx, "UPDATE "+ledgerTable+" SET "+assignments+" WHERE pipeline = ? AND owner = ? AND epoch = ?",
		argument, l.row, held.owner, strconv.FormatInt(held.epoch, 10))
	if err == nil && found == 0 {
		return l.fenced()
	}
	return err
}

func (l ledger) fenced() error {
	return fault.Fenced.Errorf("a newer writer of pipeline %s has taken over %s", l.settings.Name, l.settings.Destination())
}

func (l ledger) read(ctx context.Context) (held claim, checkpoint change.Checkpoint, err error) {
	query := "SELECT version, epoch, owner, checkpoint FROM " + ledgerTable + " WHERE pipeline = ?"
	rows, err := l.query(ctx, query, l.row)
	if err != nil || len(rows) == 0 {
		return claim{}, nil, err
	}
	version, epoch, owner, stored := rows[0][0], rows[0][1], rows[0][2], rows[0][3]
	if version != ledgerVersion && (version != overtakenVersion || l.settings.Share.Positions == nil) {
		return claim{}, nil, fault.Operator.Errorf(
			"the checkpoint of pipeline %s in %s has version %s, which needs a newer Rowtide", l.settings.Name, ledgerTable, version)
	}
	if stored != "" {
		checkpoint = change.Checkpoint(stored)
	}
	held.owner = owner
	held.epoch, err = strconv.ParseInt(epoch, 10, 64)
	return held, checkpoint, err
}

func (l ledger) exists(ctx context.Context, table string) (bool, error) {
	query := "SELECT 1 FROM information_schema.tables WHERE table_schema = database() AND table_name = ?"
	switch l.conn.Dialect() {
	case schema.PostgreSQL:
		query = "SELECT 1 WHERE to_regclass($1) IS NOT NULL"
	case schema.SQLite:
		query = "SELECT 1 FROM sqlite_schema WHERE name = ?"
	}
	rows, err := l.conn.Query(ctx, query, table)
	return len(rows) > 0, err
}

// createTable looks first, because even IF NOT EXISTS takes the privilege to create. The columns are a format that is
// given the types of a pipeline's name and of text.
func (l ledger) createTable(ctx context.Context, table, columns string) error {
	if exists, err := l.exists(ctx, table); exists || err != nil {
		return err
	}
	name, text, options := "text", "text", ""
	if l.conn.Dialect().IsMySQL() {
		name, text, options = "varbinary(767)", "longtext", " ENGINE = InnoDB CHARACTER SET utf8mb4"
	}
	return l.conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+table+" ("+fmt.Sprintf(columns, name, text)+")"+options)
}

func (l ledger) run(ctx context.Context, statement string, arguments ...driver.Value) (int64, error) {
	return l.conn.Run(ctx, l.conn.Dialect().Bind(statement), arguments)
}

func (l ledger) query(ctx context.Context, query string, arguments ...string) ([][]string, error) {
	return l.conn.Query(ctx, l.conn.Dialect().Bind(query), arguments...)
}
