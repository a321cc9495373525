package schema

import (
	"cmp"
	"strings"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// step is the next thing to do to a table. It is safe to stop after any of its statements.
type step struct {
	statements []string
	// tables names those that the statements change.
	tables []string
	// outdates is set if rows that were bound for the tables would no longer fit.
	outdates bool
}

func stop(cause string, statements ...string) error {
	return fault.Operator.Errorf("%s; run: %s", cause, strings.Join(statements, "; "))
}

func (c *Catalog) alterSQL(name string, actions ...string) string {
	statement := "ALTER TABLE " + c.qualify(name) + c.OnCluster() + " " + strings.Join(actions, ", ")
	if c.Cluster != "" {
		statement += " SETTINGS alter_sync = 2" // Another replica may run it, and this one is read next.
	}
	return statement
}

func (c *Catalog) alter(t *table, outdates bool, actions ...string) *step {
	if len(actions) == 0 {
		return nil
	}
	return &step{statements: []string{c.alterSQL(t.name, actions...)}, tables: []string{t.name}, outdates: outdates}
}

func (c *Catalog) relabel(t *table, l tableLabel) *step {
	return c.alter(t, false, "MODIFY COMMENT "+comment(t.note, l))
}

func (c *Catalog) renameSQL(from, to string) string {
	return "RENAME TABLE " + c.qualify(from) + " TO " + c.qualify(to) + c.OnCluster()
}

// beginMove announces a table's new name, which finishMove then gives it.
func (c *Catalog) beginMove(t *table, l tableLabel, name string) *step {
	if l.Name = name; name != t.name {
		l.Was = t.name
	}
	return c.relabel(t, l)
}

func (c *Catalog) finishMove(t *table) *step {
	switch l := t.label; {
	case l.Was == "":
		return nil
	case t.name == l.Name:
		l.Was = ""
		return c.relabel(t, l)
	case c.taken(l.Name):
		return c.beginMove(t, l, vacant(l.Name, l.Family, c.taken))
	default:
		return &step{statements: []string{c.renameSQL(t.name, l.Name)}, tables: []string{t.name, l.Name}, outdates: true}
	}
}

func (s *storedColumn) definition() string {
	definition := server.Quote(s.name) + " " + s.spelled
	if s.defaultKind != "" {
		definition += " " + s.defaultKind + " " + s.defaultText
	}
	if s.label.Tag == "" {
		return definition
	}
	return definition + " COMMENT " + comment(s.note, s.label)
}

func (s *storedColumn) relabel(l columnLabel) string {
	return "COMMENT COLUMN " + server.Quote(s.name) + " " + comment(s.note, l)
}

// add puts a column after the source's others.
func (t *table) add(added *storedColumn) string {
	place := ""
	for _, stored := range t.columns {
		if stored.label.Tag != "" {
			place = " AFTER " + server.Quote(stored.name)
		}
	}
	return "ADD COLUMN " + added.definition() + place
}

const opType, timeType = "LowCardinality(String)", "DateTime64(6, 'UTC')"

func ownColumns() []*storedColumn {
	return []*storedColumn{
		{name: OpColumn, spelled: opType}, {name: TimeColumn, spelled: timeType},
		{name: VersionColumn, spelled: "UInt64"}, {name: DeletedColumn, spelled: "UInt8"},
	}
}

func (c *Catalog) createSQL(name string, columns []*storedColumn, storage string, l tableLabel) string {
	definitions := make([]string, len(columns))
	for i, stored := range columns {
		definitions[i] = stored.definition()
	}
	return "CREATE TABLE IF NOT EXISTS " + c.qualify(name) + c.OnCluster() + " (" + strings.Join(definitions, ", ") + ") " +
		storage + " COMMENT " + comment("", l)
}

// storage returns the engine of a table and its clauses. With no key, every row is kept.
func (c *Catalog) storage(key []string, chosen clauses) string {
	engine, order := "MergeTree", VersionColumn
	if len(key) > 0 {
		engine, order = "ReplacingMergeTree("+VersionColumn+")", quoteAll(key)
	}
	storage := "ENGINE = " + c.Engine(engine)
	if chosen.PartitionBy != "" {
		storage += " PARTITION BY (" + chosen.PartitionBy + ")"
	}
	storage += " ORDER BY (" + cmp.Or(chosen.OrderBy, order) + ")"
	if chosen.TTL != "" {
		storage += " TTL " + chosen.TTL
	}
	return storage + " " + Durable
}

// arrangeNames takes one step towards the names that columns want. One that wants none gives way to any other.
func (c *Catalog) arrangeNames(t *table, wants func(*storedColumn) string) *step {
	for _, stored := range t.columns {
		name := wants(stored)
		if name == "" || name == stored.name || stored.pinned() {
			continue
		}
		if holder := t.column(name); holder != nil {
			if holder.pinned() || wants(holder) == name {
				continue
			}
			stored, name = holder, vacant(name+"_dropped", holder.label.Tag, t.has)
		}
		return c.alter(t, true, "RENAME COLUMN "+server.Quote(stored.name)+" TO "+server.Quote(name))
	}
	return nil
}
