package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// An action of a foreign key goes from the top down: read what further keys refer to in the children, change the
// children, and then do the same for each further key. A child that has changed no longer matches, so cycles end.

// pageSize bounds the parents of one statement, and the children that are held at each level.
const pageSize = 500

// constants holds the values of some columns, spelled in SQL.
type constants []string

const null = "NULL"

func (w *writer) followDeletes(l *link, parents []constants) error {
	switch {
	case l.OnDelete == change.Stay || len(parents) == 0:
		return nil
	case l.OnDelete == change.SetNull:
		return w.act(l, parents, slices.Repeat(constants{null}, len(l.columns)))
	default:
		return w.act(l, parents, nil)
	}
}

func (w *writer) followUpdate(l *link, old, now constants) error {
	switch {
	case l.OnUpdate == change.Stay || slices.Equal(old, now):
		return nil
	case l.OnUpdate == change.SetNull:
		now = slices.Repeat(constants{null}, len(l.columns))
	}
	return w.act(l, []constants{old}, now)
}

// act gives the children of some parents other values in the key's columns, or with none deletes them.
func (w *writer) act(l *link, parents []constants, values constants) error {
	statement, matching := "DELETE FROM "+l.table, " WHERE "+anyOf(l.columns, parents)
	if values != nil {
		statement = "UPDATE " + l.table + " SET " + strings.Join(pairs(l.columns, values, assignment), ", ")
	}
	if !l.spreads(values) {
		return w.conn.Exec(w.ctx, statement+matching)
	}
	// Under a collation that ignores case, children may match again after an update, and a further page would repeat them.
	inexact := slices.ContainsFunc(l.columns, func(column convert.Destination) bool { return column.Inexact })
	paged := values == nil || !inexact
	for more := true; more; {
		children, err := w.readChildren(l, matching, paged)
		if err != nil || len(children) == 0 {
			return err
		}
		these := matching
		if more = paged && len(children) == pageSize; more {
			these += " AND " + anyOf(l.referenced, children)
		}
		if err := w.conn.Exec(w.ctx, statement+these); err != nil {
			return err
		}
		for _, next := range l.next {
			if err := w.spread(l, next, children, values); err != nil {
				return err
			}
		}
	}
	return nil
}

// spreads reports whether an action may set off that of a further key.
func (l *link) spreads(values constants) bool {
	if values == nil {
		return len(l.next) > 0
	}
	return slices.ContainsFunc(l.columns, func(column convert.Destination) bool { return placeOf(l.referenced, column.Name) >= 0 })
}

// spread passes what became of some children on to a key that refers to them.
func (w *writer) spread(l *link, next onward, children []constants, values constants) error {
	var deleted []constants
	for _, child := range children {
		var old, now constants
		for _, place := range next.places {
			value := child[place]
			if changed := placeOf(l.columns, l.referenced[place].Name); changed >= 0 && values != nil {
				value = values[changed]
			}
			old, now = append(old, child[place]), append(now, value)
		}
		if slices.Contains(old, null) {
			continue
		}
		if values == nil {
			deleted = append(deleted, old)
		} else if err := w.followUpdate(next.link, old, now); err != nil {
			return err
		}
	}
	return w.followDeletes(next.link, deleted)
}

// readChildren returns what the matching rows hold in the referenced columns.
func (w *writer) readChildren(l *link, matching string, paged bool) ([]constants, error) {
	var selected []string
	for _, column := range l.referenced {
		value := column.Name
		if column.Dialect == schema.PostgreSQL {
			value += "::text"
		} else if column.Type.Kind == change.Bits && column.Dialect.IsMySQL() {
			value += " + 0"
		}
		selected = append(selected, "CASE WHEN "+column.Name+" IS NULL THEN 'null' ELSE '' END", "coalesce("+value+", '')")
	}
	query := "SELECT " + strings.Join(selected, ", ") + " FROM " + l.table + matching
	if paged {
		query += " LIMIT " + strconv.Itoa(pageSize)
	}
	rows, err := w.conn.Query(w.ctx, query)
	children := make([]constants, len(rows))
	for n, row := range rows {
		for i, column := range l.referenced {
			value := null
			if row[2*i] == "" {
				value = constant(column, row[2*i+1])
			}
			children[n] = append(children[n], value)
		}
	}
	return children, err
}

// anyOf returns the condition that some columns hold one of the rows.
func anyOf(columns []convert.Destination, rows []constants) string {
	if all := slices.Concat(rows...); len(columns) == 1 && !slices.Contains(all, null) {
		return columns[0].Name + " IN (" + strings.Join(all, ", ") + ")"
	}
	alternatives := make([]string, len(rows))
	for i, values := range rows {
		alternatives[i] = strings.Join(pairs(columns, values, comparison), " AND ")
	}
	return "(" + strings.Join(alternatives, " OR ") + ")"
}

// pairs sets each column beside its value.
func pairs(columns []convert.Destination, values constants, pair func(column, value string) string) []string {
	paired := make([]string, len(columns))
	for i, column := range columns {
		paired[i] = pair(column.Name, values[i])
	}
	return paired
}

func assignment(column, value string) string { return column + " = " + value }

func comparison(column, value string) string {
	if value == null {
		return column + " IS NULL"
	}
	return column + " = " + value
}
