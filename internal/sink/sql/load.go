package sql

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

const (
	// tablesAtOnce bounds the tables that a transaction creates, or gives their keys. PostgreSQL takes several locks for each,
	// and by default has room for a few thousand in all.
	tablesAtOnce = 200

	notOnlyCreations = -1
)

// load is the copy of all of a table's rows. They go straight into an empty table. They wait in a temporary one if
// they have to be compared with what is stored, or if their parents may be copied after them.
type load struct {
	write  *row.Write
	layout *layout
	places []int
	// into is the layout, or that of the temporary table.
	into *layout
	// filled is set if the table had rows.
	filled bool
}

func (l *load) staged() bool { return l.into != l.layout }

// needsWholeCopies reports whether a copy has to be one transaction, with no backfill for its rest. A unique index needs no
// such care, since it holds of any part of a table.
func (w *writer) needsWholeCopies(ctx context.Context) (bool, error) {
	if !w.settings.Direct {
		return false, nil
	}
	if w.settings.mode == alwaysInsert {
		return true, nil // A backfill would repeat the rows that the stream has added.
	}
	if w.catalog.Checkpoint == nil && w.settings.tables.Mirror {
		// Its readers keep the former rows until the new ones are all there.
		if filled, err := w.catalog.HasRows(ctx); filled || err != nil {
			return filled, err
		}
	}
	return w.catalog.HasForeignKeys(ctx) // A child may come long before its parent.
}

// loadsGoOn reports whether the loads can outlast a commit, which spares the rest of a snapshot the upkeep of keys.
func (w *writer) loadsGoOn() bool {
	return w.amidSnapshot && len(w.truncated)+len(w.orphaning) == 0 && !slices.ContainsFunc(w.loads, (*load).staged)
}

// loadOf returns the load that a write's rows belong to, if any.
func (w *writer) loadOf(write *row.Write) *load {
	sameColumn := func(a, b change.Column) bool {
		return a.Name == b.Name && a.Type.Kind == b.Type.Kind && a.Declared == b.Declared
	}
	for _, l := range w.loads {
		if a, b := l.write.Table, write.Table; l.write.Source == write.Source && a.Schema == b.Schema && a.Name == b.Name &&
			slices.EqualFunc(a.Columns, b.Columns, sameColumn) {
			return l
		}
	}
	return nil
}

// announceCopy readies a table for its copy. New tables are committed early if they are many and nothing else is pending,
// which leaves them as MySQL always does: empty, and known to the registry.
func (w *writer) announceCopy(write *row.Write) error {
	if len(w.truncated) > 0 {
		if err := w.settle(); err != nil {
			return err
		}
	}
	target, err := w.prepare(write)
	if err != nil {
		return err
	}
	earlier := w.creations
	if err := w.startLoad(write, target); err != nil || !target.Created || earlier == notOnlyCreations || w.side != nil {
		return err
	}
	if w.creations = earlier + 1; w.creations < tablesAtOnce {
		return nil
	}
	if err := w.ledger().confirm(w.ctx, w.claim); err != nil {
		return err
	}
	return w.end("COMMIT")
}

func (w *writer) startLoad(write *row.Write, target *schema.Target) (err error) {
	mirror := w.settings.tables.Mirror
	if !mirror && (len(target.References) == 0 || w.settings.mode == alwaysUpdate) {
		return nil
	}
	if mirror {
		if err := unshared(target, write); err != nil {
			return err
		}
	}
	l := &load{write: write}
	if l.layout, l.places, err = w.settings.newLayout(w.conn, target, write.Table, false); err != nil {
		return err
	}
	if err := w.drain(); err != nil {
		return err
	}
	w.touch()
	if !target.Created {
		rows, err := w.conn.Query(w.ctx, "SELECT '' FROM "+target.Name+" LIMIT 1")
		if err != nil {
			return err
		}
		l.filled = len(rows) > 0
	}
	if !mirror && l.filled && w.settings.mode == upsertMode && !l.layout.upserts {
		return nil // Its rows can only be written one by one.
	}
	if l.into = l.layout; l.filled || len(target.References) > 0 {
		if err := w.stage(l); err != nil {
			return concerning("make room for the copy of", []*schema.Target{target}, err)
		}
	}
	w.loads = append(w.loads, l)
	w.generation++
	return nil
}

func (w *writer) stage(l *load) error {
	temporary := *l.layout
	temporary.table, temporary.linked = fmt.Sprintf("_rowtide_copy_%d", len(w.loads)), false
	l.into = &temporary
	s := w.applier.statement(l.layout)
	s.write("CREATE TEMPORARY TABLE ", temporary.table, " AS SELECT ")
	s.names(l.layout.all())
	s.write(" FROM ", l.layout.table, " LIMIT 0")
	return w.conn.Exec(w.ctx, s.sql.String())
}

func (w *writer) finishLoads() error {
	loads := w.loads
	w.loads = nil
	w.forget()
	if err := w.drain(); err != nil {
		return err
	}
	var targets []*schema.Target
	var deletes, inserts []string
	for _, l := range loads {
		targets = append(targets, l.layout.target)
		if l.staged() {
			deletes, inserts = append(deletes, w.deletesOf(l)...), append(inserts, w.insertOf(l))
		}
	}
	if err := w.together(targets, deletes, inserts); err != nil {
		return concerning("copy", targets, err)
	}
	// To build an index at the end is several times faster than to keep it up.
	if err := w.catalog.AddKeys(w.ctx); err != nil {
		return err
	}
	for i, l := range loads {
		if err := w.finishLoad(l); err != nil {
			return concerning("copy", targets[i:i+1], err)
		}
	}
	return nil
}

// deletesOf returns the statements that clear a mirror of the rows that the source no longer has.
func (w *writer) deletesOf(l *load) []string {
	switch {
	case !l.filled || !w.settings.tables.Mirror:
		return nil
	case !l.layout.unique:
		return []string{"DELETE FROM " + l.layout.table}
	}
	deletes := []string{w.deleteUnmatched(l, nil)}
	if len(l.layout.target.ReferencedBy) > 0 {
		return deletes // To replace a row would take its children along.
	}
	// A unique value may have passed from one row to another, so a row whose value changed is replaced.
	for _, names := range l.layout.otherIndexes() {
		columns := slices.DeleteFunc(l.layout.all(), func(i int) bool { return !slices.Contains(names, l.layout.columns[i].Name) })
		if len(columns) == len(names) {
			deletes = append(deletes, w.deleteUnmatched(l, columns))
		}
	}
	return deletes
}

// deleteUnmatched deletes each row that has a value in all of some columns, unless the copy has the same under its key.
func (w *writer) deleteUnmatched(l *load, columns []int) string {
	s, compared := w.applier.statement(l.layout), slices.Concat(l.layout.key, columns)
	notNull := func(_ int, name string) { s.write(name, " IS NOT NULL") }
	s.write("DELETE FROM ", l.layout.table, " WHERE ")
	s.each(compared, " AND ", notNull)
	// Each form is the one that the database does not run as a loop within a loop.
	if s.dialect == schema.PostgreSQL {
		s.write(" AND NOT EXISTS (SELECT FROM ", l.into.table, " WHERE ")
		s.each(compared, " AND ", func(_ int, name string) { s.write(l.layout.table, ".", name, " = ", l.into.table, ".", name) })
		s.write(")")
	} else {
		s.write(" AND ((")
		s.names(compared)
		s.write(") IN (SELECT ")
		s.names(compared)
		s.write(" FROM ", l.into.table, ")) IS NOT TRUE")
	}
	return s.sql.String()
}

func (w *writer) insertOf(l *load) string {
	s, columns := w.applier.statement(l.layout), l.layout.all()
	s.insertInto(columns)
	s.write("SELECT * FROM ", l.into.table, " WHERE true") // SQLite would read what follows as part of a join.
	if l.filled && l.layout.unique && w.settings.mode == upsertMode {
		s.onConflict(columns)
	}
	return s.sql.String()
}

func (w *writer) finishLoad(l *load) error {
	if !l.staged() {
		return nil
	}
	if l.filled && w.settings.tables.Mirror && !l.layout.upserts {
		counts, err := w.conn.Query(w.ctx, "SELECT (SELECT count(*) FROM "+l.layout.table+"), count(*) FROM "+l.into.table)
		if err != nil {
			return err
		}
		if stored, copied := counts[0][0], counts[0][1]; stored != copied {
			return fault.BadRecord.Errorf("the table would hold %s rows in place of %s, because one of its unique indexes takes "+
				"different rows for the same; drop that index, or give its columns a binary collation", stored, copied)
		}
	}
	if w.conn.Dialect().IsMySQL() {
		return w.conn.Exec(w.ctx, "DROP TEMPORARY TABLE "+l.into.table) // Without that word, it would commit.
	}
	return w.conn.Exec(w.ctx, "DROP TABLE "+l.into.table)
}
