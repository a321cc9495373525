package servers

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// The connector.class of the MySQL source, and of the MariaDB source.
const (
	MySQLConnector   = "io.debezium.connector.mysql.MySqlConnector"
	MariaDBConnector = "io.debezium.connector.mariadb.MariaDbConnector"
)

// A MySQLDatabase is one database of a MySQL or MariaDB server.
type MySQLDatabase struct {
	Server *MySQL
	Name   string
}

// Admin returns a database that every server starts with.
func (m *MySQL) Admin() *MySQLDatabase { return &MySQLDatabase{Server: m, Name: "mysql"} }

// NewDatabase creates a database with a unique name.
func (m *MySQL) NewDatabase(t testing.TB) *MySQLDatabase {
	t.Helper()
	database := &MySQLDatabase{Server: m, Name: databaseName(t)}
	m.Admin().Exec(t, "CREATE DATABASE "+database.Name)
	return database
}

// URL returns a mysql:// URL that logs in with every privilege.
func (d *MySQLDatabase) URL() string { return d.url(MySQLUser) }

// CaptureURL returns a mysql:// URL that logs in as MySQLCaptureUser.
func (d *MySQLDatabase) CaptureURL() string { return d.url(MySQLCaptureUser) }

func (d *MySQLDatabase) url(user string) string {
	address := url.URL{Scheme: "mysql", User: url.UserPassword(user, MySQLPassword), Host: d.Server.Address(), Path: d.Name}
	return address.String()
}

// JDBCURL returns a connection.url, which holds no login.
func (d *MySQLDatabase) JDBCURL() string {
	scheme := "mysql"
	if d.Server.MariaDB {
		scheme = "mariadb"
	}
	return fmt.Sprintf("jdbc:%s://%s/%s", scheme, d.Server.Address(), d.Name)
}

// Sink returns the part of a SQL sink's config that leads to the database.
func (d *MySQLDatabase) Sink() Properties { return sink(d.JDBCURL(), MySQLUser, MySQLPassword) }

var replicaCount atomic.Int64

// Connector returns the least config that captures the database, as
// MySQLCaptureUser. Its name is also the topic prefix. Each call gives a new
// database.server.id, since a server drops a reader whose id another one takes.
func (d *MySQLDatabase) Connector() Properties {
	class := MySQLConnector
	if d.Server.MariaDB {
		class = MariaDBConnector
	}
	return Properties{
		"connector.class":       class,
		"topic.prefix":          d.Name,
		"database.hostname":     Host,
		"database.port":         strconv.Itoa(d.Server.Port()),
		"database.user":         MySQLCaptureUser,
		"database.password":     MySQLPassword,
		"database.server.id":    strconv.FormatInt(firstPort+portCount+replicaCount.Add(1), 10),
		"database.include.list": d.Name,
	}
}

// Open returns a pool, which the caller closes. It takes several statements at once.
func (d *MySQLDatabase) Open() (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr = MySQLUser, MySQLPassword, "tcp", d.Server.Address()
	config.DBName, config.MultiStatements = d.Name, true
	return sql.Open("mysql", config.FormatDSN())
}

// Run runs a script, up to its first error.
func (d *MySQLDatabase) Run(ctx context.Context, script string) error {
	pool, err := d.Open()
	if err != nil {
		return err
	}
	defer pool.Close()
	_, err = pool.ExecContext(ctx, script)
	return err
}

// Exec is Run for a script that must succeed.
func (d *MySQLDatabase) Exec(t testing.TB, script string) {
	t.Helper()
	Must(t, d.Run(t.Context(), script))
}

// Query returns a query's rows as text, with NULL as "NULL".
func (d *MySQLDatabase) Query(ctx context.Context, query string) ([][]string, error) {
	pool, err := d.Open()
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	return QueryText(ctx, pool, query)
}

// QueryText returns the rows of a query in any database as text, with NULL as "NULL".
func QueryText(ctx context.Context, pool *sql.DB, query string) ([][]string, error) {
	rows, err := pool.QueryContext(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, pointers := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	var table [][]string
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			if row[i] = value.String; !value.Valid {
				row[i] = "NULL"
			}
		}
		table = append(table, row)
	}
	return table, rows.Err()
}

// Rows is Query for a query that must succeed.
func (d *MySQLDatabase) Rows(t testing.TB, query string) [][]string {
	t.Helper()
	rows, err := d.Query(t.Context(), query)
	Must(t, err)
	return rows
}

// A BinlogPosition is a place in a server's binary log.
type BinlogPosition struct {
	File   string
	Offset int64
}

// BinlogEnd returns where the server will write its next event.
func (m *MySQL) BinlogEnd(ctx context.Context) (BinlogPosition, error) {
	files, err := m.Admin().Query(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return BinlogPosition{}, err
	}
	last := files[len(files)-1]
	size, err := strconv.ParseInt(last[1], 10, 64)
	return BinlogPosition{File: last[0], Offset: size}, err
}

// PurgeBinlogs starts a new file of the binary log, and deletes every earlier one.
func (m *MySQL) PurgeBinlogs(t testing.TB) {
	t.Helper()
	m.Admin().Exec(t, "FLUSH BINARY LOGS")
	end, err := m.BinlogEnd(t.Context())
	Must(t, err)
	m.PurgeBinlogsBefore(t, end.File)
}

// PurgeBinlogsBefore deletes the files of the binary log that precede one.
func (m *MySQL) PurgeBinlogsBefore(t testing.TB, file string) {
	t.Helper()
	// The server keeps a file that a reader, or its own crash recovery, may still need.
	Eventually(t, func(ctx context.Context) error {
		if err := m.Admin().Run(ctx, "PURGE BINARY LOGS TO '"+file+"'"); err != nil {
			return err
		}
		files, err := m.Admin().Query(ctx, "SHOW BINARY LOGS")
		if err == nil && files[0][0] != file {
			return fmt.Errorf("%s is not purged", files[0][0])
		}
		return err
	})
}
