package sql

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// layout is the part of a target table that some records write. Rows of one layout can share a statement.
type layout struct {
	target *schema.Target
	// table is the target's name, or that of a temporary table that stands in for it.
	table   string
	columns []convert.Destination
	// key lists the columns that find a row, and keyNames spells them. Without a key, all columns do, in order.
	key      []int
	keyNames string
	keyless  bool

	// unique is set if the database refuses a second row with the same key.
	unique bool
	// upserts is set if the dialect's upsert can only ever meet the row with just the same key.
	upserts bool
	// linked is set if a foreign key leads from or to the table.
	linked bool
	// reducible is set if rows with different keys cannot affect each other.
	reducible bool
	// copying is set by the applier, and for it alone.
	copying copying
}

// newLayout returns the layout of a table's rows, and the place in the table of each of its columns.
func (s *Settings) newLayout(conn server.Conn, target *schema.Target, table *change.Table, onlyKey bool) (*layout, []int, error) {
	l := &layout{target: target, table: target.Name, keyless: len(table.Key) == 0}
	var places []int
	for place, column := range target.Columns {
		if !column.Skip && (!onlyKey || l.keyless || slices.Contains(table.Key, place)) {
			l.columns, places = append(l.columns, s.destination(conn, column)), append(places, place)
		}
	}
	if len(places) == 0 {
		return nil, nil, fault.Operator.Errorf("none of the fields can be written to table %s", target.Name)
	}
	sought := table.Key
	if l.keyless {
		sought = places
	}
	var names []string
	exact := true
	for _, place := range sought {
		if target.Columns[place].Skip {
			return nil, nil, fault.Operator.Errorf("table %s has no ordinary column for %s, which is part of the key",
				target.Name, table.Columns[place].Name)
		}
		l.key, names = append(l.key, slices.Index(places, place)), append(names, target.Columns[place].Name)
		exact = exact && !target.Columns[place].Inexact
	}
	l.keyNames = strings.Join(names, ", ")

	otherIndexes := l.otherIndexes()
	l.unique = !l.keyless && len(otherIndexes) < len(l.indexes())
	l.linked = len(target.References)+len(target.ReferencedBy) > 0
	// MySQL's upsert overwrites whichever row conflicts, on any index.
	l.upserts = l.unique && exact && (len(otherIndexes) == 0 || !conn.Dialect().IsMySQL())
	l.reducible = l.upserts && len(otherIndexes) == 0 && !l.linked
	return l, places, nil
}

// indexes returns the names of the columns of each unique index.
func (l *layout) indexes() [][]string {
	if len(l.target.Key) == 0 {
		return slices.Clone(l.target.Unique)
	}
	return append([][]string{l.target.Key}, l.target.Unique...)
}

// otherIndexes leaves out those that are on just the key.
func (l *layout) otherIndexes() [][]string {
	return slices.DeleteFunc(l.indexes(), func(names []string) bool {
		lacks := func(i int) bool { return !slices.Contains(names, l.columns[i].Name) }
		return len(names) == len(l.key) && !slices.ContainsFunc(l.key, lacks)
	})
}

// signature is the same for layouts of one version of a table that can stand in for each other.
func (l *layout) signature() string {
	parts := []string{l.table, l.keyNames}
	if l.keyless {
		parts[1] = ""
	}
	for _, column := range l.columns {
		parts = append(parts, column.Name)
	}
	return strings.Join(parts, "\x00")
}

// all lists every column.
func (l *layout) all() []int {
	columns := make([]int, len(l.columns))
	for i := range columns {
		columns[i] = i
	}
	return columns
}
