package servers

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// The connector.class of the PostgreSQL source, and of the SQL sink.
const (
	PostgresConnector = "io.debezium.connector.postgresql.PostgresConnector"
	JDBCSinkConnector = "io.debezium.connector.jdbc.JdbcSinkConnector"
)

// A Database is one database of a PostgreSQL server, used as the superuser.
type Database struct {
	Server *Postgres
	Name   string
}

// Admin returns the database that every server starts with.
func (p *Postgres) Admin() *Database {
	return &Database{Server: p, Name: "postgres"}
}

// CreateDatabase creates a database. Clauses such as "ENCODING 'LATIN1'" follow its name.
func (p *Postgres) CreateDatabase(ctx context.Context, name string, clauses ...string) (*Database, error) {
	if p.newest { // By default the copy goes through the log, which every slot on the server must then read.
		clauses = append([]string{"STRATEGY file_copy"}, clauses...)
	}
	statement := "CREATE DATABASE " + pgx.Identifier{name}.Sanitize() + " " + strings.Join(clauses, " ")
	return &Database{Server: p, Name: name}, p.Admin().Run(ctx, statement)
}

// URL returns a postgres:// URL that logs in as the superuser.
func (d *Database) URL() string {
	address := url.URL{Scheme: "postgres", User: url.UserPassword(PostgresUser, PostgresPassword), Host: d.Server.Address(), Path: d.Name}
	return address.String()
}

// Connect opens a connection, which the caller closes.
func (d *Database) Connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.Connect(ctx, d.URL()+"?client_encoding=UTF8")
}

// Run runs a script with psql, up to its first error. Each statement commits by
// itself unless the script opens a transaction.
func (d *Database) Run(ctx context.Context, script string) error {
	psql := exec.CommandContext(ctx, filepath.Join(d.Server.Bin, "psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", d.URL())
	psql.Stdin = strings.NewReader(script)
	psql.Env = append(os.Environ(), "PGCLIENTENCODING=UTF8")
	return run(psql)
}

// Query returns the only column of a query's only row.
func Query[T any](ctx context.Context, d *Database, query string) (T, error) {
	var value T
	connection, err := d.Connect(ctx)
	if err != nil {
		return value, err
	}
	defer connection.Close(ctx)
	if err := connection.QueryRow(ctx, query).Scan(&value); err != nil {
		return value, fmt.Errorf("%s: %w", query, err)
	}
	return value, nil
}

// Streaming reports whether a client is reading one of the database's
// permanent replication slots.
func (d *Database) Streaming(ctx context.Context) (bool, error) {
	return Query[bool](ctx, d, `SELECT EXISTS (
		SELECT FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
		WHERE database = current_database() AND NOT temporary AND state IN ('catchup', 'streaming'))`)
}

// Connector returns the least config that captures the database. Its name is
// also the topic prefix and the slot's name.
func (d *Database) Connector() Properties {
	return Properties{
		"connector.class":   PostgresConnector,
		"topic.prefix":      d.Name,
		"database.hostname": Host,
		"database.port":     strconv.Itoa(d.Server.Port()),
		"database.user":     PostgresUser,
		"database.password": PostgresPassword,
		"database.dbname":   d.Name,
		"slot.name":         d.Name,
		"plugin.name":       "pgoutput",
	}
}

// Sink returns the part of a SQL sink's config that leads to the database.
func (d *Database) Sink() Properties {
	return sink("jdbc:postgresql://"+d.Server.Address()+"/"+d.Name, PostgresUser, PostgresPassword)
}

func sink(url, user, password string) Properties {
	return Properties{"connector.class": JDBCSinkConnector, "connection.url": url, "connection.username": user, "connection.password": password}
}

// AwaitIdleSlots waits until no slot of the database is in use. One stays so for a moment after its reader has gone.
func (d *Database) AwaitIdleSlots(t testing.TB) {
	t.Helper()
	Eventually(t, func(ctx context.Context) error {
		active, err := Query[int](ctx, d, "SELECT count(*) FROM pg_replication_slots WHERE active AND database = current_database()")
		if err == nil && active > 0 {
			return fmt.Errorf("%d slots are in use", active)
		}
		return err
	})
}
