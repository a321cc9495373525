package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/fault"
)

// slot is a row of pg_replication_slots.
type slot struct {
	Plugin, Database string
	Holder           int // The process that is using it, or zero.
	Confirmed        LSN
	Invalidated      bool
	// Failover is set if standbys keep a copy of it, and Synced on such a copy, also after a promotion.
	Failover, Synced bool
}

// slotIsInvalid is a condition on facts, a slot's row as JSON. The columns that tell differ from one release to the next.
const slotIsInvalid = `facts @> '{"wal_status": "lost"}' OR facts @> '{"conflicting": true}' OR facts ->> 'invalidation_reason' IS NOT NULL`

// findSlot returns the connector's slot, or nil.
func (s *session) findSlot(ctx context.Context) (*slot, error) {
	rows, _ := s.conn.Query(ctx, `
		SELECT coalesce(plugin, ''), coalesce(database, ''), coalesce(active_pid, 0),
		       coalesce(confirmed_flush_lsn, '0/0')::text, `+slotIsInvalid+`,
		       facts @> '{"failover": true}', facts @> '{"synced": true}'
		FROM pg_replication_slots slot, to_jsonb(slot) facts WHERE slot_name = $1`, s.settings.Slot.Name)
	found, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[slot])
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("reading slot %s: %w", s.settings.Slot.Name, err)
	}
	return found, nil
}

// awaitSlot is findSlot once nobody holds the slot. The server takes a moment to notice that a stream has ended.
func (s *session) awaitSlot(ctx context.Context) (*slot, error) {
	const patience, pause = 2 * time.Second, 10 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		found, err := s.findSlot(ctx)
		if found != nil && found.Synced && s.server.Standby {
			return nil, fault.Transient.Errorf("slot %s on this standby is a copy of the primary's, and can be read once the standby "+
				"is promoted; list the primary in database.hostname too", s.settings.Slot.Name)
		}
		if err != nil || found == nil || found.Holder == 0 {
			return found, err
		}
		if time.Now().After(deadline) {
			return nil, fault.Transient.Errorf("slot %s is in use by process %d. If that is another connector, give each its "+
				"own slot.name; if it is a dead connection, run: SELECT pg_terminate_backend(%[2]d);", s.settings.Slot.Name, found.Holder)
		}
	}
}

const runningTransactions = "transactions that are still writing; to find them, run: " +
	"SELECT * FROM pg_stat_activity WHERE backend_xid IS NOT NULL ORDER BY xact_start;"

func temporarySlot(conn *pgconn.PgConn) string { return fmt.Sprintf("rowtide_snapshot_%d", conn.PID()) }

func (s *session) createSlot(ctx context.Context, conn *pgconn.PgConn, temporary bool) (cut, error) {
	name, options := s.settings.Slot.Name, pglogrepl.CreateReplicationSlotOptions{Temporary: temporary}
	if temporary {
		name = temporarySlot(conn)
	} else if s.wantsFailover() {
		options.SnapshotAction = "(FAILOVER true)"
	}
	s.log.Info("creating a slot", "slot", name)
	awaited := runningTransactions
	if s.server.Standby {
		awaited = "the primary to log its running transactions; to hasten that, run there: SELECT pg_log_standby_snapshot();"
	}
	defer s.WarnIfSlow("nothing flows until slot " + name + " is created, which waits for " + awaited)()
	created, err := pglogrepl.CreateReplicationSlot(ctx, conn, quoteName(name), "pgoutput", options)
	if err != nil {
		return cut{}, fmt.Errorf("creating slot %s: %w", name, err)
	}
	lsn, err := pglogrepl.ParseLSN(created.ConsistentPoint)
	return cut{lsn, created.SnapshotName}, err
}

func (s *session) hasOtherSlots(ctx context.Context) (found bool, err error) {
	err = s.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND slot_name <> $1)",
		s.settings.Slot.Name).Scan(&found)
	return found, err
}

// dropSlot drops the slot if this database has it.
func (s *session) dropSlot(ctx context.Context) error {
	slot, err := s.awaitSlot(ctx)
	if err != nil || slot == nil || slot.Database != s.server.Database {
		return err
	}
	return s.dropSlotNamed(ctx, s.settings.Slot.Name)
}

// slotLock is the key of an advisory lock on the slot named $1.
const slotLock = "hashtext('rowtide'), hashtext($1)"

// reserveSlot keeps other sessions of ours from dropping the slot, which looks unused while it is read through SQL.
func (s *session) reserveSlot(ctx context.Context) error {
	_, err := s.conn.Exec(ctx, "SELECT pg_advisory_lock_shared("+slotLock+")", s.settings.Slot.Name)
	return err
}

func (s *session) dropSlotNamed(ctx context.Context, name string) error {
	s.log.Info("dropping the slot", "slot", name)
	_, err := s.conn.Exec(ctx, "SELECT pg_drop_replication_slot($1::text) FROM pg_advisory_xact_lock("+slotLock+")", name)
	if hasCode(err, codeLockTimeout) {
		return fault.Transient.Errorf("slot %s is in use by a pipeline that is catching up; stop that first", name)
	}
	return err
}

// requireSlotBehind follows the start of any reading, which silently goes on from the slot if that is ahead. Nobody held the
// slot until then. The next session names the gap.
func (s *session) requireSlotBehind(ctx context.Context) error {
	slot, err := s.findSlot(ctx)
	if err == nil && (slot == nil || slot.Confirmed > s.at.commit) {
		return fault.Transient.Errorf("somebody else has moved slot %s past %s", s.settings.Slot.Name, s.at.commit)
	}
	return err
}

// keepOnStandbys makes a failover slot of one that was created as an ordinary one.
func (s *session) keepOnStandbys(ctx context.Context, sender *pgconn.PgConn, slot *slot) error {
	if slot == nil || slot.Failover || !s.wantsFailover() {
		return nil
	}
	return sender.Exec(ctx, "ALTER_REPLICATION_SLOT "+quoteName(s.settings.Slot.Name)+" (FAILOVER true)").Close()
}

func (s *session) wantsFailover() bool {
	return s.settings.Slot.Failover && s.server.Version >= sinceFailoverSlots && !s.server.Standby
}

func (s *session) pluginOptions() map[string]string {
	options := map[string]string{"proto_version": "1", "publication_names": quoteName(s.settings.Publication.Name)}
	if s.server.Version >= sinceMessages {
		options["messages"] = "true"
	}
	for name, value := range s.settings.Slot.Options {
		options[strings.ToLower(name)] = value
	}
	return options
}

// peekCall is SQL for the slot's messages up to an LSN. It leaves the slot where it is.
func (s *session) peekCall(end LSN) string {
	arguments := []string{quoteText(s.settings.Slot.Name), quoteText(end.String()), "NULL"}
	for name, value := range s.pluginOptions() {
		arguments = append(arguments, quoteText(name), quoteText(value))
	}
	return "pg_logical_slot_peek_binary_changes(" + strings.Join(arguments, ", ") + ")"
}

func (s *session) pluginArguments() (arguments []string) {
	for name, value := range s.pluginOptions() {
		arguments = append(arguments, quoteName(name)+" "+quoteText(value))
	}
	return arguments
}
