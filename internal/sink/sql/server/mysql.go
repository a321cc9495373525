package server

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// mysqlSession makes the server reject what it would otherwise adjust, and keep a zero in a column that it numbers.
var mysqlSession = []string{
	"SET NAMES utf8mb4",
	"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
	fmt.Sprintf(`SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00',
		autocommit = 1, sql_safe_updates = 0, sql_auto_is_null = 0, lock_wait_timeout = %d, innodb_lock_wait_timeout = %[1]d,
		wait_timeout = 2147483`, int(lockTimeout.Seconds())),
}

// The error numbers that get special treatment.
const (
	mysqlNoSuchSession = 1094
	mysqlNoDatabase    = 1049
	mysqlAccessDenied  = 1045
	mysqlDatabaseShut  = 1044
)

type mysqlConn struct{ *session }

func (a mysqlAddress) Connect(ctx context.Context, _ Purpose) (Conn, error) {
	connector, err := mysql.NewConnector(a.config)
	if err != nil {
		return nil, classifyMySQL(err)
	}
	// The driver's own timeout does not cover a server that accepts the connection and says nothing.
	if a.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.config.Timeout)
		defer cancel()
	}
	conn := mysqlConn{&session{dialect: schema.MySQL, pool: sql.OpenDB(connector), classify: classifyMySQL}}
	if err := conn.open(ctx, mysqlSession...); err != nil {
		return nil, err
	}
	version, err := conn.Query(ctx, "SELECT version()")
	if err != nil {
		conn.Close()
		return nil, err
	}
	if strings.Contains(version[0][0], "MariaDB") {
		conn.dialect = schema.MariaDB
	}
	// Without this, a new timestamp column sets itself at each update. An old MariaDB cannot change it for a session.
	_ = conn.Exec(ctx, "SET SESSION explicit_defaults_for_timestamp = 1")
	return conn, nil
}

func (c mysqlConn) Mark(ctx context.Context, number int64) error {
	return c.Exec(ctx, fmt.Sprintf("DO get_lock('_rowtide_%d', 0)", number))
}

func (c mysqlConn) Marked(ctx context.Context, number int64) (bool, error) {
	holders, err := c.Query(ctx, fmt.Sprintf("SELECT 1 FROM dual WHERE NOT is_free_lock('_rowtide_%d')", number))
	return len(holders) > 0, err
}

func (c mysqlConn) Evict(ctx context.Context, number int64) error {
	holder, err := c.Query(ctx, fmt.Sprintf("SELECT coalesce(is_used_lock('_rowtide_%d'), 0)", number))
	if err != nil || holder[0][0] == "0" {
		return err
	}
	err = c.Exec(ctx, "KILL "+holder[0][0])
	if refusal, found := errors.AsType[*mysql.MySQLError](err); found && refusal.Number == mysqlNoSuchSession {
		return nil
	}
	return err
}

func (c mysqlConn) Check(ctx context.Context, creates bool) (fault.Problems, error) {
	rows, err := c.Query(ctx, "SELECT @@global.read_only, database(), current_user()")
	if err != nil {
		return nil, err
	}
	writesOff, database, account := rows[0][0], rows[0][1], rows[0][2]
	if writesOff != "0" && writesOff != "OFF" {
		return readOnly("the target is read-only; name its primary in the URL, or run: SET GLOBAL read_only = OFF"), nil
	}
	if !creates {
		return nil, nil
	}
	// Preparing a statement checks the privileges for it, however they were granted, and runs nothing.
	probe, err := c.conn.PrepareContext(ctx, "CREATE TABLE _rowtide_probe (id int PRIMARY KEY)")
	if err == nil {
		return nil, probe.Close()
	}
	if refusal, found := errors.AsType[*mysql.MySQLError](err); !found || string(refusal.SQLState[:]) != "42000" {
		return nil, classifyMySQL(err)
	}
	at := strings.LastIndexByte(account, '@')
	return fault.Problems{problem(fmt.Sprintf("%s may not create tables in the target; run: GRANT SELECT, INSERT, UPDATE, DELETE, "+
		"CREATE, ALTER, DROP, CREATE TEMPORARY TABLES ON %s.* TO %s@%s",
		account, c.dialect.Quote(database), c.dialect.Quote(account[:at]), c.dialect.Quote(account[at+1:])))}, nil
}

// mysqlBadRecords lists the errors that a row causes, though their SQLSTATE does not tell it.
var mysqlBadRecords = []uint16{
	1118, // The row is too large.
	1153, // The row is larger than max_allowed_packet.
	1265, // A value would be cut.
	1300, // Text is not valid.
	1364, // A column has neither a value nor a default.
	1366, // A value is not valid for its column.
	1526, // No partition takes the row.
	1644, // A trigger raised a signal.
	3643, // A geometry has another spatial reference.
	3819, // A check is violated.
	3854, // The column's character set lacks a character.
	3988, // As 3854.
}

func classifyMySQL(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, mysql.ErrPktTooLarge) {
		return fault.BadRecord.Errorf("the row is larger than the server's max_allowed_packet; raise that")
	}
	refusal, found := errors.AsType[*mysql.MySQLError](err)
	if !found {
		lost := errors.Is(err, driver.ErrBadConn) || errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, sql.ErrConnDone)
		return classifyTransport(schema.MySQL, err, lost)
	}
	class := fault.Operator
	switch state := string(refusal.SQLState[:2]); {
	case refusal.Number == mysqlAccessDenied:
		return fault.Operator.Errorf("MySQL: %w; %w", err, ErrLogin)
	case refusal.Number == mysqlNoDatabase, refusal.Number == mysqlDatabaseShut:
		return fault.Operator.Errorf("MySQL: %w; create the database and grant it to the user, or correct the URL", err)
	case slices.Contains(mysqlBadRecords, refusal.Number), state == "22", state == "23":
		class = fault.BadRecord
	case myconnect.IsOutage(refusal.Number, state):
		class = fault.Transient
	}
	return class.Errorf("MySQL: %w", err)
}
