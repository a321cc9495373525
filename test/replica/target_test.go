//go:build integration

package replica

import (
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/rowtide/rowtide/test/servers"
)

// A dialect is a kind of database that can be a replica.
type dialect string

const (
	postgres dialect = "postgres"
	mySQL    dialect = "mysql"
	mariaDB  dialect = "mariadb"
	sqlite   dialect = "sqlite"
)

var dialects = []dialect{postgres, mySQL, mariaDB, sqlite}

// eachDialect runs a parallel subtest for each dialect.
func eachDialect(t *testing.T, test func(*testing.T, dialect), except ...dialect) {
	t.Helper()
	t.Parallel()
	for _, d := range dialects {
		if slices.Contains(except, d) {
			continue
		}
		t.Run(string(d), func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

func (d dialect) quote(name string) string {
	mark := "`" // SQLite would take a missing column in double quotes for a string.
	if d == postgres {
		mark = `"`
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// A target is an empty database that a pipeline can fill.
type target struct {
	dialect dialect
	// url names it as a mirror, and sink as a sink connector's destination.
	url  string
	sink servers.Properties
	pool *sql.DB
}

func newTarget(t *testing.T, d dialect) *target {
	t.Helper()
	created := &target{dialect: d}
	var err error
	switch d {
	case postgres:
		database := servers.SharedPostgres(t).NewDatabase(t)
		created.url, created.sink = database.URL(), database.Sink()
		created.pool, err = sql.Open("pgx", database.URL())
	case mySQL, mariaDB:
		server := servers.SharedMySQL
		if d == mariaDB {
			server = servers.SharedMariaDB
		}
		database := server(t).NewDatabase(t)
		created.url, created.sink = database.URL(), database.Sink()
		created.pool, err = database.Open()
	case sqlite:
		file := filepath.Join(t.TempDir(), "replica.db")
		created.url = "sqlite:" + file
		created.sink = servers.Properties{"connector.class": servers.JDBCSinkConnector, "connection.url": "jdbc:sqlite:" + file}
		created.pool, err = sql.Open("sqlite", file+"?_pragma=busy_timeout(10000)")
	}
	servers.Must(t, err)
	t.Cleanup(func() { _ = created.pool.Close() })
	return created
}

// exec runs a script of one or more statements.
func (g *target) exec(t *testing.T, script string) {
	t.Helper()
	if _, err := g.pool.ExecContext(t.Context(), script); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
}

// want requires a query's only value to read as some text.
func (g *target) want(t *testing.T, query, want string) {
	t.Helper()
	var got string
	if err := g.pool.QueryRowContext(t.Context(), query).Scan(&got); err != nil || got != want {
		t.Fatalf("%s gave %q and error %v, want %q", query, got, err, want)
	}
}
