package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pgconnect"
)

// The SQLSTATE codes that get special treatment.
const (
	codeUndefinedTable  = "42P01"
	codeUndefinedColumn = "42703"
	codeUndefinedObject = "42704"
	codeBadParameter    = "22023"
	codeDuplicateObject = "42710"
	codeUniqueViolation = "23505"
	codeUndefinedFile   = "58P01"
	codeWrongState      = "55000"
	codeLockTimeout     = "55P03"

	codeInsufficientPrivilege = "42501"
	classBadStatement         = "42"
)

// transientCodes are prefixes of the SQLSTATE codes that pass by themselves.
var transientCodes = []string{
	"08",    // The connection failed.
	"25P0",  // The server ended a transaction that took too long.
	"40",    // A conflict with another transaction, or with recovery.
	"531",   // The disk is full.
	"532",   // The server is out of memory.
	"533",   // Too many connections.
	"55006", // The slot is still held, perhaps by our own last connection.
	codeLockTimeout,
	"57", // The server is starting or stopping, or somebody ended our session.
}

// loginProperties gives the property that is to blame for each way in which a login is refused.
var loginProperties = map[string]string{"28P01": "database.password", "28000": "database.user", "3D000": "database.dbname"}

// loginError keeps only the server's own words. The driver's also tell of attempts that fell back as they should.
type loginError struct{ property, reason string }

func (e loginError) Error() string {
	return "PostgreSQL refused the login: " + e.reason + "; check " + e.property
}

// classify gives an error from the driver its class. Other errors keep their own.
func (s *Source) classify(err error) error {
	if err == nil {
		return nil
	}
	if refusal := pgconnect.Refusal(err); refusal != nil {
		return s.classifyRefusal(err, refusal)
	}
	if _, found := errors.AsType[*tls.CertificateVerificationError](err); found {
		return fault.Operator.Errorf("%w; check database.sslrootcert, and that the certificate names database.hostname", err)
	}
	if isOutage(err) {
		return fault.Transient.Errorf("PostgreSQL is out of reach: %w", pgconnect.WithoutRepeats(err))
	}
	return err
}

// isOutage recognises a connection that failed. If it does while pgx awaits an answer, pgx may tell only that it is closed.
func isOutage(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

func (s *Source) classifyRefusal(err error, refusal *pgconn.PgError) error {
	if hasCode(err, transientCodes...) {
		return fault.Transient.Errorf("PostgreSQL: %w%s", err, strings.TrimRight(" "+refusal.Hint, " "))
	}
	if property, found := loginProperties[refusal.Code]; found {
		return loginError{property, refusal.Message}
	}
	if refusal.Code == codeUndefinedFile && strings.Contains(refusal.Message, "WAL") {
		return s.historyLost("PostgreSQL no longer has the log that slot %s needs (%s)", s.settings.Slot.Name, refusal.Message)
	}
	return fault.Operator.Errorf("PostgreSQL: %w%s", err, strings.TrimRight(" "+refusal.Detail+" "+refusal.Hint, " "))
}

func (s *Source) historyLost(format string, arguments ...any) error {
	return fault.HistoryLost.Errorf(format+". To copy the tables afresh and remove the rows that were deleted in the gap, use "+
		"`rowtide resync NAME`, or `rowtide run --resync`. With snapshot.mode=when_needed they are copied afresh unasked", arguments...)
}

// refusalOf returns the server's error if its SQLSTATE starts with one of some prefixes, and otherwise nil.
func refusalOf(err error, prefixes ...string) *pgconn.PgError {
	refusal := pgconnect.Refusal(err)
	if refusal != nil && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(refusal.Code, prefix) }) {
		return refusal
	}
	return nil
}

func hasCode(err error, prefixes ...string) bool { return refusalOf(err, prefixes...) != nil }
