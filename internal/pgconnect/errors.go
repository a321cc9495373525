package pgconnect

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// codeNotAdmitted is the SQLSTATE of a login that pg_hba.conf has no line for, among others.
const codeNotAdmitted = "28000"

// Refusal returns the server's own error, or nil if there is none that explains a failure.
//
// By default each address is tried with TLS and without, and a server that insists on one way always turns the other away.
// That explains nothing, unless the server turned both away.
func Refusal(err error) *pgconn.PgError {
	attempts := attemptsOf(err)
	for _, attempt := range attempts {
		gotFurther := func(other error) bool { return addressOf(other) == addressOf(attempt) && !turnedAway(other) }
		refusal, found := errors.AsType[*pgconn.PgError](attempt)
		if found && (refusal.Code != codeNotAdmitted || !slices.ContainsFunc(attempts, gotFurther)) {
			return refusal
		}
	}
	return nil
}

// attemptsOf returns the error of each attempt to connect, and any other error as it is.
func attemptsOf(err error) []error {
	if failure, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		if joined, several := failure.Unwrap().(interface{ Unwrap() []error }); several {
			return joined.Unwrap()
		}
	}
	return []error{err}
}

// addressOf and turnedAway read an attempt's text, since pgx exports no type for either.
func addressOf(attempt error) string {
	address, _, _ := strings.Cut(attempt.Error(), " ")
	return address
}

func turnedAway(attempt error) bool {
	refusal, found := errors.AsType[*pgconn.PgError](attempt)
	return found && refusal.Code == codeNotAdmitted || strings.HasSuffix(attempt.Error(), "server refused TLS connection")
}

// WithoutRepeats leaves out of an error's text the attempts to connect that failed just as an earlier one did. pgx gives
// each a line, and by default makes two for every address: one with TLS and one without.
func WithoutRepeats(err error) error {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		return distinctAttemptsError{err}
	}
	return err
}

type distinctAttemptsError struct{ error }

func (d distinctAttemptsError) Unwrap() error { return d.error }

func (d distinctAttemptsError) Error() string {
	var lines []string
	for line := range strings.SplitSeq(d.error.Error(), "\n\t") {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 2 { // The heading, and one cause.
		return strings.Join(lines, " ")
	}
	return strings.Join(lines, "\n\t")
}
