//go:build integration

package replica

import (
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/targets"
)

const createItems = `CREATE TABLE items (id int PRIMARY KEY, name varchar(5), stock int, price int);
	INSERT INTO items VALUES (1, 'one', 10, 100), (2, 'two', 20, 200);`

// eachPace runs a test twice: with a route that is running while the source changes,
// and with one that first sees the catalog after all of them.
func eachPace(t *testing.T, test func(t *testing.T, r *replica, change func(script string))) {
	t.Helper()
	t.Parallel()
	t.Run("live", func(t *testing.T) {
		eachKind(t, mirrored(func(t *testing.T, r *replica) { test(t, r, r.exec) }))
	})
	t.Run("lagging", func(t *testing.T) {
		eachKind(t, mirrored(func(t *testing.T, r *replica) { test(t, r, r.lag) }))
	})
}

// followEach requires a mirror to follow each script in turn, with no help.
func followEach(t *testing.T, scripts ...string) {
	t.Helper()
	eachPace(t, func(_ *testing.T, r *replica, change func(string)) {
		r.begin(createItems)
		for _, script := range scripts {
			change(script)
			r.awaitEqual()
		}
	})
}

func TestExistingRowsGetWhatAnAddedColumnGaveThem(t *testing.T) {
	followEach(t,
		`ALTER TABLE items ADD shelf int DEFAULT 7; ALTER TABLE items ALTER shelf SET DEFAULT 8;
		 INSERT INTO items (id) VALUES (3); INSERT INTO items (id, shelf) VALUES (4, NULL)`,
		"ALTER TABLE items ADD luck float8 DEFAULT random(); INSERT INTO items (id) VALUES (5)",
		"ALTER TABLE items ADD note text; ALTER TABLE items ALTER note SET DEFAULT 'later'; INSERT INTO items (id) VALUES (6)")
}

func TestAddedColumnArrivesWithNoLaterWrite(t *testing.T) {
	followEach(t,
		"ALTER TABLE items ADD shelf int NOT NULL DEFAULT 7; ALTER TABLE items ALTER shelf SET DEFAULT 8",
		"ALTER TABLE items ADD luck float8 DEFAULT random()")
}

func TestRenamesAndWiderTypesAreFollowed(t *testing.T) {
	followEach(t,
		`UPDATE items SET stock = 11 WHERE id = 1; ALTER TABLE items RENAME stock TO spare; ALTER TABLE items RENAME price TO stock;
		 ALTER TABLE items RENAME spare TO price; INSERT INTO items VALUES (3, 'three', 30, 300)`,
		`DELETE FROM items WHERE id = 2; ALTER TABLE items RENAME TO goods; ALTER TABLE goods ALTER name TYPE text;
		 INSERT INTO goods VALUES (4, 'longer than five', 40, 400)`,
		"ALTER TABLE goods ALTER stock TYPE bigint; INSERT INTO goods VALUES (5, 'five', 50, 5000000000)")
}

func TestValuesRewrittenByAChangeOfTypeAreCopiedAgain(t *testing.T) {
	followEach(t, `UPDATE items SET price = 101 WHERE id = 1; ALTER TABLE items ALTER price TYPE int USING price * 2;
		INSERT INTO items VALUES (3, 'three', 30, 300)`)
}

func TestTableThatTakesAnothersNameIsCopied(t *testing.T) {
	followEach(t,
		`BEGIN; UPDATE items SET stock = 0; CREATE TABLE fresh (LIKE items INCLUDING ALL); INSERT INTO fresh (id) VALUES (7);
		 ALTER TABLE items RENAME TO retired; ALTER TABLE fresh RENAME TO items; COMMIT; DELETE FROM retired WHERE id = 1`,
		"DROP TABLE items; CREATE TABLE items (LIKE retired INCLUDING ALL); INSERT INTO items (id) VALUES (8)")
}

func TestUndoneSwapNeverLeavesTheDroppedTablesRows(t *testing.T) {
	eachMirror(t, func(t *testing.T, r *replica) {
		r.begin(createItems + "; CREATE TABLE newer (LIKE items INCLUDING ALL); INSERT INTO newer (id) VALUES (7)")
		r.follow("BEGIN; ALTER TABLE items RENAME TO retired; ALTER TABLE newer RENAME TO items; COMMIT")
		r.exec("BEGIN; DROP TABLE items; ALTER TABLE retired RENAME TO items; COMMIT")
		if r.target.Kind != targets.ClickHouse {
			r.target.Exec(t, remedy(t, r.awaitFailure()))
			r.start()
		}
		r.awaitEqual()
	})
}

func TestTotalNeverWaversWhileTablesAreAlteredAndCopiedAgain(t *testing.T) {
	eachMirror(t, func(t *testing.T, r *replica) {
		r.begin(createBank)
		stopTransfers := transferSteadily(t, r.source)
		auditSteadily(t, r.target)
		for _, change := range []string{
			"ALTER TABLE checking ADD branch int DEFAULT 7",
			"ALTER TABLE savings ADD rate float8 DEFAULT random()",
			`BEGIN; ALTER TABLE checking ALTER balance TYPE bigint USING balance - 1;
			 ALTER TABLE savings ALTER balance TYPE bigint USING balance + 1; COMMIT`,
		} {
			r.awaitTransfer()
			r.exec(change)
		}
		r.awaitTransfer()
		stopTransfers()
		r.awaitEqual()
	}, targets.ClickHouse)
}

func TestDroppedColumnKeepsItsDataAndIsNoLongerRequired(t *testing.T) {
	eachPace(t, func(t *testing.T, r *replica, change func(string)) {
		r.begin(createItems + "ALTER TABLE items ALTER stock SET NOT NULL")
		change("UPDATE items SET stock = 11 WHERE id = 1; ALTER TABLE items DROP stock; INSERT INTO items VALUES (3, 'three', 300)")
		r.awaitEqual()
		r.target.Want(t, "SELECT sum(stock) FROM "+r.target.Live("items"), "31")
	})
}

// stopThenFollow requires a mirror to stop at a script, and to equal its source once the SQL that it asks for has run.
// ClickHouse sets the old column aside by itself.
func stopThenFollow(t *testing.T, script, column string) {
	t.Helper()
	eachPace(t, func(t *testing.T, r *replica, change func(string)) {
		r.begin(createItems)
		change(script)
		if r.target.Kind != targets.ClickHouse {
			message := r.awaitFailure()
			rig.WantMentions(t, message, "items", column)
			r.target.Exec(t, remedy(t, message))
			r.start()
		}
		r.awaitEqual()
	})
}

func TestColumnDroppedAndAddedAgainNeverShowsItsOldValues(t *testing.T) {
	stopThenFollow(t, `UPDATE items SET price = 101 WHERE id = 1; ALTER TABLE items DROP price; ALTER TABLE items ADD price int;
		INSERT INTO items VALUES (3, 'three', 30, 300)`, "price")
}

func TestChangeToAnotherKindOfTypeStopsWithTheSQLToRun(t *testing.T) {
	stopThenFollow(t, `UPDATE items SET name = 'first' WHERE id = 1; ALTER TABLE items ALTER name TYPE int USING length(name);
		INSERT INTO items VALUES (3, 5, 30, 300)`, "name")
}

func TestNewColumnsAndTablesArePickedUp(t *testing.T) {
	eachReplica(t, func(_ *testing.T, r *replica) {
		r.begin(createItems)
		r.follow("ALTER TABLE items ADD note text; INSERT INTO items (id, note) VALUES (3, 'new')")
		r.follow("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
	})
}
