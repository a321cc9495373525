package pgconnect

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/config"
)

func build(changes config.Values) (*pgx.ConnConfig, error) {
	values := config.Values{"database.hostname": "127.0.0.1", "database.user": "reader", "database.dbname": "shop"}
	maps.Copy(values, changes)
	var connection *pgx.ConnConfig
	report := Properties(&connection).Apply(values, config.Providers{})
	return connection, report.Problems.Err()
}

func TestEnvironmentIsNeitherReadNorLost(t *testing.T) {
	for name, value := range map[string]string{"PGSERVICE": "missing", "PGREQUIREAUTH": "gss", "PGTZ": "Asia/Tokyo"} {
		t.Setenv(name, value)
	}
	parsed := parseWithoutEnvironment()
	if parsed.RequireAuth != "" || len(parsed.RuntimeParams) > 0 || os.Getenv("PGTZ") != "Asia/Tokyo" {
		t.Errorf("got %q and %v, and left PGTZ as %q", parsed.RequireAuth, parsed.RuntimeParams, os.Getenv("PGTZ"))
	}
}

func TestValuesStayText(t *testing.T) {
	const awkward = `a b' host=elsewhere \`
	got, err := build(config.Values{"database.user": awkward, "database.dbname": awkward, "driver.ApplicationName": awkward})
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{got.Host, got.Password, got.User, got.Database, got.RuntimeParams["application_name"]}
	if !slices.Equal(texts, []string{"127.0.0.1", "", awkward, awkward, awkward}) {
		t.Errorf("got %q", texts)
	}
}

func TestEachServerIsTriedWithEachTransport(t *testing.T) {
	got, err := build(config.Values{"database.hostname": "one:1, [::1]", "database.port": "2", "database.sslmode": "ALLOW"})
	if err != nil {
		t.Fatal(err)
	}
	var attempts []string
	for _, each := range slices.Insert(got.Fallbacks, 0, &pgconn.FallbackConfig{Host: got.Host, Port: got.Port, TLSConfig: got.TLSConfig}) {
		attempts = append(attempts, fmt.Sprint(each.Host, " ", each.Port, " ", each.TLSConfig != nil))
	}
	if want := []string{"one 1 false", "one 1 true", "::1 2 false", "::1 2 true"}; !slices.Equal(attempts, want) {
		t.Errorf("got %q", attempts)
	}
}

// The files hold one throwaway key, as OpenSSL writes it in each form.
var identities = []identity{
	{"testdata/client.crt", "testdata/sec1.key", ""},
	{"testdata/client.der", "testdata/plain.pk8", "unused"},
	{"testdata/client.crt", "testdata/md5-des.pk8", "sesame"},
	{"testdata/client.crt", "testdata/aes.key", "sesame"},
	{"", "testdata/client.p12", "sesame"},
}

func TestKeysLoadInEveryFormOfTheJDBCDriver(t *testing.T) {
	for _, files := range identities {
		if _, err := files.load(); err != nil {
			t.Errorf("%s: %v", files.keyFile, err)
		}
		if files.password == "sesame" {
			files.password = "wrong"
			if _, err := files.load(); err == nil || !strings.Contains(err.Error(), "database.sslpassword") {
				t.Errorf("%s with the wrong password: %v", files.keyFile, err)
			}
		}
	}
}

func TestTLSMistakesAreFoundBeforeConnecting(t *testing.T) {
	for cause, values := range map[string]config.Values{
		"needs database.sslrootcert": {"database.sslmode": "verify-ca"},
		"file of certificates":       {"database.ssl": "true", "database.sslrootcert": "testdata/sec1.key"},
		"not a regular file":         {"database.sslmode": "verify-full", "database.sslrootcert": "testdata"},
		"needs database.sslkey":      {"database.sslcert": "testdata/client.crt"},
		"needs database.sslcert":     {"database.sslkey": "testdata/sec1.key"},
		"is not the key":             {"database.sslkey": "testdata/sec1.key", "database.sslcert": "testdata/other.crt"},
		"cannot be read":             {"database.sslkey": "-----BEGIN pasted"},
	} {
		_, err := build(values)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "pasted") {
			t.Errorf("%v gave %v; want %q", values, err, cause)
		}
	}
}

func FuzzDecryptPBES1(f *testing.F) {
	seed, err := os.ReadFile("testdata/md5-des.pk8")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, der []byte) {
		if plain := decryptPBES1(der, "sesame"); len(plain) > len(der) {
			t.Errorf("%d bytes grew to %d", len(der), len(plain))
		}
	})
}
