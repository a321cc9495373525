package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

const logVariables = "SHOW GLOBAL VARIABLES WHERE Variable_name LIKE '%binlog%' OR Variable_name IN " +
	"('log_bin', 'server_id', 'expire_logs_days', 'log_slave_updates', 'log_replica_updates', 'basedir')"

// expiry returns how long the server keeps a file after closing it, or zero for ever, and the variable that says so.
func expiry(variables map[string]string) (time.Duration, string) {
	if variables["binlog_expire_logs_auto_purge"] == "OFF" {
		return 0, ""
	}
	if seconds := numberOrZero(variables["binlog_expire_logs_seconds"]); seconds > 0 {
		return time.Duration(seconds) * time.Second, "binlog_expire_logs_seconds"
	}
	days, _, _ := strings.Cut(variables["expire_logs_days"], ".")
	return time.Duration(numberOrZero(days)) * 24 * time.Hour, "expire_logs_days"
}

// shelf is the files that a server has, and its rules for purging them.
type shelf struct {
	*session
	files     []binlog.Position
	variables map[string]string
	now       time.Time // By the server's clock.
}

// Retention implements source.Retainer. Two calls must not overlap.
func (s *Source) Retention(ctx context.Context, stored []change.Checkpoint) (found source.Retention, err error) {
	err = s.withSession(ctx, func(s *session) error {
		log, err := s.readShelf(ctx)
		if err != nil {
			return err
		}
		maps.DeleteFunc(s.closings, func(file binlog.Position, _ time.Time) bool { return !slices.Contains(log.files, file) })
		for _, checkpoint := range stored {
			var hold source.Hold
			hold.Err = log.measure(ctx, checkpoint, &hold)
			found.Holds = append(found.Holds, hold)
		}
		return nil
	})
	return found, err
}

func (s *session) readShelf(ctx context.Context) (log shelf, err error) {
	log.session = s
	if log.files, err = binlog.Files(ctx, s.conn); isDenied(err) {
		account, _ := currentAccount(ctx, s.conn) // The advice is of use without it too.
		return log, fmt.Errorf("the account may not list the binary log; run: GRANT REPLICATION CLIENT ON *.* TO %s;", account)
	} else if err != nil {
		return log, err
	}
	if log.variables, err = showValues(ctx, s.conn, logVariables); err != nil {
		return log, err
	}
	rows, err := s.conn.Query(ctx, "SELECT UNIX_TIMESTAMP()")
	if err == nil {
		log.now = time.Unix(numberOrZero(rows[0][0]), 0)
	}
	return log, err
}

// measure fills in as much of a hold as it can.
func (l shelf) measure(ctx context.Context, checkpoint change.Checkpoint, hold *source.Hold) (err error) {
	window, variable := expiry(l.variables)
	managed := strings.Contains(l.variables["basedir"], "rdsdbbin")
	if window > 0 && !managed {
		hold.Window, hold.Extension = &window, "for more time, raise "+variable
	}
	if checkpoint == nil {
		return nil
	}
	if l.at, err = parsePosition(checkpoint); err != nil {
		return err
	}
	hold.Name = l.at.place.File
	index, err := l.find(ctx)
	if err != nil {
		return err
	}
	var needed int64
	for _, file := range l.files[index:] {
		needed += int64(file.Offset)
	}
	hold.Bytes = new(needed - int64(l.at.place.Offset))
	// MariaDB and Percona Server can also bound the size of all files together.
	for _, variable := range []string{"binlog_space_limit", "max_binlog_total_size"} {
		if limit := numberOrZero(l.variables[variable]); limit > 0 {
			hold.Limit, hold.Room, hold.Extension = &limit, new(limit-needed), "for more room, raise "+variable
		}
	}
	if managed {
		return errors.New("the log is purged by a setting of Amazon RDS; to see it, run: CALL mysql.rds_show_configuration;")
	}
	if hold.Window == nil {
		return nil
	}
	closed, err := l.closing(ctx, index)
	if err != nil {
		return fmt.Errorf("the age of %s cannot be read: %w", hold.Name, err)
	}
	hold.Left = new(window - l.now.Sub(closed))
	return nil
}

// find returns the index of the position's file. It asks the server only about a position that is not plainly in one.
func (l shelf) find(ctx context.Context) (int, error) {
	place := l.at.place
	index := slices.IndexFunc(l.files, func(file binlog.Position) bool { return file.File == place.File && place.Offset <= file.Offset })
	if !l.at.stored() {
		return 0, errors.New("the first snapshot has yet to store its place in the log")
	}
	if index >= 0 && l.at.server == l.serverName() {
		return index, nil
	}
	if err := l.locate(ctx); err != nil {
		return 0, err
	}
	if index < 0 || l.byGTID() {
		return 0, errors.New("nothing is lost, but the position is known by its GTIDs alone, until the connector has read this server's log")
	}
	return index, nil
}

// closing returns the time from which a file's expiry counts: that of its last write, when the next was begun.
func (l shelf) closing(ctx context.Context, index int) (time.Time, error) {
	if index == len(l.files)-1 {
		return l.now, nil
	}
	if closed, known := l.closings[l.files[index]]; known {
		return closed, nil
	}
	conn, err := l.settings.Connection.Connect(ctx)
	if err != nil {
		return time.Time{}, err
	}
	defer conn.Close()
	closed, err := binlog.Begun(ctx, conn, l.files[index+1].File)
	if err == nil {
		l.closings[l.files[index]] = closed
	}
	return closed, err
}
