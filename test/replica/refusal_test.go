//go:build integration

package replica

import (
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestRowThatTheTargetRejectsStopsThePipelineAndIsNotLost(t *testing.T) {
	eachReplica(t, func(t *testing.T, r *replica) {
		r.target.Exec(t, "CREATE TABLE items (id int PRIMARY KEY, stock int, CONSTRAINT in_stock CHECK (stock >= 0))")
		r.begin("CREATE TABLE items (id int PRIMARY KEY, stock int); INSERT INTO items VALUES (1, 1)")
		r.exec("INSERT INTO items VALUES (2, -1); INSERT INTO items VALUES (3, 3)")
		rig.WantMentions(t, r.awaitFailure(), "items", "in_stock")
		r.target.Want(t, "SELECT count(*) FROM items", "1")

		if r.target.Kind == targets.SQLite { // It cannot drop a constraint.
			r.target.Exec(t, `PRAGMA writable_schema = ON;
				UPDATE sqlite_schema SET sql = replace(sql, 'stock >= 0', 'true') WHERE name = 'items'; PRAGMA writable_schema = RESET`)
		} else {
			r.target.Exec(t, "ALTER TABLE items DROP CONSTRAINT in_stock")
		}
		r.start()
		r.awaitEqual()
	}, targets.ClickHouse)
}

func TestValueThatItsColumnWouldAlterStopsThePipeline(t *testing.T) {
	t.Parallel()
	// The servers would round or trim each of these without an error.
	for column, row := range map[string]string{
		"price": "(2, 1.005, 'abc', '2026-01-01 00:00:00')",
		"code":  "(2, 1, 'abc    ', '2026-01-01 00:00:00')",
		"seen":  "(2, 1, 'abc', '2026-01-01 00:00:00.5')",
	} {
		t.Run(column, func(t *testing.T) {
			eachReplica(t, func(t *testing.T, r *replica) {
				r.chooseTypes("items", servers.Properties{"price": "Decimal(5,2)", "code": "FixedString(6)", "seen": "DateTime64(0, 'UTC')"})
				if r.target.Kind != targets.ClickHouse {
					r.target.Exec(t, "CREATE TABLE items (id int PRIMARY KEY, price decimal(5,2), code varchar(3), seen timestamp(0) NULL)")
				}
				r.begin(`CREATE TABLE items (id int PRIMARY KEY, price numeric(9,4), code text, seen timestamp);
					INSERT INTO items VALUES (1, 999.99, 'äöü', '2026-01-01 00:00:01')`)
				r.exec("INSERT INTO items VALUES " + row)
				rig.WantMentions(t, r.awaitFailure(), "items", column)
				r.target.Want(t, "SELECT count(*) FROM items", "1")
			}, targets.SQLite) // It ignores a column's length and scale.
		})
	}
}

func TestMirrorNeverOverwritesAFilledTable(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, mirror := newMirrored(t, kind)
		const create = "CREATE TABLE items (id int PRIMARY KEY, owner text);"
		r.target.Exec(t, create+"INSERT INTO items VALUES (1, 'theirs')")
		r.exec(create + "INSERT INTO items VALUES (1, 'ours')")
		r.target.Exec(t, remedy(t, mirror.invoke("run").WantExit(t, servers.ExitFailed)))
		r.start()
		r.awaitEqual()
		r.target.Want(t, "SELECT owner FROM items_old", "theirs")

		// No check at the start can see this one coming.
		r.target.Exec(t, "CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (7)")
		r.exec("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
		rig.WantMentions(t, r.awaitFailure(), "later")
		r.target.Want(t, "SELECT sum(id) FROM later", "7")
	})
}
