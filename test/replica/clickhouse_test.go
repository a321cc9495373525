//go:build integration

package replica

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// eachRoute runs a parallel subtest for each route in a sample, which join lays from a new source to a target.
func eachRoute(t *testing.T, test func(t *testing.T, join func(*targets.Target) *replica)) {
	t.Helper()
	t.Parallel()
	for _, route := range servers.Sample(t, 1, "direct", "kafka") {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			test(t, func(target *targets.Target) (r *replica) {
				if route == "direct" {
					r, _ = mirrorInto(t, target)
				} else {
					r, _ = relayInto(t, target)
				}
				return r
			})
		})
	}
}

// eachClickHouse runs a parallel subtest on each route into ClickHouse.
func eachClickHouse(t *testing.T, test func(*testing.T, *replica)) {
	t.Helper()
	eachRoute(t, func(t *testing.T, join func(*targets.Target) *replica) {
		test(t, join(targets.New(t, targets.ClickHouse)))
	})
}

// chooseTypes overrides the types of some columns, if the target is ClickHouse.
func (r *replica) chooseTypes(table string, types servers.Properties) {
	if r.target.Kind != targets.ClickHouse {
		return
	}
	for column, chosen := range types {
		r.configure(nil, servers.Properties{"column.type.public." + table + "." + column: chosen})
	}
}

// list is a query for the values of an expression, sorted and joined by spaces.
func list(expression, from string) string {
	return fmt.Sprintf("SELECT arrayStringConcat(arraySort(groupArray(toString(%s))), ' ') FROM %s", expression, from)
}

func TestClickHouseCreatesTheDatabaseCDCAndAnswersTheUsualQueries(t *testing.T) {
	t.Parallel()
	server := servers.SharedClickHouse(t)
	r, mirror := mirrorInto(t, targets.InClickHouse(t, &servers.ClickHouseDatabase{Server: server, Name: "cdc"}))
	mirror.sink = strings.TrimSuffix(mirror.sink, "/cdc")
	t.Cleanup(func() { _ = server.Admin().Run(context.WithoutCancel(t.Context()), "DROP DATABASE cdc SYNC") })
	r.begin("CREATE TABLE users (id int PRIMARY KEY, name text); INSERT INTO users VALUES (1, 'Ada'), (2, 'Bob')")
	r.target.Exec(t, "SYSTEM STOP MERGES cdc.users")
	r.exec("UPDATE users SET name = 'Eve' WHERE id = 1; DELETE FROM users WHERE id = 2")
	r.awaitAbove("SELECT count() FROM users", 3)

	for query, want := range map[string]string{
		"SELECT * FROM cdc.users WHERE id = 1;":                 "Ada Eve",
		"SELECT * FROM cdc.users FINAL WHERE id = 1;":           "Eve",
		"SELECT * FROM cdc.users FINAL WHERE _cdc_deleted = 0;": "Eve",
		"SELECT * FROM cdc.users_live":                          "Eve",
	} {
		var names []string
		for _, row := range server.Admin().Query(t, query) {
			names = append(names, row[1])
		}
		if slices.Sort(names); strings.Join(names, " ") != want {
			t.Errorf("%s gave the names %q, want %s", query, names, want)
		}
	}
	r.target.Want(t, "SELECT splitByString(' SETTINGS', engine_full)[1] FROM system.tables WHERE database = 'cdc' AND name = 'users'",
		"ReplacingMergeTree(_cdc_version) ORDER BY (id)")
}

func TestClickHouseRowsTellTheirOperationAndCommitTime(t *testing.T) {
	eachClickHouse(t, func(t *testing.T, r *replica) {
		r.begin("CREATE TABLE users (id int PRIMARY KEY, name text); INSERT INTO users (id) SELECT generate_series(1, 4)")
		const now = "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
		r.stop()
		writer := begin(t, r.source, `UPDATE users SET name = 'new' WHERE id = 2; DELETE FROM users WHERE id = 3;
			UPDATE users SET id = 40 WHERE id = 4; INSERT INTO users VALUES (5)`)
		before := servers.Value[int64](t, r.source, now)
		servers.Must(t, writer.Commit(t.Context()))
		after := servers.Value[int64](t, r.source, now)
		r.start()
		r.awaitEqual()

		r.target.Want(t, list("concat(id, ':', _cdc_op, ':', _cdc_deleted)", "users FINAL"),
			"1:SNAPSHOT:0 2:UPDATE:0 3:DELETE:1 40:INSERT:0 4:DELETE:1 5:INSERT:0")
		r.target.Want(t, list("id", fmt.Sprintf("users FINAL WHERE toUnixTimestamp64Milli(_cdc_ts) BETWEEN %d AND %d", before, after)), "2 3 4 40 5")
	})
}

func TestClickHouseViewShowsTheLiveRowsAndNewColumns(t *testing.T) {
	eachClickHouse(t, func(t *testing.T, r *replica) {
		r.begin(createItems)
		r.follow("DELETE FROM items WHERE id = 1; ALTER TABLE items ADD shelf int; UPDATE items SET shelf = 7")
		r.target.Want(t, list("concat(id, ':', name, ':', shelf)", "items_live"), "2:two:7")
	})
}

func TestClickHouseHistoryKeepsEveryVersionThroughMerges(t *testing.T) {
	eachClickHouse(t, func(t *testing.T, r *replica) {
		r.configure(nil, servers.Properties{"history.enabled": "true"})
		r.begin("CREATE TABLE users (id int PRIMARY KEY, name text); INSERT INTO users VALUES (1, 'a')")
		r.follow(`BEGIN; UPDATE users SET name = 'b'; UPDATE users SET name = 'c'; DELETE FROM users; INSERT INTO users VALUES (1, 'd'); COMMIT`)
		r.awaitAbove("SELECT count() FROM users_history", 4)
		r.target.Want(t, `SELECT arrayStringConcat(groupArray(concat(_cdc_op, ':', ifNull(name, ''))), ' ')
			FROM (SELECT * FROM users_history ORDER BY _cdc_version)`, "SNAPSHOT:a UPDATE:b UPDATE:c DELETE: INSERT:d")
	})
}
