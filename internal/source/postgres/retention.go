package postgres

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// slotUsage is a row of pg_replication_slots, beside the settings that limit it.
type slotUsage struct {
	Name, Database           string
	Active, Physical, Synced bool
	Invalidated              bool
	Reason                   string
	Bytes, Room, Limit       *int64
	UsualBytes               int64
	// IdleLimit is idle_replication_slot_timeout, and Idle how long the slot has been unused. Both are in milliseconds.
	IdleLimit, Idle *int64
}

// Retention implements source.Retainer. Any role may see all that it reads.
func (s *Source) Retention(ctx context.Context, _ []change.Checkpoint) (found source.Retention, err error) {
	err = s.withSession(ctx, func(s *session) error {
		rows, _ := s.conn.Query(ctx, `
			SELECT slot_name::text, coalesce(database::text, ''), active, slot_type = 'physical',
			       facts @> '{"synced": true}' AND pg_is_in_recovery(),
			       `+slotIsInvalid+`, coalesce(facts ->> 'invalidation_reason', ''),
			       (log_end - restart_lsn)::bigint, (facts ->> 'safe_wal_size')::bigint,
			       nullif(pg_size_bytes(current_setting('max_slot_wal_keep_size', true)), -1),
			       pg_size_bytes(current_setting('max_wal_size')),
			       (SELECT nullif(setting::bigint, 0) * 1000 FROM pg_settings WHERE name = 'idle_replication_slot_timeout'),
			       (extract(epoch FROM now() - (facts ->> 'inactive_since')::timestamptz) * 1000)::bigint
			FROM pg_replication_slots slot, to_jsonb(slot) facts, (
				SELECT CASE WHEN pg_is_in_recovery() THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())
				            ELSE pg_current_wal_lsn() END AS log_end) log`)
		slots, err := pgx.CollectRows(rows, pgx.RowToStructByPos[slotUsage])
		if err != nil {
			return fmt.Errorf("reading the slots: %w", err)
		}
		found.Instance = strconv.FormatInt(s.server.Run, 36)
		for _, slot := range slots {
			found.Holds = append(found.Holds, slot.hold(s.server.Version))
		}
		return nil
	})
	return found, err
}

func (u slotUsage) hold(version int) source.Hold {
	hold := source.Hold{Name: u.Name, Database: u.Database, Active: u.Active, Physical: u.Physical, Synced: u.Synced}
	if u.Invalidated {
		hold.Err = fault.HistoryLost.Errorf("the server has invalidated the slot (%s)", u.invalidation())
		return hold
	}
	if u.Bytes == nil {
		return hold // It has never been used, so no limit applies.
	}
	hold.Bytes, hold.Room, hold.Limit, hold.Swollen = new(max(*u.Bytes, 0)), u.Room, u.Limit, *u.Bytes > u.UsualBytes
	switch {
	case u.Limit != nil:
		hold.Extension = "for more room, raise max_slot_wal_keep_size"
	case version >= sinceSlotLimits:
		hold.Extension = "to keep it from filling the disk, set max_slot_wal_keep_size"
	}
	if u.IdleLimit == nil || u.Synced {
		return hold
	}
	hold.Window = new(time.Duration(*u.IdleLimit) * time.Millisecond)
	if u.Idle != nil && !u.Active {
		hold.Left = new(*hold.Window - time.Duration(*u.Idle)*time.Millisecond)
		hold.Extension = "for more time, raise idle_replication_slot_timeout"
		if u.Limit != nil {
			hold.Extension += " and max_slot_wal_keep_size"
		}
	}
	return hold
}

func (u slotUsage) invalidation() string {
	switch u.Reason {
	case "wal_removed":
		return "it outgrew max_slot_wal_keep_size"
	case "idle_timeout":
		return "it was unused for idle_replication_slot_timeout"
	case "rows_removed":
		return "the primary removed rows that it needed; see hot_standby_feedback"
	case "":
		return "see max_slot_wal_keep_size, and on a standby hot_standby_feedback"
	default:
		return u.Reason
	}
}

// DropSlot implements source.SlotDropper.
func (s *Source) DropSlot(ctx context.Context, name string) error {
	return s.withSession(ctx, func(s *session) error { return s.dropSlotNamed(ctx, name) })
}
