package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pgconnect"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// postgresClasses gives the class of the SQLSTATE codes that start in some way. The first that fits counts.
var postgresClasses = []struct {
	prefix string
	class  fault.Class
}{
	{"08P01", fault.Operator},  // The protocol was broken.
	{"08", fault.Transient},    // The connection failed.
	{"21", fault.BadRecord},    // Two rows of a statement have one key.
	{"22", fault.BadRecord},    // A value does not fit.
	{"23", fault.BadRecord},    // A constraint is violated.
	{"25006", fault.Transient}, // The server is read-only, as during a failover.
	{"25P0", fault.Transient},  // The server ended a transaction that took too long.
	{"40", fault.Transient},    // A deadlock, or another conflict.
	{"44", fault.BadRecord},    // A view's check option is violated.
	{"53", fault.Transient},    // Disk, memory or connections ran out.
	{"54000", fault.BadRecord}, // A row or an index entry is too large.
	{"55P03", fault.Transient}, // A lock was not to be had.
	{"57", fault.Transient},    // The server is starting or stopping, or somebody ended the session.
	{"P0001", fault.BadRecord}, // A trigger raised an exception.
}

func (c *postgresConn) classify(err error) error { return classifyPostgres(err, c.wire.IsClosed()) }

func classifyPostgres(err error, lost bool) error {
	if err == nil {
		return nil
	}
	refusal := pgconnect.Refusal(err)
	if refusal == nil {
		return classifyTransport(schema.PostgreSQL, pgconnect.WithoutRepeats(err), lost)
	}
	switch {
	case strings.HasPrefix(refusal.Code, "28"):
		return fault.Operator.Errorf("PostgreSQL: %w; %w", refusal, ErrLogin)
	case refusal.Code == "3D000":
		return fault.Operator.Errorf("PostgreSQL: %w; create it with CREATE DATABASE, or correct the URL", refusal)
	}
	class := fault.Operator
	for _, known := range postgresClasses {
		if strings.HasPrefix(refusal.Code, known.prefix) {
			class = known.class
			break
		}
	}
	return class.Errorf("PostgreSQL: %w%s", refusal, strings.TrimRight(fmt.Sprintf(" %.300s %s", refusal.Detail, refusal.Hint), " "))
}

// Unsupported reports whether PostgreSQL refused a statement because it cannot be used on that table.
func Unsupported(err error) bool {
	refusal, found := errors.AsType[*pgconn.PgError](err)
	return found && (refusal.Code == "0A000" || refusal.Code == "42809")
}

// Unreadable reports whether PostgreSQL may have refused some data for its binary form: that of another type, or of one
// that has none. Bits that are taken for another type may also be out of its range.
func Unreadable(err error) bool {
	refusal, found := errors.AsType[*pgconn.PgError](err)
	return found && slices.Contains([]string{"08P01", "22P03", "22P04", "22008", "22021", "42883", "XX000"}, refusal.Code)
}

// Duplicate reports whether PostgreSQL found that a table exists. Even IF NOT EXISTS does, if two sessions race.
func Duplicate(err error) bool {
	refusal, found := errors.AsType[*pgconn.PgError](err)
	return found && (refusal.Code == "42P07" || refusal.Code == "42710")
}
