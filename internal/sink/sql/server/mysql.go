package server

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/rowtide/rowtide/internal/fault"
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
	return conn, nil
}

func (c mysqlConn) Mark(ctx context.Context, number int64) error {
	return c.Exec(ctx, fmt.Sprintf("DO get_lock('_rowtide_%d', 0)", number))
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
	readOnly, database, account := rows[0][0], rows[0][1], rows[0][2]
	if readOnly != "0" && readOnly != "OFF" {
		return fault.Problems{problem("the target is read-only; name its primary in the URL, or run: SET GLOBAL read_only = OFF")}, nil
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

// mysqlClasses gives the class of the errors whose SQLSTATE does not tell it.
var mysqlClasses = map[uint16]fault.Class{
	1021: fault.Transient, // The disk is full.
	1040: fault.Transient, // Too many connections.
	1203: fault.Transient, // Too many connections of this user.
	1205: fault.Transient, // A lock was not to be had.
	1290: fault.Transient, // The server is read-only, as during a failover.
	1317: fault.Transient, // Somebody ended the statement.
	1412: fault.Transient, // A table changed during the transaction.
	1836: fault.Transient, // As 1290.
	1927: fault.Transient, // Somebody ended the session.
	3169: fault.Transient, // As 1927.
	4031: fault.Transient, // The session was idle for too long.

	1118: fault.BadRecord, // The row is too large.
	1153: fault.BadRecord, // The row is larger than max_allowed_packet.
	1265: fault.BadRecord, // A value would be cut.
	1300: fault.BadRecord, // Text is not valid.
	1364: fault.BadRecord, // A column has neither a value nor a default.
	1366: fault.BadRecord, // A value is not valid for its column.
	1526: fault.BadRecord, // No partition takes the row.
	1644: fault.BadRecord, // A trigger raised a signal.
	3643: fault.BadRecord, // A geometry has another spatial reference.
	3819: fault.BadRecord, // A check is violated.
	3854: fault.BadRecord, // The column's character set lacks a character.
	3988: fault.BadRecord, // As 3854.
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
	class := mysqlClasses[refusal.Number]
	switch state := string(refusal.SQLState[:2]); {
	case refusal.Number == mysqlAccessDenied:
		return fault.Operator.Errorf("MySQL: %w; %w", err, ErrLogin)
	case refusal.Number == mysqlNoDatabase, refusal.Number == mysqlDatabaseShut:
		return fault.Operator.Errorf("MySQL: %w; create the database and grant it to the user, or correct the URL", err)
	case class != fault.Operator:
	case state == "22", state == "23":
		class = fault.BadRecord
	case state == "08", state == "40":
		class = fault.Transient
	}
	return class.Errorf("MySQL: %w", err)
}
