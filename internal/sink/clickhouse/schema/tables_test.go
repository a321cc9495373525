//go:build integration

package schema

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
	"github.com/rowtide/rowtide/test/servers"
)

var withHistory = config.Values{"history.enabled": "true"}

func TestTheViewShowsLiveRowsAndTheHistoryEveryVersion(t *testing.T) {
	f := newFixture(t, withHistory)
	f.insert(users(id, name), "1, 'old'")
	f.insert(users(id, name), "1, 'new'")
	f.insert(users(id, name), "2, 'deleted'")
	f.db.Exec(t, "INSERT INTO users (id, _cdc_version, _cdc_deleted) VALUES (2, 9, 1)", "OPTIMIZE TABLE users_history FINAL")
	f.expect("SELECT * FROM users_live", "1 new")
	f.expect("SELECT name FROM users_history ORDER BY _cdc_version", "old, new, deleted")
}

func TestNamesThatClashStayApart(t *testing.T) {
	f := newFixture(t, nil)
	elsewhere := named("public", "users", 7, id)
	elsewhere.Table.Database = "other"
	writes := []*row.Write{
		users(id), elsewhere, named("public", "users_live", 1, id), named("a", "b_c", 2, id), named("a_b", "c", 3, id),
		named("public", "_rowtide_checkpoints", 4, id), named("public", "a`b\\' .", 5, id),
		named(strings.Repeat("é", 31), strings.Repeat("é", 31), 6, id),
	}
	seen := map[string]*row.Write{}
	for _, write := range writes {
		seen[f.prepare(write).Name] = write
	}
	f.restart()
	for _, write := range writes {
		if got := f.prepare(write).Name; seen[got] != write || strings.Contains(got, ".`_rowtide") {
			t.Errorf("%s goes to %s", write.Source, got)
		}
	}

	list := change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Int32}}
	odd := named("public", "odd", 9, field(1, "i`d \\", change.Int32), field(2, "_cdc_deleted", change.Int32),
		change.Column{ID: 3, Name: "n.a", Type: list}, change.Column{ID: 4, Name: "n.b", Type: list},
		field(5, "_row_exists", change.Int32), field(6, "stored", change.Int32))
	f.insert(odd, "1, 2, [3], [4, 5], 0, 6")
	f.expect("SELECT * FROM odd_live", "1 2 [3] [4,5] 0 6")
}

func TestTopicsKeepApartTheRowsThatNameNoDatabase(t *testing.T) {
	from := func(prefix, database string) *row.Write {
		write := fromTopic(users(id))
		write.Topic, write.Table.Database = prefix+".public.users", database
		return write
	}
	for _, databases := range [][2]string{{"east", "west"}, {}} {
		f := newFixture(t, nil)
		east, west := f.prepare(from("east", databases[0])).Name, f.prepare(from("west", databases[1])).Name
		if east == west {
			t.Errorf("two topics share table %s", east)
		}
		f.restart()
		for prefix, want := range map[string]string{"east": east, "west": west, "north": ""} {
			if got := f.prepare(as(change.Delete, from(prefix, ""))).Name; got != want {
				t.Errorf("a tombstone from %s goes to %q, want %q", prefix, got, want)
			}
		}
	}
}

func TestAnotherPipelineIsRefusedUntilItIsHandedTheTable(t *testing.T) {
	f := newFixture(t, nil)
	f.insert(users(id, name), "1, 'a'")
	f.Pipeline = "two"
	f.obey(f.refused(users(id, name), "written by pipeline one")[0])
	f.insert(users(id, name), "2, 'b'")
	f.expect("SELECT * FROM users_live ORDER BY id", "1 a, 2 b")
}

func TestACopyOfATableHasNoOwnerAndALostTableStops(t *testing.T) {
	f := newFixture(t, nil)
	f.prepare(users(id, name))
	f.obey([]string{"CREATE TABLE backup AS users", "DROP TABLE users"})
	f.refused(users(id, name), "is gone")
	f.insert(as(change.Copy, users(id, name)), "1, 'a'")
	f.expect("SELECT * FROM users_live", "1 a")
	f.expect("SELECT count() FROM backup", "0")
}

func TestOnlyASafeTableIsAdopted(t *testing.T) {
	f := newFixture(t, nil)
	create := func(storage string) {
		f.obey([]string{"DROP TABLE IF EXISTS users", "CREATE TABLE users (id Int64, name LowCardinality(String) COMMENT 'Mine', at DateTime, " +
			"_cdc_op " + opType + ", _cdc_ts " + timeType + ", _cdc_version UInt64, _cdc_deleted UInt8) ENGINE = " + storage})
	}
	const replacing = "ReplacingMergeTree(_cdc_version) "
	for storage, reason := range map[string]string{
		"MergeTree ORDER BY id":                           "its engine is MergeTree",
		"ReplacingMergeTree(at) ORDER BY id":              "its engine is ReplacingMergeTree(at)",
		replacing + "ORDER BY tuple()":                    "does not list the key's column id",
		replacing + "ORDER BY (id, name)":                 "depends on name",
		replacing + "PARTITION BY name ORDER BY id":       "depends on name",
		replacing + "ORDER BY id TTL at + INTERVAL 1 DAY": "TTL depends on at",
	} {
		create(storage)
		f.refused(users(id, name), reason)
	}
	create(replacing + "PARTITION BY id % 4 ORDER BY (intHash32(id), id)")
	f.db.Exec(t, "INSERT INTO users (id, name) VALUES (9, 'theirs')")
	f.obey(f.refused(users(id, name), "rows that this pipeline did not write")[0])
	f.expect("SELECT name FROM users_old", "theirs")

	create(replacing + "PARTITION BY id % 4 ORDER BY (intHash32(id), id)")
	f.insert(users(id, name, field(3, "age", change.Int16)), "1, 'a', 30")
	f.expect("SELECT * FROM users_live", "1 a 30")
	f.expect("SELECT count() FROM system.columns WHERE database = currentDatabase() AND table = 'users' AND comment LIKE 'Mine %'", "1")
}

func TestOptionsShapeANewTable(t *testing.T) {
	f := newFixture(t, config.Values{
		"key.columns.public.users": "id", "exclude.columns.public.users": "secret", "column.type.public.users.name": "LowCardinality(String)",
		"order.by.public.users": "intHash32(id), id", "partition.by.public.users": "id % 4", "ttl.public.users": "_cdc_ts + INTERVAL 1 YEAR",
		"append.only.public.events": "true",
	})
	write := keyed(users(id, name, field(3, "secret", change.Text)))
	f.prepare(write)
	f.expectColumns("users", "id Int32, name LowCardinality(String)")
	f.expect("SELECT sorting_key, partition_key, engine_full LIKE '%TTL _cdc_ts%' FROM system.tables "+
		"WHERE database = currentDatabase() AND name = 'users'", "intHash32(id), id (id % 4) 1")
	f.refused(keyed(users(id, name, field(3, "renamed", change.Text))), "names column secret")

	f.insert(keyed(named("public", "events", 8, name)), "'same'")
	f.insert(keyed(named("public", "events", 8, name)), "'same'")
	f.db.Exec(t, "OPTIMIZE TABLE events FINAL")
	f.expect("SELECT name FROM events", "same, same")

	f.configure(config.Values{"key.columns.public.users": "id", "ttl.public.users": "_cdc_ts + INTERVAL 1 YEAR"})
	f.obey(f.refused(write, "lacks the values of secret")[0])
	f.prepare(write)
}

func TestCheckReportsUnsafeOptionsAndChangesNothing(t *testing.T) {
	f := newFixture(t, nil)
	columns := []change.Column{id, name, nullable(field(3, "email", change.Text))}
	for _, test := range []struct {
		property, value, reason string
		keyless                 bool
	}{
		{"history.enabled", "true", "has no key", true},
		{"key.columns.public.users", "email", "allows NULL", true},
		{"key.columns.public.users", "nope", "names column nope", true},
		{"key.columns.public.users", "name", "has a key", false},
		{"exclude.columns.public.users", "id", "part of the key", false},
		{"exclude.columns.public.users", "nope", "names column nope", false},
		{"column.type.public.users.nope", "String", "names column nope", false},
		{"column.type.public.users.id", "Nullable(Int32)", "must not allow NULL", false},
		{"column.type.public.users.id", "UUID", "cannot be UUID", false},
		{"column.type.public.nope.id", "String", "names no table", false},
		{"ttl.users", "_cdc_ts", "names no table", false},
		{"order.by.public.users", "name, id", "depends on name", false},
		{"order.by.public.users", "id % 10", "does not list", false},
		{"order.by.public.users", "id, rand()", "uses rand", false},
		{"order.by.public.users", "id), DROP COLUMN a, MODIFY ORDER BY (id", "nothing else", false},
		{"order.by.public.users", "id +", "not valid", false},
		{"partition.by.public.users", "toYYYYMM(_cdc_ts)", "depends on _cdc_ts", false},
		{"partition.by.public.users", "nope", "names column nope", false},
		{"ttl.public.users", "_cdc_ts + INTERVAL 1 DAY WHERE _cdc_deleted = 1", "depends on _cdc_deleted", false},
	} {
		f.configure(config.Values{test.property: test.value})
		write := users(columns...)
		if test.keyless {
			keyed(write)
		}
		problems, err := f.Check(t.Context(), []*row.Write{write})
		if err != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, test.reason) {
			t.Errorf("%s=%s: got %v, %v; want %q", test.property, test.value, problems, err, test.reason)
		}
	}
	f.expectTables("")
}

func TestCheckServerFindsAMissingCluster(t *testing.T) {
	f := newFixture(t, nil)
	if problems, err := f.CheckServer(t.Context()); err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
	f.Cluster = "nope"
	if problems, err := f.CheckServer(t.Context()); err != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, "no cluster nope") {
		t.Fatal(problems, err)
	}
}

func TestReplicatedDDLParses(t *testing.T) {
	f := newFixture(t, withHistory)
	f.prepare(users(id, name))
	f.Cluster = "main"
	plan := func(write *row.Write) *planner {
		p, err := f.planner(write)
		servers.Must(t, err)
		p.table = p.recall()
		return p
	}
	create, err := plan(named("public", "orders", 8, id)).next(t.Context())
	servers.Must(t, err)
	for _, want := range []string{
		".`orders` ON CLUSTER `main` (`id` Int32 COMMENT ", ") ENGINE = ReplicatedReplacingMergeTree(_cdc_version) ORDER BY (`id`) SETTINGS ",
	} {
		if !strings.Contains(create.statements[0], want) {
			t.Errorf("%s lacks %s", create.statements[0], want)
		}
	}
	p := plan(users(id, name, field(3, "age", change.Int16)))
	p.table.engine = "ReplicatedReplacingMergeTree"
	alter, err := p.followColumns(t.Context())
	servers.Must(t, err)
	p.table.columns[1].label.Name = "title"
	view, err := p.followView(t.Context())
	servers.Must(t, err)
	rename, err := p.followNames(t.Context())
	servers.Must(t, err)
	delete(f.tables, "users_history")
	history, err := p.followHistory(t.Context())
	servers.Must(t, err)
	for _, next := range []*step{create, alter, view, rename, history, p.rebuild("scratch", create.statements[0], ""), {statements: []string{p.setAside()}}} {
		for _, statement := range next.statements {
			f.db.Query(t, "EXPLAIN AST "+statement)
			if !strings.Contains(statement, " ON CLUSTER `main`") && !strings.HasPrefix(statement, "INSERT") && !strings.HasPrefix(statement, "SYSTEM") {
				t.Errorf("%s runs on one server", statement)
			}
		}
	}
}

func TestTheGrantThatCheckAsksForIsEnough(t *testing.T) {
	grants := []string{
		"GRANT TABLE ENGINE ON MergeTree", "GRANT TABLE ENGINE ON ReplacingMergeTree",
		"GRANT INSERT, ALTER TABLE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, CREATE DATABASE ON `cdc`.*",
	}
	engine := servers.NewClickHouse(t,
		servers.ClickHouseAccount{Name: "reader", Grants: []string{"GRANT SELECT ON cdc.*"}},
		servers.ClickHouseAccount{Name: "writer", Grants: append([]string{"GRANT SELECT ON cdc.*"}, grants...)})
	check := func(url, user string) (*fixture, fault.Problems) {
		address, err := server.Parse(url, server.Login{User: user, Password: servers.ClickHousePassword})
		servers.Must(t, err)
		conn, err := address.Connect(t.Context())
		servers.Must(t, err)
		t.Cleanup(conn.Close)
		f := &fixture{T: t, Catalog: &Catalog{Conn: conn, Database: "cdc", Flush: func(context.Context) error { return nil }}}
		f.configure(config.Values{"history.enabled": "true", "partition.by.public.users": "id % 2"})
		problems, err := f.CheckServer(t.Context())
		servers.Must(t, err)
		return f, problems
	}
	_, problems := check("http://"+engine.HTTPAddress(), "reader")
	if !slices.EqualFunc(problems, grants, func(p fault.Problem, grant string) bool { return strings.HasSuffix(p.Message, grant+" TO `reader`") }) {
		t.Errorf("got %v", problems)
	}
	for _, url := range []string{"http://" + engine.HTTPAddress(), "clickhouse://" + engine.Address()} {
		f, problems := check(url, "writer")
		servers.Must(t, problems.Err())
		f.restart()
		before, after := migration()
		f.prepare(before)
		f.prepare(after)
		engine.Admin().Exec(t, "DROP DATABASE cdc")
	}
}
