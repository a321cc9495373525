package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// generatedInfix is between the table's name and a number in the name that InnoDB makes up for a foreign key.
const generatedInfix = "_ibfk_"

// Acts reports whether a change to the parent may change the rows that refer to it.
func (k ForeignKey) Acts() bool { return k.OnDelete != Restrict || k.OnUpdate != Restrict }

// keepForeignKeys carries the old foreign keys over, less what was dropped.
func (b *builder) keepForeignKeys() {
	cascades := slices.ContainsFunc(b.old.ForeignKeys, ForeignKey.Acts)
	for _, dropped := range b.droppedForeignKeys {
		// To go on with a cascade that may be gone would delete a mirror's rows.
		if cascades && !dropped.ifExists && b.old.foreignKey(dropped.name) < 0 {
			b.fail("a statement drops the foreign key %s, which was not known by that name", dropped.name)
		}
	}
	for _, key := range b.old.ForeignKeys {
		// It keeps the key whenever it copies the table, as another clause or a hidden column can make it do.
		if b.MariaDB && (b.several || b.old.HiddenColumns() > 0) && key.Acts() && named(b.droppedConstraints, key.Name) {
			b.fail("MariaDB does not always drop the foreign key %s when told DROP CONSTRAINT rather than DROP FOREIGN KEY", key.Name)
		}
	}
	b.table.ForeignKeys = slices.DeleteFunc(b.table.ForeignKeys, func(key ForeignKey) bool {
		return named(b.droppedForeignKeys, key.Name) || named(b.droppedConstraints, key.Name)
	})
	for _, key := range b.table.ForeignKeys {
		b.followColumns(key.Columns)
		if b.catalog.key(key.Parent) == b.catalog.key(b.old.Name) {
			b.followColumns(key.ParentColumns)
		}
	}
}

func (b *builder) addForeignKey(key ForeignKey) {
	t := b.table
	if t.Engine != "" && t.Engine != "innodb" && t.Engine != "ndbcluster" {
		return // Other engines read the clause and ignore it.
	}
	for place, name := range key.Columns {
		key.Columns[place] = b.column(name).Name
	}
	key.Parent = b.catalog.storedName(Name{cmp.Or(key.Parent.Database, t.Name.Database), key.Parent.Table})
	parent := b.catalog.Table(key.Parent)
	if b.catalog.key(key.Parent) == b.catalog.key(t.Name) {
		parent = t
	}
	switch {
	case key.ParentColumns != nil:
	case b.MariaDB:
		key.ParentColumns = slices.Clone(key.Columns)
	case parent != nil:
		key.ParentColumns = parent.PrimaryKey()
	}
	for place, name := range key.ParentColumns {
		if parent != nil && parent.ColumnIndex(name) >= 0 {
			key.ParentColumns[place] = parent.Columns[parent.ColumnIndex(name)].Name
		}
	}
	if key.Name == "" {
		key.Name = b.nextForeignKeyName()
	}
	t.ForeignKeys = append(t.ForeignKeys, key)
}

func (b *builder) nextForeignKeyName() string {
	prefix := b.table.Name.Table + generatedInfix
	if b.MariaDB && b.Version >= 120100 {
		prefix = ""
	}
	highest := 0
	for _, key := range slices.Concat(b.old.ForeignKeys, b.table.ForeignKeys) {
		suffix, generated := strings.CutPrefix(key.Name, prefix)
		if number, err := strconv.Atoi(suffix); generated && err == nil {
			highest = max(highest, number)
		}
	}
	return prefix + strconv.Itoa(highest+1)
}

// renamed returns a copy of the table under another name, which the generated names of its foreign keys follow.
func (t *Table) renamed(name Name) *Table {
	moved := t.clone()
	moved.Name = name
	for place, key := range moved.ForeignKeys {
		if suffix, generated := strings.CutPrefix(key.Name, t.Name.Table+generatedInfix); generated {
			moved.ForeignKeys[place].Name = name.Table + generatedInfix + suffix
		}
	}
	return moved
}

// editReferences edits the foreign keys by which any table but one refers to a parent.
func (s *statement) editReferences(parent Name, except *Table, edit func(*ForeignKey)) {
	for _, child := range s.catalog.Children(parent) {
		if child == except {
			continue
		}
		edited := child.clone()
		for place := range edited.ForeignKeys {
			if key := &edited.ForeignKeys[place]; s.catalog.key(key.Parent) == s.catalog.key(parent) {
				edit(key)
			}
		}
		place, seen := s.places[child.ID]
		indirect := !seen || s.result.Changes[place].Indirect
		s.replace(child, edited).Indirect = indirect
	}
}
