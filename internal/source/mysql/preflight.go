package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// shortRetention is less than an outage over a night may need.
const shortRetention = 24 * time.Hour

// review is the outcome of comparing the server with the settings. Making one changes nothing.
type review struct {
	*session
	account   string
	variables map[string]string
	survey    survey

	problems fault.Problems
	warnings []string
}

func (r *review) block(property, format string, arguments ...any) {
	r.problems = append(r.problems, fault.Problem{Property: property, Message: fmt.Sprintf(format, arguments...)})
}

func (r *review) warn(format string, arguments ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, arguments...))
}

// Check implements source.Source.
func (s *Source) Check(ctx context.Context) (fault.Problems, error) { return s.check(ctx, true) }

func (s *Source) check(ctx context.Context, readsTables bool) (problems fault.Problems, err error) {
	err = s.withSession(ctx, func(s *session) error {
		found, err := s.inspect(ctx, readsTables)
		if err == nil {
			problems = found.problems
			s.SetFindings(found.warnings)
		}
		return err
	})
	if myconnect.Code(err) == codeLoginRefused {
		return fault.Problems{{Property: "database.password", Message: err.Error()}}, nil
	}
	return problems, err
}

// CheckPosition finds that the log no longer goes on from a stored checkpoint, unless Read would then copy the tables afresh.
func (s *Source) CheckPosition(ctx context.Context, stored change.Checkpoint) error {
	at, err := parsePosition(stored)
	if mode := s.settings.Snapshot.Mode; err != nil || !at.stored() || mode == snapshot.WhenNeeded || mode == snapshot.InitialOnly {
		return err
	}
	return s.withRemedy(s.withSession(ctx, func(s *session) error {
		s.at = at
		return s.locate(ctx)
	}))
}

// review is the preflight of each start. A connector that is streaming reads no tables, so their state does not stop it.
func (s *session) review(ctx context.Context) error {
	found, err := s.inspect(ctx, !s.at.stored() || s.at.snapshotDue)
	if err != nil {
		return err
	}
	s.SetFindings(found.warnings)
	return found.problems.Err()
}

func (s *session) inspect(ctx context.Context, readsTables bool) (r *review, err error) {
	r, conn := &review{session: s}, s.conn
	if server := conn.Server; server.MariaDB && !server.AtLeast(10, 5, 0) || !server.AtLeast(5, 7, 0) {
		r.block("database.hostname", "the server is of version %s; upgrade it to MySQL 5.7 or MariaDB 10.5, or later", server.Version)
		return r, nil
	}
	if r.account, err = currentAccount(ctx, conn); err != nil {
		return nil, err
	}
	r.variables, err = showValues(ctx, conn, logVariables)
	if err != nil {
		return nil, err
	}
	privileges, err := globalPrivileges(ctx, conn)
	if err != nil {
		return nil, err
	}
	if r.variables["log_bin"] != "ON" {
		r.block("database.hostname", "the server keeps no binary log; under [mysqld] in my.cnf, set log_bin = binlog and "+
			"server_id = 1, then restart the server")
	} else if err := r.reviewLog(ctx, privileges); err != nil {
		return nil, err
	}
	if !readsTables {
		return r, nil
	}
	if r.survey, err = s.survey(ctx, conn); err != nil {
		return nil, err
	}
	if err := r.reviewTables(ctx, privileges); err != nil || len(r.problems) > 0 {
		return r, err
	}
	return r, r.reviewCascades(ctx)
}

func (r *review) reviewLog(ctx context.Context, privileges privileges) error {
	filter, err := binlog.Filters(ctx, r.conn)
	if isDenied(err) {
		r.block("database.user", "%s may not ask where the binary log ends; run: GRANT REPLICATION CLIENT ON *.* TO %[1]s;", r.account)
	} else if err != nil {
		return err
	}
	if r.settings.Snapshot.Mode == snapshot.InitialOnly {
		return nil
	}
	if !privileges.include("REPLICATION SLAVE", "REPLICATION REPLICA") {
		r.block("database.user", "%s may not read the binary log; run: GRANT REPLICATION SLAVE ON *.* TO %[1]s;", r.account)
	}
	r.reviewVariables()
	if err := r.reviewFilter(ctx, filter); err != nil {
		return err
	}
	return r.reviewReplica(ctx)
}

func (r *review) reviewVariables() {
	for _, need := range []struct{ variable, value, otherwise string }{
		{"binlog_format", "ROW", "the log holds statements rather than the rows that they change"},
		{"binlog_row_image", "FULL", "the log lacks some columns of the rows that change"},
	} {
		if value := r.variables[need.variable]; value != need.value {
			r.block("database.hostname", "%s is %s, so %s; under [mysqld] in my.cnf, set %[1]s = %[4]s, and until the server restarts "+
				"have applications reconnect after you run: SET GLOBAL %[1]s = '%[4]s';", need.variable, value, need.otherwise, need.value)
		}
	}
	switch id := r.variables["server_id"]; id {
	case "0":
		r.block("database.hostname", "server_id is 0, so the server sends its log to nobody; under [mysqld] in my.cnf, "+
			"set server_id = 1, and run: SET GLOBAL server_id = 1;")
	case strconv.FormatUint(uint64(r.settings.ServerID), 10):
		r.block("database.server.id", "database.server.id %s is the server's own; choose another, or leave the property out", id)
	}

	// Less than a day can be set only in seconds.
	if retention, variable := expiry(r.variables); retention > 0 && retention < shortRetention {
		r.warn("the server keeps its binary log for only %s, and a longer outage or snapshot would lose changes; "+
			"under [mysqld] in my.cnf, set %s = 604800, and run: SET GLOBAL %[2]s = 604800;", retention, variable)
	}
	for _, variable := range []string{"binlog_rows_query_log_events", "binlog_annotate_row_events"} {
		if r.settings.IncludeQuery && r.variables[variable] == "OFF" {
			r.warn("include.query finds no statements in the log; under [mysqld] in my.cnf, set %s = ON", variable)
		}
	}
}

// reviewFilter finds the captured databases whose changes the server does not log.
func (r *review) reviewFilter(ctx context.Context, filter binlog.Filter) error {
	if len(filter.Only)+len(filter.Except) == 0 {
		return nil
	}
	found, err := r.Source.survey(ctx, r.conn)
	var databases []string
	for _, table := range found.captured() {
		databases = append(databases, table.name.Database)
	}
	for _, database := range slices.Compact(databases) {
		const unlogged = "the server does not log the changes of database %s; under [mysqld] in my.cnf, %s = %[1]s, then restart the server"
		if len(filter.Only) > 0 && !slices.Contains(filter.Only, database) {
			r.block("database.hostname", unlogged, database, "add binlog-do-db")
		} else if len(filter.Only) == 0 && slices.Contains(filter.Except, database) {
			r.block("database.hostname", unlogged, database, "remove binlog-ignore-db")
		}
	}
	r.warn("the server filters its log by a session's default database, so it leaves out DDL that is run from another; " +
		"remove binlog-do-db and binlog-ignore-db from my.cnf, or always USE a table's own database before altering it")
	return err
}

// reviewReplica finds a replica that keeps what it replicates out of its own log.
func (r *review) reviewReplica(ctx context.Context) error {
	if cmp.Or(r.variables["log_replica_updates"], r.variables["log_slave_updates"]) == "ON" {
		return nil
	}
	// MariaDB shows the status of a replica only under a privilege of its own, but counts its threads for anybody.
	statement, line := "SHOW GLOBAL STATUS LIKE 'Slaves_running'", "log_slave_updates = ON"
	if !r.conn.Server.MariaDB {
		statement = "SHOW SLAVE STATUS"
		if r.conn.Server.AtLeast(8, 0, 26) {
			statement, line = "SHOW REPLICA STATUS", "log_replica_updates = ON"
		}
	}
	rows, err := r.conn.Query(ctx, statement)
	if len(rows) > 0 && (!r.conn.Server.MariaDB || rows[0][1] != "0") {
		r.block("database.hostname", "the server is a replica that does not log what it replicates; connect to its source, or under "+
			"[mysqld] in my.cnf, set %s, then restart the server", line)
	}
	if isDenied(err) {
		return nil // That privilege has been asked for already.
	}
	return err
}
