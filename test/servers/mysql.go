package servers

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

const mySQLVersion = "8.4.2"

// The account, with every privilege, of each MySQL and MariaDB server.
const (
	MySQLUser     = "tester"
	MySQLPassword = "super-s3cret"
)

// MySQLOptions describe a server. The zero value is MySQL 8.4 in UTC.
type MySQLOptions struct {
	// MariaDB asks for the distribution's MariaDB instead.
	MariaDB bool
	// Settings are added to the defaults, as flags without their dashes.
	Settings Properties
}

// MySQL is a MySQL or MariaDB server.
type MySQL struct {
	process
	MySQLOptions
	// program holds the command and its first arguments.
	program []string
}

// StartMySQL creates a data folder and starts a server on it.
func StartMySQL(ctx context.Context, options MySQLOptions) (*MySQL, error) {
	scratch, err := newScratch(ctx)
	if err != nil {
		return nil, err
	}
	m := &MySQL{MySQLOptions: options, process: process{
		name: "MySQL", scratch: scratch, stopSignal: syscall.SIGTERM, crashSignal: syscall.SIGKILL,
	}}
	initialize := m.initializeMySQL
	if options.MariaDB {
		m.name, initialize = "MariaDB", m.initializeMariaDB
	}
	if err := initialize(ctx); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	if err := m.Start(ctx); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *MySQL) initializeMySQL(ctx context.Context) error {
	bin, err := InstallConda(ctx, "mysql-server="+mySQLVersion)
	if err != nil {
		return err
	}
	m.program = []string{filepath.Join(bin, "mysqld"), "--no-defaults", "--loose-mysqlx=OFF"}
	return m.bootstrap(ctx, nil, "--initialize-insecure")
}

// bootstrap runs the server once, to fill its data folder.
func (m *MySQL) bootstrap(ctx context.Context, input []byte, flag string) error {
	m.program = append(m.program, "--datadir="+m.scratch.path("data"), "--tmpdir="+m.Folder())
	if os.Geteuid() == 0 {
		m.program = append(m.program, "--user=root")
	}
	command := m.command(ctx, m.program[0], slices.Concat(m.program[1:], []string{flag})...)
	command.Stdin = bytes.NewReader(input)
	return run(command)
}

// Start runs a stopped or killed server again, on the same port and data.
func (m *MySQL) Start(ctx context.Context) error {
	account := fmt.Sprintf("%s@'%s'", MySQLUser, Host)
	script := fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n",
		account, MySQLPassword)
	if err := os.WriteFile(m.scratch.path("account.sql"), []byte(script), 0o600); err != nil {
		return err
	}
	settings := Properties{
		"bind-address":                   Host,
		"port":                           strconv.Itoa(m.Port()),
		"socket":                         "socket",
		"init-file":                      m.scratch.path("account.sql"),
		"character-set-server":           "utf8mb4",
		"default-time-zone":              "+00:00",
		"innodb-flush-log-at-trx-commit": "2",
		"performance-schema":             "OFF",
		"skip-name-resolve":              "ON",
		"sync-binlog":                    "0",
	}
	arguments := slices.Clone(m.program[1:])
	for name, value := range settings.With(m.Settings) {
		arguments = append(arguments, "--"+name+"="+value)
	}
	ready := func(ctx context.Context) error { return m.Admin().Run(ctx, "DO 1") }
	return m.spawn(ctx, ready, m.program[0], arguments...)
}

// NewMySQL starts a server that lasts until the end of the test.
func NewMySQL(t testing.TB, options MySQLOptions) *MySQL {
	t.Helper()
	server, err := StartMySQL(t.Context(), options)
	Must(t, err)
	closeAfter(t, &server.process, server.Close)
	return server
}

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

// URL returns a mysql:// URL that holds the login.
func (d *MySQLDatabase) URL() string {
	address := url.URL{Scheme: "mysql", User: url.UserPassword(MySQLUser, MySQLPassword), Host: d.Server.Address(), Path: d.Name}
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
