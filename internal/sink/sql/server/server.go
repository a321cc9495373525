// Package server reaches a SQL database: it reads the URL, opens sessions that neither round nor guess, and gives
// each of the server's errors its fault.Class.
package server

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// lockTimeout is how long a statement waits for a lock before the wait is reported as an outage.
const lockTimeout = 30 * time.Second

// Address says where a database is and how to log in.
type Address interface {
	// String names the database in one canonical way, with no user, password or parameter.
	String() string
	// Connect opens a session. One that is only for looking creates nothing, not even a SQLite file.
	Connect(ctx context.Context, purpose Purpose) (Conn, error)
}

// Purpose says what a session is for.
type Purpose uint8

// The purposes.
const (
	Looking  Purpose = iota
	Auditing         // It is as Looking, but the database has to exist.
	Writing
)

// Conn is a session, used by one goroutine at a time. An error that the rows of a statement caused is a
// fault.BadRecord.
type Conn interface {
	schema.Conn
	Dialect() schema.Dialect
	// Run runs a statement and returns how many rows it found to change.
	Run(ctx context.Context, statement string, arguments []driver.Value) (int64, error)
	// Send runs a statement, but need not wait for it. Its error may instead come from the next call, which then
	// does nothing else.
	Send(ctx context.Context, statement string, arguments []driver.Value) error
	// Wait returns once all that was sent has run.
	Wait(ctx context.Context) error

	// Mark puts a number on the session for as long as it lasts, and Evict ends the session that has it, if any.
	Mark(ctx context.Context, number int64) error
	Evict(ctx context.Context, number int64) error
	// Marked reports whether a session is known to have a number.
	Marked(ctx context.Context, number int64) (bool, error)
	// Stream gives each row as it arrives, as text or raw bytes, with nil for NULL alone. A row lasts for one call.
	Stream(ctx context.Context, query string, arguments []driver.Value, each func(row [][]byte) error) error

	// Check finds what would keep the session from writing, or from creating tables if it has to.
	Check(ctx context.Context, creates bool) (fault.Problems, error)
	Close()
}

// Copier is a Conn that loads rows with PostgreSQL's COPY.
type Copier interface {
	// Copy runs a script that has one COPY FROM STDIN, and returns how many rows its last statement found.
	Copy(ctx context.Context, script string, rows io.Reader) (int64, error)
}

// ErrLogin is in the chain of an error that says that the server refused the user or the password.
var ErrLogin = errors.New("check the user and the password")

// classifyTransport classifies an error that is not the server's own reply.
func classifyTransport(dialect schema.Dialect, err error, lost bool) error {
	if _, found := errors.AsType[*tls.CertificateVerificationError](err); found {
		return fault.Operator.Errorf("%v: %w; check whom the URL says to trust, and that the certificate names the host", dialect, err)
	}
	if fault.ClassOf(err) == fault.Transient {
		return err // As when AWS credentials are not to be had.
	}
	if _, network := errors.AsType[net.Error](err); network || lost || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Transient.Errorf("%v is out of reach: %w", dialect, err)
	}
	return fault.Operator.Errorf("%v: %w", dialect, err)
}

// readOnly is the problem of a server that takes no writes, as during a failover.
func readOnly(message string) fault.Problems {
	return fault.Problems{{Property: sink.URLProperty, Message: message, Passing: true}}
}

func problem(message string) fault.Problem {
	return fault.Problem{Property: sink.URLProperty, Message: message}
}
