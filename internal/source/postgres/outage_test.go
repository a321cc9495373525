//go:build integration

package postgres_test

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func newInterceptedCapture(t *testing.T, server *servers.Postgres) (*capture, *rig.Proxy) {
	t.Helper()
	c := newCapture(t, server, "CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)")
	proxy := rig.NewProxy(t, server.Address())
	proxy.Divert(servers.Properties(c.values))
	return c, proxy
}

func TestConnectionThatIsLostAtAnyExchangeIsAnOutage(t *testing.T) {
	c, proxy := newInterceptedCapture(t, servers.SharedPostgres(t))
	for _, manner := range rig.Manners {
		outages := 0
		for exchange := int64(1); ; exchange++ {
			fired := proxy.CutExchange(exchange, manner)
			_, err := c.open(true).List(t.Context())
			if fired(t.Context()) != nil {
				servers.Must(t, err)
				break
			}
			if fault.ClassOf(err) == fault.Transient {
				outages++
			} else if err != nil {
				t.Errorf("exchange %d, %s, would stop the connector: %v", exchange, manner, err)
			}
		}
		if outages == 0 {
			t.Errorf("no connection that was %s was noticed", manner)
		}
	}
}

// endSessions returns a step that ends some of the source's sessions, as an administrator or a shutdown does.
func (c *capture) endSessions(condition string) func() error {
	query := `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE application_name = 'rowtide' AND datname = current_database() AND ` + condition
	return func() error {
		return servers.Poll(c.Context(), servers.Patience, func(ctx context.Context) error {
			signalled, err := servers.Query[int](ctx, c.db, query)
			if err == nil && signalled > 0 {
				return errors.New("the sessions have not ended")
			}
			return err
		})
	}
}

func TestSessionsThatAreEndedBeforeAnyRequestAreAnOutage(t *testing.T) {
	c, proxy := newInterceptedCapture(t, servers.SharedPostgres(t))
	for number, outages := int64(1), 0; ; number++ {
		var requests atomic.Int64
		ended := proxy.Before(func([]byte) bool { return requests.Add(1) == number }, c.endSessions("true"))
		_, err := c.open(true).List(t.Context())
		switch outcome := ended(t.Context()); {
		case fault.ClassOf(err) == fault.Transient:
			outages++
		case err != nil:
			t.Fatalf("an end before request %d would stop the connector: %v", number, err)
		case !errors.Is(outcome, rig.ErrNotActed):
			servers.Must(t, outcome)
		case outages == 0:
			t.Fatal("no end was noticed")
		default:
			return
		}
	}
}

func TestSnapshotWhoseExporterIsLostStartsAgain(t *testing.T) {
	onOldestAndNewest(t, func(t *testing.T, server *servers.Postgres) {
		c, proxy := newInterceptedCapture(t, server)
		imports := func(request []byte) bool { return bytes.Contains(request, []byte("SET TRANSACTION SNAPSHOT")) }
		ended := proxy.Before(imports, c.endSessions("backend_type = 'walsender'"))
		err := c.open(true).Read(t.Context(), nil, &c.record)
		servers.Must(t, ended(t.Context()))
		if fault.ClassOf(err) != fault.Transient {
			t.Fatalf("got %v, want an outage", err)
		}
		c.want(c.catchUp(), "read orders 1")
	})
}
