package sql

import (
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
)

func (d *database) createFamily(actions string) {
	d.exec("CREATE TABLE parents (id int PRIMARY KEY, name text)",
		"CREATE TABLE children (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parents (id) "+actions+")")
}

func TestForeignKeysHoldThroughCopiesAndTruncates(t *testing.T) {
	eachDialect(t, func(d *database) {
		d.createFamily("")
		f := d.open(d.mirror())
		copies := []event{notice(change.Copy, children), notice(change.Copy, parents)}
		f.commit(append(copies, read(children, 1, 10), read(children, 2, 10), read(parents, 10, "a"), create(parents, 11, "b"))...)
		d.expect("SELECT * FROM children", "1|10", "2|10")

		f.commit(append(copies, read(children, 1, 20), read(parents, 20, "c"))...)
		d.expect("SELECT * FROM children", "1|20")
		d.expect("SELECT * FROM parents", "20|c")

		f.commit(notice(change.Truncate, parents), notice(change.Truncate, children), create(parents, 30, "d"), create(children, 3, 30))
		d.expect("SELECT * FROM children", "3|30")
		d.expect("SELECT * FROM parents", "30|d")
		d.expectError(f.try(notice(change.Truncate, parents)), fault.BadRecord)
	})
}

func TestCascadesOnTheTargetAgreeWithThoseFromTheSource(t *testing.T) {
	eachDialect(t, func(d *database) {
		d.createFamily("ON UPDATE CASCADE ON DELETE CASCADE")
		f := d.open(d.mirror())
		f.commit(create(parents, 1, "a"), create(children, 1, 1), create(parents, 2, "b"), create(children, 2, 2), create(children, 3, 1))
		f.commit(put(parents, 5, "a").from(1), put(children, 1, 5), drop(parents, 2), drop(children, 2), create(parents, 2, "c"))
		d.expect("SELECT * FROM children", "1|5", "3|5")
		d.expect("SELECT * FROM parents", "2|c", "5|a")
	})
}

func TestSecondCopyLeavesJustItsRowsAndKeepsDroppedColumns(t *testing.T) {
	narrow := newTable("notes", "*id int", "title text")
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		f.commit(notice(change.Copy, notes), read(notes, 1, "a", "kept"), read(notes, 2, "b", "gone"),
			notice(change.Copy, visits), read(visits, "a", 1), read(visits, "b", 1))
		f.commit(notice(change.Copy, narrow), read(narrow, 1, "c"), read(narrow, 3, "d"),
			notice(change.Copy, visits), read(visits, "a", 1), read(visits, "a", 1))
		d.expect("SELECT * FROM notes", "1|c|kept", "3|d|NULL")
		d.expect("SELECT * FROM visits", "a|1", "a|1")
		if _, err := d.pool.Exec("INSERT INTO notes (id) VALUES (1)"); err == nil {
			d.Error("the table has no primary key")
		}
		f.commit(notice(change.Copy, narrow))
		d.expect("SELECT * FROM notes")
	})
}

func TestSecondCopyMayMoveUniqueValuesBetweenRows(t *testing.T) {
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		f.commit(notice(change.Copy, children), read(children, 1, 10), read(children, 2, 20), read(children, 3, nil))
		d.exec("CREATE UNIQUE INDEX only_child ON children (parent)")
		f.commit(notice(change.Copy, children), read(children, 1, 20), read(children, 2, 10), read(children, 3, nil))
		d.expect("SELECT * FROM children", "1|20", "2|10", "3|NULL")
		d.expectError(f.try(notice(change.Copy, children), read(children, 1, 20), read(children, 4, 20)), fault.BadRecord, "children")
	})
}

func TestTruncateIsUndoneWithItsTransactionAndSparesSharedTables(t *testing.T) {
	others := newTable("others", "*id int", "name text")
	eachDialect(t, func(d *database) {
		settings := d.connector(config.Values{"collection.name.format": "parents"})
		f := d.open(settings)
		f.commit(create(parents, 1, "a"))
		d.must(f.write(notice(change.Truncate, parents), create(parents, 2, "b")))
		f.writer.Close()
		f = d.open(settings)
		f.commit(create(others, 3, "c"))
		d.expectError(f.try(notice(change.Truncate, parents)), fault.Operator, "others")
		d.expect("SELECT * FROM parents", "1|a", "3|c")
	})
}

func TestNewColumnNeverCommitsHalfATransaction(t *testing.T) {
	wide := newTable("parents", "*id int", "name text", "age int")
	eachDialect(t, func(d *database) {
		s := New(d.mirror())
		f := d.reopen(s)
		f.commit(create(parents, 1, "a"))
		events := []event{create(parents, 2, "b"), create(notes, 1, "", ""), create(wide, 3, "c", 30)}
		err := f.write(events...)
		if d.dialect.IsMySQL() {
			d.expectError(err, fault.Transient, "starts again")
		} else {
			d.must(err)
		}
		f.writer.Close()
		d.expect("SELECT id FROM parents", "1")
		d.reopen(s).commit(events...)
		d.expect("SELECT * FROM parents", "1|a|NULL", "2|b|NULL", "3|c|30")
	})
}

func TestNewColumnBetweenTransactionsNeedsNoReplay(t *testing.T) {
	wide := newTable("parents", "*id int", "name text", "age int")
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		whole := batchOf([]event{create(parents, 1, "a")})
		whole.Unfinished, whole.Checkpoint = false, change.Checkpoint(`{"whole":1}`)
		d.must(f.writer.Write(d.Context(), whole))
		f.commit(create(wide, 2, "b", 20))
		d.expect("SELECT * FROM parents", "1|a|NULL", "2|b|20")
	})
}

func TestTableWithoutTransactionsIsRefused(t *testing.T) {
	eachDialect(t, func(d *database) {
		if !d.dialect.IsMySQL() {
			d.Skip("every table has them")
		}
		d.exec("CREATE TABLE parents (id int PRIMARY KEY, name text) ENGINE = MyISAM")
		d.expectError(d.open(d.connector(nil)).try(create(parents, 1, "a")), fault.Operator, "ENGINE = InnoDB")
	})
}
