package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// The releases that brought what the source uses, as server_version_num gives them.
const (
	oldestSupported       = 100000
	sinceTruncate         = 110000
	sinceStoredDefaults   = 110000
	sinceIncludedColumns  = 110000
	sinceGeneratedColumns = 120000
	sincePartitionTrees   = 120000
	sinceSlotCopies       = 120000
	sinceRootPublication  = 130000
	sinceSlotLimits       = 130000
	sinceMessages         = 140000
	sinceTIDRanges        = 140000
	sinceRowFilters       = 150000
	sinceStandbyDecoding  = 160000
	sinceFailoverSlots    = 170000
	sincePublishGenerated = 180000
)

// server is what the source needs to know about the server and its own role.
type server struct {
	Version  int
	Database string
	// Role and Publication are names, quoted as SQL needs.
	Role, Publication string

	WALLevel                  string
	MaxSlots, UsedSlots       int
	MaxSenders, UsedSenders   int
	SenderTimeoutMillis       int64
	LockSpace, MaxConnections int
	MayReplicate, MayCreate   bool
	// OnRDS is set on Amazon RDS, which withholds the REPLICATION attribute and has a role in its place.
	OnRDS bool

	// Run is when the server started, in microseconds.
	Run int64
	// Feedback is hot_standby_feedback, and AwaitsStandbys says that synchronized_standby_slots is set.
	Standby, Feedback, AwaitsStandbys bool
}

const runOfServer = "(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint"

func inspectServer(ctx context.Context, conn *pgx.Conn, publication string) (server, error) {
	rows, _ := conn.Query(ctx, `
		SELECT current_setting('server_version_num')::int, current_database(),
		       quote_ident(current_user), quote_ident($1),
		       current_setting('wal_level'),
		       current_setting('max_replication_slots')::int, (SELECT count(*) FROM pg_replication_slots),
		       current_setting('max_wal_senders')::int, (SELECT count(*) FROM pg_stat_replication),
		       (SELECT setting::bigint FROM pg_settings WHERE name = 'wal_sender_timeout'),
		       current_setting('max_locks_per_transaction')::int * current_setting('max_connections')::int, current_setting('max_connections')::int,
		       rolsuper OR rolreplication OR EXISTS (
		           SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER')),
		       has_database_privilege(current_database(), 'CREATE'),
		       EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication'),
		       `+runOfServer+`, pg_is_in_recovery(), current_setting('hot_standby_feedback')::bool,
		       coalesce(current_setting('synchronized_standby_slots', true), '') <> ''
		FROM pg_roles WHERE rolname = current_user`, publication)
	found, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[server])
	if err != nil {
		return server{}, fmt.Errorf("reading the server's settings: %w", err)
	}
	return found, nil
}

// isGenerated is SQL for a condition on a row of pg_attribute.
func (s server) isGenerated() string {
	return s.since(sinceGeneratedColumns, "attgenerated <> ''", "false")
}

// since returns SQL that the server understands from a release on, or what stands in for it before.
func (s server) since(version int, sql, before string) string {
	if s.Version >= version {
		return sql
	}
	return before
}

func (s server) hasSpareSlot() bool   { return s.UsedSlots < s.MaxSlots }
func (s server) hasSpareSender() bool { return s.UsedSenders < s.MaxSenders }

// advancesSlotsSafely is false before the releases of May 2025, in which pg_replication_slot_advance could let vacuum remove
// catalog rows that decoding still needed.
func (s server) advancesSlotsSafely() bool {
	major, minor := s.Version/10000, s.Version%10000
	return major >= 13 && minor >= map[int]int{13: 21, 14: 18, 15: 13, 16: 9, 17: 5}[major]
}

// statusInterval is how often the server must hear from a stream, with a wide margin.
func (s server) statusInterval() time.Duration {
	const usual = 5 * time.Second
	if s.SenderTimeoutMillis == 0 {
		return usual
	}
	return min(usual, time.Duration(s.SenderTimeoutMillis)*time.Millisecond/4)
}
