package postgres

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/fault"
)

func TestOutageTellsEachCauseOnce(t *testing.T) {
	const heading = "PostgreSQL is out of reach: failed to connect to `user=app database=shop`:"
	const first, second = "127.0.0.1:1 (127.0.0.1): dial error: refused", "127.0.0.2:1 (127.0.0.2): dial error: refused"
	for hosts, want := range map[string]string{
		"127.0.0.1":           heading + " " + first,
		"127.0.0.1,127.0.0.2": heading + "\n\t" + first + "\n\t" + second,
	} {
		connection, err := pgx.ParseConfig("host=" + hosts + " port=1 user=app dbname=shop sslmode=prefer")
		if err != nil {
			t.Fatal(err)
		}
		connection.DialFunc = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("refused") }
		_, err = New(Settings{Connection: connection}, slog.New(slog.DiscardHandler)).List(t.Context())
		if fault.ClassOf(err) != fault.Transient || err.Error() != want {
			t.Errorf("got %q, want the outage %q", err, want)
		}
	}
}

func TestOutageWhileAScanIsPlannedIsNamedOnce(t *testing.T) {
	s := &Source{}
	if got, want := s.classify(s.refusing(io.EOF)).Error(), "PostgreSQL is out of reach: EOF"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
