package sql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// pageRows keeps each read short, so that none holds back the removal of old row versions.
const pageRows = 50_000

// auditedTable implements sink.Table. A cell is a value in its convert.Exact spelling.
type auditedTable struct {
	*audit
	target  *schema.Target
	columns []sink.Column
	// layout has the stored columns, and places the cell of each. If the key is not among them, unusable says so.
	layout   *layout
	places   []int
	exact    []convert.Exact
	unusable error
}

func (a *audit) newTable(target *schema.Target, from *change.Table) *auditedTable {
	t := &auditedTable{audit: a, target: target}
	if target.Missing {
		return t
	}
	for place, stored := range target.Columns {
		source, to := &from.Columns[place], a.settings.destination(a.conn, stored)
		column := sink.Column{Name: source.Name}
		switch {
		case stored.Name == "" && source.Type.Kind != change.Unknown:
			column.Presence = sink.Missing
		case stored.Skip:
			column.Presence = sink.Omitted
		default:
			column.Spell, column.Show = speller(to.From(source.Type), to.Exact(source.Declared)), shower(to)
			t.exact = append(t.exact, to.Exact(source.Declared))
		}
		t.columns = append(t.columns, column)
	}
	t.layout, t.places, t.unusable = a.settings.newLayout(a.conn, target, from, false)
	return t
}

func speller(write convert.Func, exact convert.Exact) func([]byte, change.Value) ([]byte, bool, error) {
	var written []byte
	return func(dst []byte, value change.Value) (_ []byte, _ bool, err error) {
		switch {
		case value.State != change.Present:
			return dst, false, nil
		case exact == nil:
			dst, err = write(dst, value)
			return dst, true, err
		}
		if written, err = write(written[:0], value); err != nil {
			return dst, true, err
		}
		return exact(dst, written), true, nil
	}
}

func shower(column convert.Destination) func([]byte) string {
	return func(cell []byte) string {
		switch form := column.Form(); {
		case form == convert.Text:
			return strconv.Quote(string(cell))
		case form == convert.Raw && column.Dialect != schema.PostgreSQL:
			return fmt.Sprintf(`\x%x`, cell)
		default:
			return string(cell)
		}
	}
}

func (t *auditedTable) Name() string           { return t.target.Name }
func (t *auditedTable) Columns() []sink.Column { return t.columns }

// operations returns one for each row, and the text that their cells refer to.
func (t *auditedTable) operations(rows []sink.Cells) ([]*operation, text) {
	var held buffer
	operations := make([]*operation, len(rows))
	for n, cells := range rows {
		operations[n] = &operation{layout: t.layout, values: make([]cell, len(t.places))}
		for i, place := range t.places {
			if cells[place].State == change.Present {
				operations[n].values[i] = held.keep(append(held.text, cells[place].Bytes()...))
			}
		}
	}
	return operations, held.text
}

func (t *auditedTable) statement(cells text) *statement {
	return &statement{dialect: t.conn.Dialect(), layout: t.layout, cells: cells}
}

func (t *auditedTable) query(cells text) *statement {
	s := t.statement(cells)
	s.write("SELECT ")
	s.each(t.layout.all(), ", ", func(i int, name string) { s.write(t.layout.columns[i].Selected(name)) })
	s.write(" FROM ", t.layout.table)
	return s
}

func (t *auditedTable) stream(ctx context.Context, query *statement, each func(sink.Cells) error) error {
	cells := make(sink.Cells, len(t.columns))
	var spelled []byte
	return t.conn.Stream(ctx, query.sql.String(), query.arguments, func(row [][]byte) error {
		spelled = spelled[:0]
		for i, shown := range row {
			switch start := len(spelled); {
			case shown == nil:
				cells[t.places[i]] = change.Value{}
			case t.exact[i] == nil:
				cells[t.places[i]] = change.Bytes(shown)
			default:
				spelled = t.exact[i](spelled, shown)
				cells[t.places[i]] = change.Bytes(spelled[start:])
			}
		}
		return each(cells)
	})
}

func (t *auditedTable) Fetch(ctx context.Context, keys []sink.Cells, each func(sink.Cells) error) error {
	if t.unusable != nil {
		return t.unusable
	}
	for sought, cells := t.operations(keys); len(sought) > 0; {
		s := t.query(cells)
		sought = sought[s.whereAny(sought):]
		if err := t.stream(ctx, s, each); err != nil {
			return err
		}
	}
	return nil
}

func (t *auditedTable) Scan(ctx context.Context, each func(sink.Cells) error) error {
	if t.unusable != nil {
		return t.unusable
	}
	order := t.pageOrder()
	if order == nil {
		return t.stream(ctx, t.query(nil), each)
	}
	var last []*operation
	var lastCells text
	for rows := pageRows; rows == pageRows; {
		s := t.query(lastCells)
		if last != nil {
			s.whereAfter(order, last[0])
		}
		s.write(" ORDER BY ")
		s.each(order, ", ", func(_ int, name string) { s.write(t.layout.table, ".", name) })
		s.write(" LIMIT ", strconv.Itoa(pageRows))
		rows = 0
		if err := t.stream(ctx, s, func(cells sink.Cells) error {
			if rows++; rows == pageRows {
				last, lastCells = t.operations([]sink.Cells{cells})
			}
			return each(cells)
		}); err != nil {
			return err
		}
	}
	return nil
}

// pageOrder returns the columns of the primary key, if the database compares them with a constant just as it sorts them.
// A SQLite column may hold values of any type, and a reader there holds nobody up.
func (t *auditedTable) pageOrder() (order []int) {
	for _, name := range t.target.Key {
		i := slices.IndexFunc(t.layout.columns, func(column convert.Destination) bool { return column.Name == name })
		if i < 0 || t.conn.Dialect() == schema.SQLite {
			return nil
		}
		column := &t.layout.columns[i]
		sortsPlainly := column.Type.Kind.IsInteger() || column.Type.Kind == change.Decimal ||
			strings.HasSuffix(column.Base, "char") || strings.HasSuffix(column.Base, "binary") || strings.HasPrefix(column.Base, "date")
		if column.Dialect.IsMySQL() && !sortsPlainly {
			return nil
		}
		order = append(order, i)
	}
	return order
}

// whereAfter picks the rows that follow one, in the order of some columns.
func (s *statement) whereAfter(order []int, last *operation) {
	value := func(i int, _ string) { s.value(i, last.values[i]) }
	s.write(" WHERE ")
	if s.dialect == schema.PostgreSQL {
		s.write("(")
		s.names(order)
		s.write(") > (")
		s.each(order, ", ", value)
		s.write(")")
		return
	}
	// MySQL uses no index for a comparison of rows.
	s.each(order, " OR ", func(next int, name string) {
		for _, i := range order[:slices.Index(order, next)] {
			s.write(s.layout.columns[i].Name, " = ")
			value(i, "")
			s.write(" AND ")
		}
		s.write(name, " > ")
		value(next, "")
	})
}
