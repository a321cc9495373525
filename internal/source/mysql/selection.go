package mysql

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/internal/source/mysql/myvalue"
)

// selection says what a snapshot reads of one table.
type selection struct {
	table *change.Table
	// columns are those of the table, but for any that the user's own query lacks.
	columns []*myvalue.Column
	// from is the table, or that query.
	from string
}

func (r *relation) selectAll() *selection {
	delivered := slices.DeleteFunc(slices.Clone(r.columns), func(column *myvalue.Column) bool { return column == nil })
	return &selection{table: r.table, columns: delivered, from: r.structure.Name.Quoted()}
}

func (s *selection) query(from string) string {
	names := make([]string, len(s.columns))
	for i, column := range s.columns {
		names[i] = myconnect.Quote(column.Name)
	}
	return "SELECT " + strings.Join(names, ", ") + " FROM " + from
}

var (
	ordered = regexp.MustCompile(`(?i)\bORDER\s+BY\b[^()]*$`)
	limited = regexp.MustCompile(`(?i)\b(LIMIT|FETCH)\b`)
)

// queryOf returns the user's own query for a table, or "".
func (c *copier) queryOf(name catalog.Name) string {
	return cmp.Or(c.asked.Queries[name.String()], c.settings.Snapshot.Queries[name.String()])
}

func (c *copier) selectFrom(ctx context.Context, conn *myconnect.Conn, relation *relation) (*selection, error) {
	selected := relation.selectAll()
	query := strings.TrimRight(c.queryOf(relation.structure.Name), "; \t\r\n")
	if query == "" {
		return selected, nil
	}
	if order := ordered.FindString(query); conn.Server.MariaDB && order != "" && !limited.MatchString(order) {
		query += "\nLIMIT 18446744073709551615" // MariaDB ignores the order of a subquery that has no limit.
	}
	selected.from = "(" + query + "\n) AS selected"
	if c.asked.Queries[relation.table.String()] != "" {
		return selected, selected.bindOverride(ctx, conn, "the filter")
	}
	return selected, selected.bindOverride(ctx, conn, "snapshot.select.statement.overrides."+relation.table.String())
}

// bindOverride finds which columns the user's query has.
func (s *selection) bindOverride(ctx context.Context, conn *myconnect.Conn, called string) error {
	probe := func(columns string) error { return conn.Exec(ctx, "SELECT "+columns+" FROM "+s.from+" LIMIT 0") }
	if err := probe("1"); err != nil {
		return fault.ClassOf(err).Errorf("%s is not a query that can run: %w", called, err)
	}
	var present []*myvalue.Column
	for i, column := range s.columns {
		switch err := probe(myconnect.Quote(column.Name)); {
		case err == nil:
			present = append(present, column)
		case myconnect.Code(err) != codeNoSuchColumn:
			return err
		case slices.Contains(s.table.Key, i):
			return fault.Operator.Errorf("%s must select the key's column %s", called, column.Name)
		}
	}
	if len(present) < len(s.columns) {
		partial := *s.table
		partial.Partial = true
		s.table, s.columns = &partial, present
	}
	return nil
}

// widen appends a row again, with the columns that were not selected absent.
func (s *selection) widen(batch *change.Batch, narrow change.Row) change.Row {
	row, read := batch.StartRow(), 0
	for i := range s.table.Columns {
		if read == len(s.columns) || s.columns[read].Name != s.table.Columns[i].Name {
			batch.Append(change.Value{State: change.Absent})
			continue
		}
		batch.Append(batch.Value(narrow, read))
		read++
	}
	return row
}
