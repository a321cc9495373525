package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	_ "modernc.org/sqlite" // Registers the driver "sqlite".

	"github.com/rowtide/rowtide/test/servers"
)

// A replica is a database as a destination. It starts empty.
type replica struct {
	// url names it as a mirror, and sink as a sink connector's destination.
	url  string
	sink servers.Properties
	// server is nil for SQLite.
	server process
	query  func(ctx context.Context, statement string) ([][]string, error)
	// live follows a table's name to select its present rows, and ends in a condition.
	live string
	// update is the form of a statement, given a table, an assignment and a condition.
	update string
	// quieten ends whatever the server goes on doing to a filled replica.
	quieten func(context.Context) error
}

var replicaKinds = map[string]func(*race, context.Context) (*replica, error){
	"to-postgres":   (*race).newPostgresReplica,
	"to-mysql":      (*race).newMySQLReplica,
	"to-sqlite":     (*race).newSQLiteReplica,
	"to-clickhouse": (*race).newClickHouseReplica,
}

func (r *race) newReplica(ctx context.Context) (*replica, error) { return replicaKinds[r.sink](r, ctx) }

func (r *race) newPostgresReplica(ctx context.Context) (*replica, error) {
	database, pool, err := r.newPostgresDatabase(ctx, asReplica)
	if err != nil {
		return nil, err
	}
	way, err := r.routeTo(ctx, database.Server.Address())
	return sqlReplica(pool, way.url(database.URL()), way.config(database.Sink()), database.Server, "CHECKPOINT"), err
}

func (r *race) newMySQLReplica(ctx context.Context) (*replica, error) {
	database, pool, err := r.newMySQLDatabase(ctx, asReplica, false)
	if err != nil {
		return nil, err
	}
	way, err := r.routeTo(ctx, database.Server.Address())
	return sqlReplica(pool, way.url(database.URL()), way.config(database.Sink()), database.Server, "DROP DATABASE "+database.Name), err
}

func (r *race) newSQLiteReplica(context.Context) (*replica, error) {
	folder, err := r.newFolder()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(folder, "replica.db")
	pool, err := sql.Open("sqlite", file+"?_pragma=busy_timeout(10000)")
	if err != nil {
		return nil, err
	}
	r.atEnd(func(context.Context) error { return pool.Close() })
	sink := servers.Properties{"connector.class": servers.JDBCSinkConnector, "connection.url": "jdbc:sqlite:" + file}
	return sqlReplica(pool, "sqlite:"+file, sink, nil, "PRAGMA wal_checkpoint"), nil
}

func sqlReplica(pool *sql.DB, url string, sink servers.Properties, server process, quieten string) *replica {
	return &replica{
		url: url, sink: sink, server: server, live: "WHERE 1 = 1", update: "UPDATE %s SET %s WHERE %s",
		query: func(ctx context.Context, statement string) ([][]string, error) {
			return servers.QueryText(ctx, pool, statement)
		},
		quieten: func(ctx context.Context) error {
			_, err := pool.ExecContext(ctx, quieten)
			return err
		},
	}
}

func (r *race) newClickHouseReplica(ctx context.Context) (*replica, error) {
	server, err := shared(r.arena, "clickhouse", func() (*servers.ClickHouse, error) { return servers.StartClickHouse(ctx) })
	if err != nil {
		return nil, err
	}
	database := &servers.ClickHouseDatabase{Server: server, Name: r.arena.newName()}
	drop := func(ctx context.Context) error {
		return server.Admin().Run(ctx, "DROP DATABASE IF EXISTS "+database.Name+" SYNC")
	}
	r.atEnd(drop)
	way, err := r.routeTo(ctx, server.Address())
	return &replica{
		url: way.url(database.URL()), sink: way.config(database.Sink()), server: server, query: database.Rows, quieten: drop,
		live: "FINAL WHERE _cdc_deleted = 0", update: "ALTER TABLE %s UPDATE %s WHERE %s SETTINGS mutations_sync = 1",
	}, err
}

// count returns how many of a table's rows meet a condition.
func (r *replica) count(ctx context.Context, table, condition string) (int, error) {
	rows, err := r.query(ctx, fmt.Sprintf("SELECT count(*) FROM %s %s AND %s", table, r.live, condition))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(rows[0][0])
}

// has tells whether all of some rows have arrived. An error counts as no, since their table may not have.
func (r *replica) has(ctx context.Context, d *dataset, rows span) bool {
	found, _ := r.count(ctx, d.tableOf(rows.first), "id IN "+d.shape.keyList(rows))
	return found == rows.count
}

// await returns as soon as the replica has some rows, or its writer has failed.
func (r *replica) await(ctx context.Context, d *dataset, rows span, failure func(context.Context) error) error {
	for watch := newWatchdog(failure); !r.has(ctx, d, rows); time.Sleep(2 * sampleInterval) {
		if err := watch.check(ctx); err != nil {
			return err
		}
	}
	return nil
}
