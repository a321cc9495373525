//go:build integration

package e2e

import (
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestPostgresTLS(t *testing.T) {
	t.Parallel()
	// The server itself turns away any connection of these roles that is made the wrong way.
	postgres := servers.NewPostgres(t, servers.PostgresOptions{TLS: true, HBA: []string{
		"hostnossl all encrypted,certified all reject",
		"hostssl all unencrypted all reject",
		"hostssl all certified 127.0.0.1/32 cert",
	}})
	postgres.Admin().Exec(t, `
		CREATE ROLE encrypted SUPERUSER LOGIN PASSWORD '`+servers.PostgresPassword+`';
		CREATE ROLE unencrypted SUPERUSER LOGIN PASSWORD '`+servers.PostgresPassword+`';
		CREATE ROLE certified SUPERUSER LOGIN`)
	client, err := postgres.Authority.Issue("certified")
	servers.Must(t, err)
	stranger, err := servers.NewAuthority(t.TempDir())
	servers.Must(t, err)
	impostor, err := stranger.Issue("certified")
	servers.Must(t, err)

	trusting := func(mode string, authority *servers.Authority) servers.Properties {
		return servers.Properties{"database.sslmode": mode, "database.sslrootcert": authority.CertificateFile}
	}
	presenting := func(identity servers.Identity) servers.Properties {
		return trusting("verify-full", postgres.Authority).With(servers.Properties{
			"database.user": "certified", "database.sslcert": identity.CertificateFile, "database.sslkey": identity.KeyFile,
		})
	}
	otherName := servers.Properties{"database.hostname": "localhost"}

	for name, test := range map[string]struct {
		config  servers.Properties
		refusal string
	}{
		"default":                  {config: nil},
		"disable":                  {config: servers.Properties{"database.sslmode": "disable", "database.user": "unencrypted"}},
		"allow":                    {config: servers.Properties{"database.sslmode": "allow"}},
		"require":                  {config: servers.Properties{"database.sslmode": "require"}},
		"verify-ca, other name":    {config: trusting("verify-ca", postgres.Authority).With(otherName)},
		"verify-full":              {config: trusting("verify-full", postgres.Authority)},
		"client certificate":       {config: presenting(client)},
		"disable, TLS demanded":    {servers.Properties{"database.sslmode": "disable"}, "pg_hba.conf"},
		"require, TLS denied":      {servers.Properties{"database.sslmode": "require", "database.user": "unencrypted"}, "pg_hba.conf"},
		"verify-ca, other signer":  {trusting("verify-ca", stranger), "certificate"},
		"verify-full, other name":  {trusting("verify-full", postgres.Authority).With(otherName), "certificate"},
		"no client certificate":    {servers.Properties{"database.sslmode": "require", "database.user": "certified"}, "certificate"},
		"wrong client certificate": {presenting(impostor), "tls"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newOrders(t, rig.Options{Postgres: postgres})
			r.Config = r.Config.With(servers.Properties{"database.user": "encrypted"}).With(test.config)
			if test.refusal != "" {
				wantRefusal(t, r, test.refusal)
			} else {
				wantOrdersFlow(t, r)
			}
		})
	}
}

// TLS hands over one message at a time, which must not be taken for a stream that has run dry.
func TestSoakBacklogDrainsOverTLS(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{Postgres: servers.NewPostgres(t, servers.PostgresOptions{TLS: true})})
	r.Config["database.sslmode"] = "require"
	r.Start()
	r.Stop()
	r.Exec("INSERT INTO orders SELECT generate_series(2, 150000); SELECT pg_sleep(0.5)")
	r.Resume()
	r.Sync()
	if events := r.Events("orders"); len(events) != 150000 || events[len(events)-1].String() != `c {"id":150000}` {
		t.Errorf("%d events arrived", len(events))
	}
}
