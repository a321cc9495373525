package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// define spells a column as CREATE TABLE takes it.
func (d Dialect) define(c *column) string {
	definition := d.Quote(c.name) + " " + c.SQL
	if c.collation != "" {
		definition += " COLLATE " + c.collation
	}
	switch {
	case !c.Nullable:
		definition += " NOT NULL"
	case d.IsMySQL():
		definition += " NULL" // A timestamp is otherwise required, on some servers.
	}
	if c.defaultSQL != "" {
		definition += " DEFAULT " + c.defaultSQL
	}
	return definition
}

func (d Dialect) list(names []string) string { return strings.Join(d.quoteAll(names), ", ") }

func (d Dialect) createTable(t *table) string {
	var parts []string
	for _, column := range t.columns {
		parts = append(parts, d.define(column))
	}
	if len(t.key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+d.list(t.key)+")")
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", d.qualify(t.name), strings.Join(parts, ", "))
}

func (d Dialect) alterTable(name tableName, clauses ...string) string {
	return "ALTER TABLE " + d.qualify(name) + " " + strings.Join(clauses, ", ")
}

func (d Dialect) addKey(name tableName, key []string) string {
	return d.alterTable(name, "ADD PRIMARY KEY ("+d.list(key)+")")
}

// edit turns one column into another, or adds one if from is nil.
type edit struct{ from, to *column }

// relax is the edit that lets a column hold NULL.
func relax(c *column) edit {
	relaxed := *c
	relaxed.Nullable = true
	return edit{c, &relaxed}
}

func rename(c *column, name string) edit {
	renamed := *c
	renamed.name = name
	return edit{c, &renamed}
}

func (e edit) renames() bool { return e.from != nil && e.from.name != e.to.name }
func (e edit) retypes() bool { return e.from != nil && e.from.SQL != e.to.SQL }
func (e edit) relaxes() bool { return e.from != nil && !e.from.Nullable && e.to.Nullable }

// alter returns the statements that make the edits to a table and then give it a name.
func (d Dialect) alter(t *table, name tableName, edits ...edit) []string {
	if d.IsMySQL() {
		return d.alterAtOnce(t, name, edits)
	}
	var statements []string
	if d == SQLite && slices.ContainsFunc(edits, edit.retypes) {
		statements = d.rebuild(t.retyped(edits))
	}
	statements = append(statements, d.renameColumns(t.name, edits)...)
	for _, e := range edits {
		target := "ALTER COLUMN " + d.Quote(e.to.name)
		if e.from == nil {
			statements = append(statements, d.alterTable(t.name, "ADD COLUMN "+d.define(e.to)))
		}
		if e.relaxes() {
			statements = append(statements, d.alterTable(t.name, target+" DROP NOT NULL"))
		}
		if e.retypes() && d == PostgreSQL {
			statements = append(statements, d.alterTable(t.name, e.retypeClauses(target)...))
		}
	}
	if name.Schema != t.name.Schema {
		// The old name may be taken in the new schema, and the new name in the old one.
		passing := tableName{t.name.Schema, d.distinct(name.Table, name.Schema)}
		statements = append(statements, d.alterTable(t.name, "RENAME TO "+d.Quote(passing.Table)),
			d.alterTable(passing, "SET SCHEMA "+d.Quote(name.Schema)))
		return append(statements, d.alterTable(tableName{name.Schema, passing.Table}, "RENAME TO "+d.Quote(name.Table)))
	}
	if d.fold(name.Table) != d.fold(t.name.Table) {
		statements = append(statements, d.alterTable(t.name, "RENAME TO "+d.Quote(name.Table)))
	}
	return statements
}

// alterAtOnce uses one statement, since MySQL cannot roll one back when the next fails.
func (d Dialect) alterAtOnce(t *table, name tableName, edits []edit) []string {
	var clauses []string
	for _, e := range edits {
		switch {
		case e.from == nil:
			clauses = append(clauses, "ADD COLUMN "+d.define(e.to))
		case e.retypes() || e.relaxes():
			clauses = append(clauses, "CHANGE COLUMN "+d.Quote(e.from.name)+" "+d.define(e.to))
		case e.renames():
			clauses = append(clauses, "RENAME COLUMN "+d.Quote(e.from.name)+" TO "+d.Quote(e.to.name))
		}
	}
	if name != t.name {
		clauses = append(clauses, "RENAME TO "+d.qualify(name))
	}
	if len(clauses) == 0 {
		return nil
	}
	return []string{d.alterTable(t.name, clauses...)}
}

// renameColumns goes through passing names if there are several renames, since columns may trade names.
func (d Dialect) renameColumns(name tableName, edits []edit) []string {
	statement := func(from, to string) string {
		return d.alterTable(name, "RENAME COLUMN "+d.Quote(from)+" TO "+d.Quote(to))
	}
	renames := slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return !e.renames() })
	if len(renames) == 1 {
		return []string{statement(renames[0].from.name, renames[0].to.name)}
	}
	var out, back []string
	for i, e := range renames {
		passing := fmt.Sprintf("_rowtide_%d", i)
		out, back = append(out, statement(e.from.name, passing)), append(back, statement(passing, e.to.name))
	}
	return append(out, back...)
}

// retypeClauses casts explicitly only where PostgreSQL needs it, since an explicit cast cuts text short.
func (e edit) retypeClauses(target string) []string {
	from, to := flatten(e.from.Type, e.from.SQL), flatten(e.to.Type, e.to.SQL)
	clause := target + " TYPE " + e.to.SQL
	if from.Array != to.Array || e.from.Base != e.to.Base && !to.is(change.Text) && (!from.numeric() || !to.numeric()) {
		clause += " USING " + PostgreSQL.Quote(e.to.name) + "::text::" + e.to.SQL
	}
	if e.from.HasDefault {
		return []string{target + " DROP DEFAULT", clause}
	}
	return []string{clause}
}

// edited returns the table as it is after the edits.
func (t *table) edited(edits []edit) *table {
	after := *t
	after.columns, after.key = slices.Clone(t.columns), slices.Clone(t.key)
	for _, e := range edits {
		if e.from == nil {
			after.columns = append(after.columns, e.to)
			continue
		}
		after.columns[slices.Index(t.columns, e.from)] = e.to
		if place := slices.Index(t.key, e.from.name); place >= 0 {
			after.key[place] = e.to.name
		}
	}
	return &after
}

// retyped returns the table with only the types of the edits.
func (t *table) retyped(edits []edit) *table {
	var typesOnly []edit
	for _, e := range edits {
		if e.retypes() {
			typesOnly = append(typesOnly, edit{e.from, rename(e.to, e.from.name).to})
		}
	}
	return t.edited(typesOnly)
}

// rekey returns the statements that give a table another primary key, or none.
func (d Dialect) rekey(t *table, key []string) []string {
	if d == SQLite {
		after := *t
		after.key = key
		return d.rebuild(&after)
	}
	var clauses []string
	switch {
	case len(t.key) == 0:
	case d == PostgreSQL:
		clauses = append(clauses, "DROP CONSTRAINT "+d.Quote(t.keyConstraint))
	default:
		clauses = append(clauses, "DROP PRIMARY KEY")
	}
	if len(key) > 0 {
		clauses = append(clauses, "ADD PRIMARY KEY ("+d.list(key)+")")
	}
	return []string{d.alterTable(t.name, clauses...)}
}

// rebuild is SQLite's way to change a column's type or the key.
func (d Dialect) rebuild(t *table) []string {
	name := d.qualify(t.name)
	return append([]string{
		"CREATE TABLE _rowtide_rows AS SELECT * FROM " + name,
		"DROP TABLE " + name,
		d.createTable(t),
		"INSERT INTO " + name + " SELECT * FROM _rowtide_rows",
		"DROP TABLE _rowtide_rows",
	}, t.attachments...)
}
