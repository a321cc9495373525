package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/source/postgres/pgvalue"
)

// closeTimeout bounds the goodbye to a server that may no longer answer.
const closeTimeout = time.Second

// pinnedSettings are all that could change a value's text or hide a row.
func pinnedSettings() map[string]string {
	settings := pgvalue.Session()
	settings["row_security"] = "off"
	return settings
}

// connectionConfig overrides whatever defaults the role and the database have.
func (s *Source) connectionConfig() *pgx.ConnConfig {
	config := s.settings.Connection.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	parameters := map[string]string{"application_name": "rowtide"}
	maps.Copy(parameters, config.RuntimeParams)
	maps.Copy(parameters, pinnedSettings())
	parameters["statement_timeout"], parameters["idle_in_transaction_session_timeout"] = "0", "0"
	config.RuntimeParams = parameters
	if run := s.serverRun.Load(); run != 0 {
		config.ValidateConnect = requireRun(run)
	}
	return config
}

// requireRun passes over every server but one. A list of hosts, or a name that moves, could lead to another each time.
func requireRun(run int64) pgconn.ValidateConnectFunc {
	return func(ctx context.Context, conn *pgconn.PgConn) error {
		results, err := conn.Exec(ctx, "SELECT "+runOfServer).ReadAll()
		if err == nil && string(results[0].Rows[0][0]) != strconv.FormatInt(run, 10) {
			return errors.New("it is not the server that was being read, or it has restarted")
		}
		return err
	}
}

// noTimeouts lifts the limits that older releases would refuse as settings of the connection.
const noTimeouts = "SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('transaction_timeout', 'idle_session_timeout')"

// dial opens an ordinary connection.
func (s *Source) dial(ctx context.Context) (*pgx.Conn, error) {
	return s.dialWith(ctx, s.connectionConfig())
}

func (s *Source) dialWith(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := s.mark(ctx, conn.PgConn()); err != nil {
		hangUp(conn.PgConn())
		return nil, err
	}
	// A lock that we wait for makes the application's statements queue up behind us.
	timeouts := fmt.Sprintf("SET lock_timeout = %d; %s", s.settings.Snapshot.LockTimeout.Milliseconds(), noTimeouts)
	statements := append([]string{timeouts}, s.settings.InitialStatements...)
	if len(s.settings.InitialStatements) > 0 { // RESET returns to what the connection started with.
		statements = append(statements, "RESET "+strings.Join(slices.Sorted(maps.Keys(pinnedSettings())), "; RESET "))
	}
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			hangUp(conn.PgConn())
			return nil, fmt.Errorf("preparing a connection, with any database.initial.statements: %w", err)
		}
	}
	return conn, nil
}

// dialReplication opens a connection that takes replication commands.
func (s *Source) dialReplication(ctx context.Context) (*pgconn.PgConn, error) {
	config := s.connectionConfig()
	config.RuntimeParams["replication"] = "database"
	config.RuntimeParams["lock_timeout"] = "0" // Creating a slot waits for running transactions, and blocks nobody.
	config.DialFunc = dialSockets(config.DialFunc)
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return nil, err
	}
	if err = conn.Exec(ctx, noTimeouts).Close(); err == nil {
		err = s.mark(ctx, conn)
	}
	if tenure := s.settings.Tenure; err == nil && tenure != nil {
		err = tenure.Confirm(ctx) // Any successor will now find this connection, so it cannot take the slot from under one.
	}
	if err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = conn.Close(ctx) // The socket is closed either way.
}

func quoteName(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// quoteText relies on standard_conforming_strings, which every connection sets.
func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
