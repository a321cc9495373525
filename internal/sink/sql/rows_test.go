package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

var (
	notes    = newTable("notes", "*id int", "title text", "body text")
	parents  = newTable("parents", "*id int", "name text")
	children = newTable("children", "*id int", "parent int")
	visits   = newTable("visits", "page text", "count int")
)

// asTopic returns a table whose changes count as records from Kafka.
func asTopic(table *change.Table) *change.Table {
	topic := *table
	topic.Topic = "shop.public." + table.Name
	return &topic
}

func TestAwkwardNamesAndTextSurviveEveryPath(t *testing.T) {
	const awkward = "a'b\"c\\d\te\nf\r?$1 \\N ünï😀 "
	table := newTable("tab\"le `x` ?'", "*i d? int", "*к`лю\"ч text", "%s $1 text")
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		query := "SELECT * FROM " + d.dialect.Quote(table.Name)
		rowsWith := func(text string) (rows []string) {
			for i := range 3 * fewRows {
				rows = append(rows, fmt.Sprint(i, "|", awkward, "|", text))
			}
			return rows
		}
		f.commit(many(func(i int) event { return create(table, i, awkward, awkward) })...)
		d.expect(query, rowsWith(awkward)...)
		f.commit(many(func(i int) event { return put(table, i, awkward, "") })...)
		d.expect(query, rowsWith("")...)
		f.commit(many(func(i int) event { return create(table, i, awkward, nil) })...)
		d.expect(query, rowsWith("NULL")...)
		f.commit(many(func(i int) event { return drop(table, i+1, awkward) })...)
		f.commit(put(table, 0, awkward, awkward+"!"))
		d.expect(query, "0|"+awkward+"|"+awkward+"!")
	})
}

func TestUnchangedValuesAreKept(t *testing.T) {
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		f.commit(many(func(i int) event { return create(notes, i, "old", fmt.Sprint("body ", i)) })...)
		f.commit(many(func(i int) event { return put(notes, i, "new", unchanged) })...)
		f.commit(put(notes, 100, "moved", unchanged).from(1), create(notes, 1, "again", "second"), put(notes, 1, "later", unchanged))
		d.expect("SELECT * FROM notes WHERE id IN (1, 2, 100)", "1|later|second", "2|new|body 2", "100|moved|body 1")

		err := f.try(many(func(i int) event { return put(notes, i+1, "lost", unchanged) })...)
		d.expectError(err, fault.BadRecord, "id=48", "body", "REPLICA IDENTITY FULL")
	})
}

func TestKeyChangeInATopicKeepsUnchangedValuesIfItsDeleteCameJustBefore(t *testing.T) {
	eachDialect(t, func(d *database) {
		f, topic := d.open(d.connector(nil)), asTopic(notes)
		f.commit(create(topic, 1, "old", "long"))
		f.commit(put(topic, 2, "new", unchanged).from(1))
		d.expect("SELECT * FROM notes", "2|new|long")
		d.expectError(f.try(drop(topic, 2), create(topic, 9, "", ""), put(topic, 3, "", unchanged).from(2)), fault.BadRecord, "offset 2")
	})
}

func TestKeylessChangeTouchesOneRow(t *testing.T) {
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		f.commit(create(visits, "A", nil), create(visits, "a ", nil))
		f.commit(create(visits, "a", nil), create(visits, "a", nil), create(visits, "a", nil))
		f.commit(drop(visits, "a", nil), put(visits, "b", 1).from("a", nil))
		d.expect("SELECT * FROM visits", "A|NULL", "a |NULL", "a|NULL", "b|1")
	})
}

func TestInsertAndUpdateModesDoOnlyThat(t *testing.T) {
	eachDialect(t, func(d *database) {
		inserter := d.open(d.connector(config.Values{"insert.mode": "insert"}))
		inserter.commit(create(notes, 1, "first", nil))
		d.expectError(inserter.try(create(notes, 1, "second", nil)), fault.BadRecord, "id=1")
		inserter.writer.Close()
		d.open(d.connector(config.Values{"insert.mode": "update"})).commit(put(notes, 1, "third", nil), create(notes, 2, "none", nil))
		d.expect("SELECT id, title FROM notes", "1|third")
	})
}

func TestUniqueValuesCanBeSwappedAndNeverOverwriteAnotherRow(t *testing.T) {
	eachDialect(t, func(d *database) {
		d.exec("CREATE TABLE parents (id int PRIMARY KEY, name varchar(20) UNIQUE)")
		f := d.open(d.connector(nil))
		f.commit(create(parents, 1, "a"), create(parents, 2, "b"))
		f.commit(put(parents, 1, "spare"), put(parents, 2, "a"), put(parents, 1, "b"))
		d.expectError(f.try(put(parents, 3, "a")), fault.BadRecord, "id=3")
		d.expect("SELECT * FROM parents", "1|b", "2|a")
	})
}

func TestKeysThatOnlyTheTargetConfusesStopTheSink(t *testing.T) {
	words := newTable("words", "*word text", "count int")
	eachDialect(t, func(d *database) {
		loose := map[schema.Dialect]string{schema.PostgreSQL: "citext", schema.SQLite: "text COLLATE NOCASE"}[d.dialect]
		if d.dialect.IsMySQL() {
			loose = "varchar(9) COLLATE utf8mb4_general_ci"
		} else if d.dialect == schema.PostgreSQL {
			d.exec("CREATE EXTENSION citext")
		}
		d.exec("CREATE TABLE words (word " + loose + " PRIMARY KEY, count int)")
		f := d.open(d.connector(nil))
		f.commit(create(words, "a", 1), put(words, "a", 2), drop(words, "A"))
		d.expectError(f.try(create(words, "A", 3)), fault.BadRecord, `word="A"`)
		d.expect("SELECT * FROM words", "a|2")
	})
}

func TestRejectedRecordsAreFoundAmongManyAndTheRestStored(t *testing.T) {
	eachDialect(t, func(d *database) {
		d.exec("CREATE TABLE children (id int PRIMARY KEY, parent int NOT NULL CHECK (parent >= 0))")
		topic := asTopic(children)
		events := many(func(i int) event { return create(topic, i, 1) })
		events[7], events[30] = create(topic, 7, -1), create(topic, 30, -1)

		strict := d.open(d.connector(nil))
		d.expectError(strict.try(events...), fault.BadRecord, "topic shop.public.children, partition 0, offset 7")
		strict.writer.Close()
		d.expect("SELECT * FROM children")

		var offsets []int64
		settings := d.connector(nil)
		settings.DeadLetters = func(_ context.Context, record change.Record, _ error) error {
			offsets = append(offsets, record.Offset)
			return nil
		}
		events[12] = create(topic, 12, nil)
		d.open(settings).commit(events...)
		if slices.Sort(offsets); !slices.Equal(offsets, []int64{7, 12, 30}) {
			d.Errorf("dead letters: %v", offsets)
		}
		d.expect("SELECT count(*), sum(id) FROM children", fmt.Sprint(len(events)-3, "|", len(events)*(len(events)-1)/2-7-12-30))
	})
}

func TestTransactionOfManyBuffersAppearsAtOnce(t *testing.T) {
	body := strings.Repeat("x", flushSize/20)
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		f.commit(notice(change.Describe, notes))
		for _, e := range many(func(i int) event { return put(notes, i%40, fmt.Sprint(i), body) }) {
			d.must(f.write(e))
		}
		d.expect("SELECT id FROM notes")
		f.commit()
		d.expect("SELECT count(*), min(length(body)) FROM notes", fmt.Sprint("40|", len(body)))
		d.expect("SELECT title FROM notes WHERE id IN (7, 8)", "47", "8")
	})
}
