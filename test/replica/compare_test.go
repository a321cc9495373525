//go:build integration

package replica

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// The judge of equality is the source itself: it parses each of the target's values
// as the source column's type, and spells the rows of both sides in one way. The
// types have no length or scale there, so parsing cannot round a difference away.

type table struct {
	Schema, Name string
	Columns      []column
}

type column struct{ Name, Type string }

const listTables = `
	SELECT nspname, relname, (
		SELECT json_agg(json_build_object('Name', attname, 'Type', format_type(atttypid, -1)) ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relkind = 'r' AND nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2`

// compare returns the first difference between a source's tables and their copies.
// A copy may have more columns.
func compare(ctx context.Context, source *servers.Database, copies *target) error {
	judge, err := source.Connect(ctx)
	if err != nil {
		return err
	}
	defer judge.Close(ctx)
	rows, _ := judge.Query(ctx, listTables)
	tables, err := pgx.CollectRows(rows, pgx.RowToStructByPos[table])
	if err != nil || len(tables) == 0 {
		return errors.Join(errors.New("found no tables to compare"), err)
	}
	for _, table := range tables {
		if err := table.compare(ctx, judge, copies); err != nil {
			return fmt.Errorf("table %s: %w", table.Name, err)
		}
	}
	return nil
}

func (t table) compare(ctx context.Context, judge *pgx.Conn, copies *target) error {
	want, err := t.spell(ctx, judge, "ONLY "+t.nameIn(postgres))
	if err != nil {
		return err
	}
	values, err := t.read(ctx, copies)
	if err != nil {
		return err
	}
	var parsed, lists, names []string
	var arguments []any
	for i, column := range t.Columns {
		name := postgres.quote(column.Name)
		parsed, names = append(parsed, column.parse(copies.dialect)+" AS "+name), append(names, name)
		lists, arguments = append(lists, fmt.Sprintf("$%d::text[]", i+1)), append(arguments, values[i])
	}
	got, err := t.spell(ctx, judge, fmt.Sprintf("(SELECT %s FROM unnest(%s) copied (%s)) parsed",
		strings.Join(parsed, ", "), strings.Join(lists, ", "), strings.Join(names, ", ")), arguments...)
	if err != nil {
		return err
	}
	return rig.Compare(want, got)
}

func (t table) nameIn(d dialect) string {
	switch {
	case d == postgres:
		return d.quote(t.Schema) + "." + d.quote(t.Name)
	case t.Schema == "public":
		return d.quote(t.Name)
	default:
		return d.quote(t.Schema + "_" + t.Name)
	}
}

// spell returns a sorted line for each row of a relation that has the table's columns.
func (t table) spell(ctx context.Context, judge *pgx.Conn, relation string, arguments ...any) ([]string, error) {
	values := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		value := postgres.quote(column.Name)
		if column.Type == "numeric" {
			value = "trim_scale(" + value + ")" // MySQL pads every number to its column's scale.
		}
		values[i] = "quote_nullable(" + value + ")"
	}
	rows, _ := judge.Query(ctx, "SELECT concat_ws(' ', "+strings.Join(values, ", ")+") FROM "+relation, arguments...)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	slices.Sort(lines)
	return lines, err
}

// parse returns the SQL that turns the text of a copied value into the column's type.
func (c column) parse(from dialect) string {
	name := postgres.quote(c.Name)
	if arraysAreJSON := from == mySQL || from == mariaDB; arraysAreJSON && strings.HasSuffix(c.Type, "[]") {
		return fmt.Sprintf("(SELECT list FROM json_to_record(json_build_object('list', %s::json)) AS (list %s))", name, c.Type)
	}
	return name + "::" + c.Type
}

// read returns the text of a copy's values, column by column.
func (t table) read(ctx context.Context, from *target) ([][]*string, error) {
	selected := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		if selected[i] = from.dialect.quote(column.Name); from.dialect == postgres {
			selected[i] += "::text"
		}
	}
	// Only a prepared statement gets every digit of MySQL's floats.
	statement, err := from.pool.PrepareContext(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+t.nameIn(from.dialect))
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	rows, err := statement.QueryContext(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	values, cells, pointers := make([][]*string, len(selected)), make([]sql.NullString, len(selected)), make([]any, len(selected))
	for i := range cells {
		pointers[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		for i, cell := range cells {
			values[i] = append(values[i], t.Columns[i].text(cell, from.dialect))
		}
	}
	return values, rows.Err()
}

func (c column) text(cell sql.NullString, from dialect) *string {
	switch {
	case !cell.Valid:
		return nil
	case c.Type == "bytea" && from != postgres:
		return new(`\x` + hex.EncodeToString([]byte(cell.String)))
	default:
		return &cell.String
	}
}

func TestComparisonFindsPlantedDifferences(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		source, copies := servers.SharedPostgres(t).NewDatabase(t), newTarget(t, d)
		const row = "INSERT INTO items VALUES (1, '', NULL, '1.5', '2026-01-01 00:00:00.000001');"
		source.Exec(t, "CREATE TABLE items (id int, name char(3), note text, price numeric(3,1), seen timestamp);"+row)
		copies.exec(t, "CREATE TABLE items (id int, name text, note text, price text, seen text)")
		for _, damage := range []string{
			"UPDATE items SET name = NULL", "UPDATE items SET note = ''", "UPDATE items SET note = 'NULL'",
			"UPDATE items SET price = '1.51'", "UPDATE items SET seen = '2026-01-01'", "DELETE FROM items", row,
		} {
			copies.exec(t, "DELETE FROM items;"+row)
			servers.Must(t, compare(t.Context(), source, copies))
			copies.exec(t, damage)
			if compare(t.Context(), source, copies) == nil {
				t.Errorf("no difference was found after: %s", damage)
			}
		}
	})
}
