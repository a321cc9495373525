package sql

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/rowtide/rowtide/internal/sink/sql/convert"
)

const (
	// given is the name of the rows that a statement brings along.
	given = "_rowtide_given"
	// manyRows is the number from which COPY is worth its round trip, which it cannot share with other steps.
	manyRows = 256
)

// runInBulk writes a step to PostgreSQL in one statement: COPY for a large insert, and otherwise a join with an array for
// each column, which needs no temporary table. It is not done if an update missed a row that has to be there.
func (a *applier) runInBulk(ctx context.Context, step *step) (done bool, err error) {
	rows := step.rows
	s, columns := a.statement(rows[0].layout), rows[0].written()
	switch step.verb {
	case remove:
		s.write("DELETE FROM ", s.layout.table, " USING ")
		s.join(rows, s.layout.key)
		return true, a.byIndex(ctx, s.layout, func() error { return s.send(ctx, a.conn) })
	case update:
		return a.updateInBulk(ctx, rows)
	}
	if step.verb == insert && len(rows) >= manyRows && s.layout.copying != notAtAll {
		return true, a.copy(ctx, rows)
	}
	s.insertInto(columns)
	s.write("SELECT * FROM ")
	s.unnest(rows, columns)
	if step.verb == upsert {
		s.onConflict(columns)
	}
	return true, s.send(ctx, a.conn)
}

func (a *applier) updateInBulk(ctx context.Context, rows []*operation) (done bool, err error) {
	s, columns := a.statement(rows[0].layout), rows[0].written()
	if len(s.assigned(columns)) == 0 {
		return false, nil
	}
	s.write("UPDATE ", s.layout.table, " SET ")
	s.each(s.assigned(columns), ", ", func(_ int, name string) { s.write(name, " = ", given, ".", name) })
	s.write(" FROM ")
	s.join(rows, columns)
	var found int64
	err = a.byIndex(ctx, s.layout, func() (err error) {
		found, err = s.run(ctx, a.conn)
		return err
	})
	needed := func(o *operation) bool { return !o.dispensable() }
	return found == int64(len(rows)) || !slices.ContainsFunc(rows, needed), err
}

// byIndex has a join find each row through the key's index, if there is one. Left to itself, the planner may read all of a
// much larger table, which is several times slower.
func (a *applier) byIndex(ctx context.Context, l *layout, join func() error) error {
	if !l.unique {
		return join()
	}
	if err := a.allowScans(ctx, "off"); err != nil {
		return err
	}
	if err := join(); err != nil {
		return err // The rollback restores the settings.
	}
	return a.allowScans(ctx, "DEFAULT")
}

func (a *applier) allowScans(ctx context.Context, value string) error {
	for _, setting := range []string{"enable_seqscan", "enable_hashjoin", "enable_mergejoin"} {
		if err := a.conn.Send(ctx, "SET LOCAL "+setting+" = "+value, nil); err != nil {
			return err
		}
	}
	return nil
}

// join writes a table that holds the rows, and the condition that pairs each with the stored one.
func (s *statement) join(rows []*operation, columns []int) {
	s.unnest(rows, columns)
	s.write(" WHERE ")
	s.each(s.layout.key, " AND ", func(i int, name string) { s.equals(i, func() { s.write(given, ".", name) }) })
}

// unnest writes a table that holds the rows.
func (s *statement) unnest(rows []*operation, columns []int) {
	s.write("(SELECT ")
	s.each(columns, ", ", func(i int, name string) { s.write(name, "::", s.layout.columns[i].SQL, " AS ", name) })
	s.write(" FROM (SELECT ")
	s.each(columns, ", ", func(i int, name string) {
		var array []byte
		packing, known := s.layout.columns[i].Packing()
		if known {
			array = s.array(rows, i, &packing)
		}
		if array == nil {
			packing, array = convert.AsText, s.array(rows, i, &convert.AsText)
		}
		s.write("unnest(")
		s.argument(array, packing.Type+"[]")
		s.write(") AS ", name)
	})
	s.write(") AS items) AS ", given)
}

// array returns one column of the rows as an array in PostgreSQL's binary form, or nil if the packing declines a value.
func (s *statement) array(rows []*operation, column int, packing *convert.Packing) []byte {
	const dimensions, mayHaveNulls, lowerBound = 1, 1, 1
	const usualItem = 4 + 8 // A length, and a number whose text may be shorter.
	header := []uint32{dimensions, mayHaveNulls, packing.OID, uint32(len(rows)), lowerBound}
	size := 4*len(header) + usualItem*len(rows)
	for _, o := range rows {
		size += len(s.cells.of(o.values[column]))
	}
	array := make([]byte, 0, size)
	for _, word := range header {
		array = binary.BigEndian.AppendUint32(array, word)
	}
	for _, o := range rows {
		var sure bool
		if array, sure = s.cells.appendPacked(array, o.values[column], packing); !sure {
			return nil
		}
	}
	return array
}
