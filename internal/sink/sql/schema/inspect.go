package schema

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// table is a table as the target database has it. Its names are not quoted.
type table struct {
	name    tableName
	exists  bool
	columns []*column
	key     []string
	// keyConstraint names PostgreSQL's primary key.
	keyConstraint string
	unique        [][]string
	// references and referencedBy are quoted.
	references, referencedBy []string
	// attachments are the statements that made a SQLite table's indexes and triggers.
	attachments []string
}

// column is a column that exists, or is about to.
type column struct {
	Column
	name      string
	collation string
	// defaultSQL is an expression, or empty.
	defaultSQL string
}

// required reports whether an INSERT must give the column a value.
func (c *column) required() bool { return !c.Nullable && !c.HasDefault && !c.Identity && !c.Skip }

// find returns the column that the database takes a name for, or nil.
func (d Dialect) find(t *table, name string) *column {
	for _, column := range t.columns {
		if d.fold(column.name) == d.fold(name) {
			return column
		}
	}
	return nil
}

func (t *table) columnNames() []string {
	names := make([]string, len(t.columns))
	for i, column := range t.columns {
		names[i] = column.name
	}
	return names
}

// fingerprint changes with every ALTER TABLE that a mirror runs.
func (t *table) fingerprint() string {
	var parts []string
	for _, column := range t.columns {
		parts = append(parts, column.name, column.SQL, fmt.Sprint(column.Nullable))
	}
	return digest(parts...)
}

// look runs some of the dialect's queries about a table, and returns the rows of each.
func (c *Catalog) look(ctx context.Context, name tableName, queries ...string) (results [][][]string, err error) {
	if looker, can := c.Conn.(Looker); can {
		return looker.Look(ctx, queries, name.Schema, name.Table)
	}
	results = make([][][]string, len(queries))
	for i, query := range queries {
		if results[i], err = c.Conn.Query(ctx, query, name.Schema, name.Table); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// locate finds out whether a table exists, and how the database itself spells its name.
func (c *Catalog) locate(ctx context.Context, name tableName) (*table, error) {
	results, err := c.look(ctx, name, c.Dialect.queries().locate)
	if err != nil {
		return nil, fmt.Errorf("look for table %s: %w", c.Dialect.qualify(name), err)
	}
	rows := results[0]
	if len(rows) == 0 {
		return &table{name: name}, nil
	}
	return &table{name: tableName{rows[0][0], rows[0][1]}, exists: rows[0][2] != ""}, nil
}

// inspect reads a table's structure, if it exists.
func (c *Catalog) inspect(ctx context.Context, name tableName) (*table, error) {
	found, err := c.locate(ctx, name)
	if err != nil || !found.exists {
		return found, err
	}
	if err := c.readStructure(ctx, found); err != nil {
		return nil, fmt.Errorf("read the structure of table %s: %w", c.Dialect.qualify(name), err)
	}
	return found, nil
}

func (c *Catalog) readStructure(ctx context.Context, t *table) error {
	queries := c.Dialect.queries()
	parts := []string{queries.columns, queries.indexes, queries.links}
	if queries.checks != "" {
		parts = append(parts, queries.checks)
	}
	results, err := c.look(ctx, t.name, parts...)
	if err != nil {
		return err
	}
	if err := t.readColumns(c.Dialect, results[0]); err != nil {
		return err
	}
	t.readIndexes(results[1])
	t.readLinks(c.Dialect, results[2])
	if queries.checks != "" {
		t.readChecks(results[3])
	}
	return nil
}

func (t *table) readColumns(d Dialect, rows [][]string) error {
	for _, row := range rows {
		name, sql, baseSQL, traits := row[0], row[1], row[2], strings.Fields(row[3])
		var labels []string
		if err := json.Unmarshal([]byte(row[7]), &labels); err != nil {
			return err
		}
		read := &column{Column: d.describe(baseSQL, labels), name: name, defaultSQL: row[4], collation: row[5]}
		read.Name, read.SQL, read.Charset = d.Quote(name), sql, row[6]
		read.Nullable = slices.Contains(traits, "nullable")
		read.HasDefault = slices.Contains(traits, "default")
		read.Identity = slices.Contains(traits, "identity")
		read.Skip = slices.Contains(traits, "generated")
		read.Inexact = slices.Contains(traits, "inexact")
		t.columns = append(t.columns, read)
	}
	return nil
}

func (t *table) readIndexes(rows [][]string) {
	previous := ""
	for _, row := range rows {
		switch index, name := row[0], row[1]; {
		case row[2] != "":
			t.key, t.keyConstraint = append(t.key, name), index
		case index == previous:
			t.unique[len(t.unique)-1] = append(t.unique[len(t.unique)-1], name)
		default:
			t.unique, previous = append(t.unique, []string{name}), index
		}
	}
}

func (t *table) readLinks(d Dialect, rows [][]string) {
	for _, row := range rows {
		switch other := d.qualify(tableName{row[1], row[2]}); row[0] {
		case "to":
			t.references = append(t.references, other)
		case "from":
			t.referencedBy = append(t.referencedBy, other)
		default:
			t.attachments = append(t.attachments, row[2])
		}
	}
}

// readChecks finds MariaDB's json columns, which it shows as longtext with a check.
func (t *table) readChecks(rows [][]string) {
	for _, column := range t.columns {
		validates := func(row []string) bool { return row[0] == "json_valid("+column.Name+")" }
		if column.SQL == "longtext" && slices.ContainsFunc(rows, validates) {
			column.SQL, column.Base, column.Type.Kind, column.collation = "json", "json", change.JSON, ""
		}
	}
}

func (c *Catalog) filled(ctx context.Context, t *table) (bool, error) {
	if !t.exists {
		return false, nil
	}
	return c.yields(ctx, "SELECT 'row' FROM "+c.Dialect.qualify(t.name)+" LIMIT 1")
}

// yields reports whether a query returns any row.
func (c *Catalog) yields(ctx context.Context, query string, arguments ...string) (bool, error) {
	rows, err := c.Conn.Query(ctx, query, arguments...)
	return len(rows) > 0, err
}
