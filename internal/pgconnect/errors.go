package pgconnect

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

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
