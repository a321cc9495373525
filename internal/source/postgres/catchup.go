package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowtide/rowtide/internal/crash"
)

// A WAL sender makes a system call for each record that it reads and each message that it sends, which is most of what a small
// transaction costs it. So a backlog of those is read through SQL, a stretch of the log at a time, by the same decoder.
//
// A peek leaves the slot where it is. The slot is advanced only between stretches, to a position that is stored. Both routes
// start at a position's commit, so either can take over from the other anywhere.
//
// The server builds a stretch's whole result before it sends any, in a temporary file, and holds back vacuum until it is
// sent. Those two are bounded below. Whatever goes wrong with a stretch, the WAL sender goes on from where it ended.

// stretchLimits are in bytes of log, but for the times.
type stretchLimits struct {
	// least is worth the connection, and most keeps the temporary file small.
	least, most LSN
	// span bounds the log that a peek decodes, which starts before the oldest transaction that was open.
	span LSN
	// transaction is the average size above which the WAL sender is as fast.
	transaction LSN
	// patience is how long a stretch may take. A sink that is slower than that gains nothing.
	patience time.Duration
	// building is how much of that the server gets for making the result. Values that were compressed make one many times
	// larger than its log, and only a superuser may bound that in bytes.
	building time.Duration
	// review is how long stretches may follow each other with no look at the tables.
	review time.Duration
}

var usualStretches = stretchLimits{
	least: 16 << 20, most: 128 << 20, span: 512 << 20, transaction: 4 << 10,
	patience: 15 * time.Second, building: 3 * time.Second, review: 10 * time.Second,
}

// errReviewDue ends a session that has no watcher, so that the next one sees what has become of the tables and the slot.
var errReviewDue = errors.New("the database is due for a look")

// abandoned is a failure of the SQL route itself.
type abandoned struct{ error }

// catchUp delivers a backlog for as long as SQL is the faster route.
func (s *session) catchUp(ctx context.Context) error {
	if s.senderOnly || !s.server.advancesSlotsSafely() || s.server.Standby || s.settings.Slot.Hold {
		return nil
	}
	// A replica would store no position in the middle of a transaction or of a copy, and each stretch waits for one.
	if s.at.partial.xid != 0 && s.at.partial != s.stored.Load().partial || s.copyDue() || len(s.late) > 0 {
		return nil
	}
	err := s.readStretches(ctx)
	if cause, found := errors.AsType[abandoned](err); found && ctx.Err() == nil {
		s.log.Info("leaving the backlog to the WAL sender", "cause", cause.error)
		s.senderOnly = true
		return errReviewDue
	}
	return err
}

func (s *session) readStretches(ctx context.Context) error {
	end, err := s.nextStretch(ctx)
	if end == 0 {
		return err
	}
	s.log.Info("catching up through SQL", "slot", s.settings.Slot.Name, "lsn", s.at.commit)
	if err := s.reserveSlot(ctx); err != nil {
		return abandoned{err}
	}
	for began := time.Now(); ; {
		if err := s.advanceSlot(ctx); err != nil {
			return err
		}
		if end, err = s.nextStretch(ctx); end == 0 {
			return err
		}
		if time.Since(began) > s.stretches.review {
			return errReviewDue
		}
		decoder := newDecoder(s, 0)
		if s.settings.HeartbeatInterval > 0 {
			decoder.heartbeat()
		}
		err := decoder.readStretch(ctx, end)
		// Whatever follows these goes on from the position, so what led up to that must not be dropped.
		if _, left := errors.AsType[abandoned](err); err == nil || left || errors.Is(err, errTablesChanged) {
			err = cmp.Or(decoder.flush(ctx, true), err)
		}
		if err != nil {
			return err
		}
		crash.StretchRead.Visit()
	}
}

// nextStretch returns the end of the stretch that follows the position, or zero if the WAL sender should take over.
func (s *session) nextStretch(ctx context.Context) (LSN, error) {
	var flushed, restart LSN
	var transactions int32
	err := s.conn.QueryRow(ctx, `
		SELECT pg_current_wal_flush_lsn()::text, restart_lsn::text, greatest(age(catalog_xmin), 1)
		FROM pg_replication_slots WHERE slot_name = $1`, s.settings.Slot.Name).Scan(&flushed, &restart, &transactions)
	if err != nil {
		return 0, abandoned{fmt.Errorf("measuring the backlog: %w", err)}
	}
	limits := s.stretches
	end := min(flushed, cmp.Or(s.goal, flushed), s.at.commit+limits.most)
	if end < s.at.commit+limits.least || end-restart > limits.span || (flushed-restart)/LSN(transactions) > limits.transaction {
		return 0, nil
	}
	return end, nil
}

// advanceSlot moves the slot to the position, once that is stored.
func (s *session) advanceSlot(ctx context.Context) error {
	if err := s.store(ctx); err != nil {
		return err
	}
	_, err := s.conn.Exec(ctx, "SELECT pg_replication_slot_advance($1, $2::pg_lsn)", s.settings.Slot.Name, s.at.commit.String())
	if err != nil {
		return abandoned{fmt.Errorf("advancing the slot: %w", err)}
	}
	return nil
}

const limitTemporaryFiles = `SELECT set_config(name, '512MB', false) FROM pg_settings
	WHERE name = 'temp_file_limit' AND setting = '-1' AND current_setting('is_superuser')::bool`

// readStretch decodes every transaction whose commit starts between the position and an end.
func (d *decoder) readStretch(ctx context.Context, end LSN) error {
	config, patience := d.connectionConfig(), d.stretches.patience
	config.RuntimeParams["statement_timeout"] = fmt.Sprint(patience.Milliseconds())
	var notice error
	config.OnNotice = func(_ *pgconn.PgConn, sent *pgconn.Notice) { notice = errors.New(sent.Message) }
	conn, err := d.dialWith(ctx, config)
	if err != nil {
		return abandoned{err}
	}
	defer hangUp(conn.PgConn())
	// The server's own timeout does not fire while it waits for us to read, as we do not while the sink is stalled.
	socket := conn.PgConn().Conn()
	defer time.AfterFunc(patience, func() { _ = socket.Close() }).Stop()
	if _, err := conn.Exec(ctx, limitTemporaryFiles); err != nil {
		return abandoned{err}
	}

	notice = nil // Those of the initial statements do not count.
	peeking, cancel := context.WithCancel(ctx)
	defer cancel()
	slow := time.AfterFunc(d.stretches.building, cancel)
	result := conn.PgConn().ExecParams(peeking, "SELECT lsn, data FROM "+d.peekCall(end), nil, nil, nil, []int16{pgtype.BinaryFormatCode})
	more := result.NextRow()
	slow.Stop()
	if notice != nil { // It may say that changes were passed over, which the WAL sender will repeat.
		return abandoned{notice}
	}
	if err := d.requireSlotBehind(ctx); err != nil {
		return err
	}
	for now := time.Now().UnixMicro(); more; more = result.NextRow() {
		row := result.Values()
		if err := d.decode(ctx, LSN(binary.BigEndian.Uint64(row[0])), now, row[1]); err != nil {
			return err
		}
		if d.due() {
			if err := d.flush(ctx, false); err != nil {
				return err
			}
		}
	}
	if _, err := result.Close(); err != nil {
		return abandoned{err}
	}
	return d.advance(end)
}
