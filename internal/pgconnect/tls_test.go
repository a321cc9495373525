//go:build integration

package pgconnect

import (
	"cmp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/test/servers"
)

func TestEachModeAgainstPostgreSQL(t *testing.T) {
	secure := servers.NewPostgres(t, servers.PostgresOptions{TLS: true, HBA: []string{"hostssl all certified all cert"}})
	secure.Admin().Exec(t, "CREATE ROLE certified LOGIN")
	plain := servers.NewPostgres(t, servers.PostgresOptions{})
	client, err := secure.Authority.Issue("certified")
	servers.Must(t, err)
	trusted, stranger := secure.Authority.CertificateFile, "testdata/other.crt"

	// The server's certificate names its address, and not "localhost".
	for name, test := range map[string]struct {
		server *servers.Postgres
		values config.Values
		want   string
	}{
		"default":             {secure, nil, "encrypted"},
		"default without TLS": {plain, nil, "clear"},
		"disable":             {secure, config.Values{"sslmode": "disable"}, "clear"},
		"allow":               {secure, config.Values{"sslmode": "allow"}, "clear"},
		"require":             {secure, config.Values{"sslmode": "require", "sslrootcert": stranger}, "encrypted"},
		"require without TLS": {plain, config.Values{"sslmode": "require"}, "refused TLS"},
		"direct and bound":    {secure, config.Values{"sslmode": "require", "sslNegotiation": "direct", "channelBinding": "require"}, "encrypted"},
		"verify-ca":           {secure, config.Values{"sslmode": "verify-ca", "sslrootcert": trusted, "hostname": "localhost"}, "encrypted"},
		"verify-ca stranger":  {secure, config.Values{"sslmode": "verify-ca", "sslrootcert": stranger}, "unknown authority"},
		"verify-full":         {secure, config.Values{"sslmode": "verify-full", "sslrootcert": trusted}, "encrypted"},
		"verify-full name":    {secure, config.Values{"sslmode": "verify-full", "sslrootcert": trusted, "hostname": "localhost"}, "match localhost"},
		"verify-full system":  {secure, config.Values{"ssl": "true"}, "unknown authority"},
		"certificate":         {secure, config.Values{"user": "certified", "sslcert": client.CertificateFile, "sslkey": client.KeyFile}, "encrypted"},
		"no certificate":      {secure, config.Values{"user": "certified", "sslmode": "require"}, "valid client certificate"},
		"no standby":          {plain, config.Values{"targetServerType": "secondary"}, "not in hot standby"},
	} {
		t.Run(name, func(t *testing.T) {
			values := config.Values{
				"database.port": strconv.Itoa(test.server.Port()), "database.dbname": "postgres",
				"database.user": servers.PostgresUser, "database.password": servers.PostgresPassword,
			}
			for option, value := range test.values {
				values["database."+option] = value
			}
			if got := outcome(t, values); !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestTransportThatIsAlwaysTurnedAwayExplainsNoFailure(t *testing.T) {
	rules := []string{"hostnossl all encrypted all reject", "host all banned all reject"}
	secure := servers.NewPostgres(t, servers.PostgresOptions{TLS: true, HBA: rules})
	secure.Admin().Exec(t, "CREATE ROLE encrypted LOGIN PASSWORD 'right'")
	plain := servers.NewPostgres(t, servers.PostgresOptions{HBA: rules})

	for name, test := range map[string]struct {
		server *servers.Postgres
		values config.Values
		want   string
	}{
		"passed over, then turned away":     {secure, config.Values{"targetServerType": "secondary"}, ""},
		"turned away, then a bad password":  {secure, config.Values{"sslmode": "allow", "password": "wrong"}, "28P01"},
		"turned away twice":                 {secure, config.Values{"user": "banned"}, codeNotAdmitted},
		"turned away where there is no TLS": {plain, nil, codeNotAdmitted},
		"turned away after a dead address":  {plain, config.Values{"hostname": "127.0.0.2," + servers.Host}, codeNotAdmitted},
	} {
		t.Run(name, func(t *testing.T) {
			values := config.Values{
				"database.port": strconv.Itoa(test.server.Port()), "database.dbname": "postgres",
				"database.user": "encrypted", "database.password": "right",
			}
			for option, value := range test.values {
				values["database."+option] = value
			}
			settings, err := build(values)
			servers.Must(t, err)
			_, err = pgx.ConnectConfig(t.Context(), settings)
			if got := cmp.Or(Refusal(err), &pgconn.PgError{}).Code; err == nil || got != test.want {
				t.Errorf("got the code %q, want %q, of: %v", got, test.want, err)
			}
		})
	}
}

// outcome is "encrypted", "clear", or why there is no connection.
func outcome(t *testing.T, values config.Values) string {
	t.Helper()
	settings, err := build(values)
	servers.Must(t, err)
	conn, err := pgx.ConnectConfig(t.Context(), settings)
	if err != nil {
		return err.Error()
	}
	defer conn.Close(t.Context())
	var transport string
	const query = "SELECT CASE WHEN ssl THEN 'encrypted' ELSE 'clear' END FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
	servers.Must(t, conn.QueryRow(t.Context(), query).Scan(&transport))
	return transport
}
