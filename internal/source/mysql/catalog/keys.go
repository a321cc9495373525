package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A keyClause adds an index, and perhaps the foreign key that needs it. Either may have no name yet.
type keyClause struct {
	Index
	foreign     *ForeignKey
	ifNotExists bool
	// replaces is set by CREATE OR REPLACE INDEX.
	replaces bool
	// inlineOf is the number of the column clause that holds this one, counted from one.
	inlineOf int
}

func (p *parser) seesKey() bool {
	// VECTOR is not reserved, so it may be the name of a column.
	return p.seesAny("CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "INDEX", "KEY", "FULLTEXT", "SPATIAL",
		"VECTOR INDEX", "VECTOR KEY", "VECTOR (")
}

func (p *parser) constraintName() string {
	if !p.accept("CONSTRAINT") {
		return ""
	}
	p.accept("IF NOT EXISTS")
	if p.seesAny("PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "REFERENCES") {
		return ""
	}
	return p.name()
}

// key reads an index or a constraint.
func (p *parser) key(d *definition) {
	constraint := p.constraintName()
	kind := p.choose("PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "FULLTEXT", "SPATIAL", "VECTOR")
	if kind == "CHECK" {
		p.keyOptions(&keyClause{})
		return
	}
	p.accept("INDEX", "KEY")
	key := keyClause{Index: Index{Unique: kind == "PRIMARY" || kind == "UNIQUE"}, ifNotExists: p.accept("IF NOT EXISTS")}
	if !p.seesAny("(", "USING") {
		key.Name = p.name()
	}
	p.keyMethod(&key)
	p.keyParts(&key)
	switch kind {
	case "PRIMARY":
		key.Name = primary
	case "FOREIGN":
		key.Name = cmp.Or(constraint, key.Name)
		if p.MariaDB {
			constraint = key.Name
		}
		p.references(&key, constraint)
	default:
		key.Name = cmp.Or(key.Name, constraint)
	}
	p.keyOptions(&key)
	d.keys = append(d.keys, key)
}

func (p *parser) keyMethod(key *keyClause) bool {
	if !p.accept("USING", "TYPE") {
		return false
	}
	key.Hashed = p.next().is("HASH") && p.MariaDB && key.Unique
	return true
}

func (p *parser) keyParts(key *keyClause) {
	p.list(func() {
		var part Part
		if p.sees("(") {
			p.skip()
		} else if part.Column = p.name(); p.accept("(") {
			part.Prefix = p.number()
			p.expect(")")
		}
		if p.choose("ASC", "DESC", "WITHOUT OVERLAPS") == "WITHOUT OVERLAPS" {
			part.Prefix = wholePeriod
		}
		key.Parts = append(key.Parts, part)
	})
}

// wholePeriod is the Prefix of a part that names the table's period, until its columns take its place.
const wholePeriod = -1

func (p *parser) keyOptions(key *keyClause) {
	for !p.endsItem() && !p.sees("PARTITION BY") {
		if !p.keyMethod(key) {
			p.skip()
		}
	}
}

func (p *parser) references(key *keyClause, name string) {
	p.expect("REFERENCES")
	// The parent's database is by default the child's, rather than the session's.
	key.Implicit, key.foreign = true, &ForeignKey{Name: name, Columns: key.Columns(), Parent: p.tableName("")}
	if p.sees("(") {
		key.foreign.ParentColumns = p.names()
	}
	for {
		switch {
		case p.accept("MATCH"):
			p.next()
		case p.accept("ON DELETE"):
			key.foreign.OnDelete = p.action()
		case p.accept("ON UPDATE"):
			key.foreign.OnUpdate = p.action()
		default:
			return
		}
	}
}

func (p *parser) action() Action {
	if p.accept("RESTRICT", "NO ACTION", "SET DEFAULT") {
		return Restrict
	}
	action := Action(p.choose(string(Cascade), string(SetNull)))
	if action == Restrict {
		p.unexpected()
	}
	return action
}

func named(references []reference, name string) bool {
	return slices.ContainsFunc(references, func(r reference) bool { return strings.EqualFold(r.name, name) })
}

// keepIndexes carries the old indexes over, less what was dropped.
func (b *builder) keepIndexes() {
	b.table.Indexes = slices.DeleteFunc(b.table.Indexes, func(index Index) bool {
		replaced := slices.ContainsFunc(b.keys, func(key keyClause) bool { return key.replaces && strings.EqualFold(key.Name, index.Name) })
		constraint := index.Unique && named(b.droppedConstraints, index.Name) && b.old.foreignKey(index.Name) < 0
		return replaced || constraint || named(b.droppedIndexes, index.Name)
	})
	for place := range b.table.Indexes {
		index := &b.table.Indexes[place]
		if name, renamed := b.renamedIndexes[strings.ToLower(index.Name)]; renamed {
			index.Name, index.Implicit = name, false
		}
		var kept []Part
		for _, part := range index.Parts {
			if name := b.heir(part.Column); name != "" || part.Column == "" {
				kept = append(kept, Part{name, part.Prefix})
			}
		}
		index.Parts = kept
	}
	b.table.Indexes = slices.DeleteFunc(b.table.Indexes, func(index Index) bool { return len(index.Parts) == 0 })
}

func (b *builder) addIndexes() {
	t := b.table
	for _, key := range b.keys {
		if key.ifNotExists && b.exists(key) {
			continue
		}
		if key.foreign != nil {
			b.addForeignKey(*key.foreign)
		}
		if last := len(key.Parts) - 1; key.Parts[last].Prefix == wholePeriod && len(t.Period) == 2 {
			key.Parts = append(key.Parts[:last], Part{Column: t.Period[1]}, Part{Column: t.Period[0]})
		}
		b.addIndex(key.Index)
	}
	for place := range t.Indexes {
		b.settleIndex(&t.Indexes[place])
	}
}

// exists reports whether IF NOT EXISTS finds a key.
func (b *builder) exists(key keyClause) bool {
	if key.foreign != nil {
		return b.old.foreignKey(key.foreign.Name) >= 0
	}
	name := cmp.Or(key.Name, key.Parts[0].Column)
	return b.old.index(name) >= 0 || b.table.index(name) >= 0
}

// addIndex adds an index, but keeps none for a foreign key that another can serve.
func (b *builder) addIndex(added Index) {
	for place, other := range b.table.Indexes {
		if added.Implicit && added.starts(other) && (!other.Implicit || len(added.Parts) < len(other.Parts)) {
			return
		}
		if other.Implicit && other.starts(added) {
			b.table.Indexes = slices.Delete(b.table.Indexes, place, place+1)
			break
		}
	}
	b.table.Indexes = append(b.table.Indexes, added)
}

func (i Index) starts(other Index) bool {
	return len(i.Parts) <= len(other.Parts) && slices.EqualFunc(i.Parts, other.Parts[:len(i.Parts)], func(a, b Part) bool {
		return strings.EqualFold(a.Column, b.Column) && a.Prefix == b.Prefix
	})
}

// settleIndex fits an index to the columns as they now are, and names it if it has no name.
func (b *builder) settleIndex(index *Index) {
	t := b.table
	size := 0
	for place := range index.Parts {
		part := &index.Parts[place]
		if part.Column == "" {
			continue
		}
		column := b.column(part.Column)
		part.Column = column.Name
		if column.rank() < 0 || !column.isBlob() && part.Prefix >= column.Length {
			part.Prefix = 0
		}
		if index.Name == primary {
			column.Nullable = false
		}
		size += column.keySize(part.Prefix)
	}
	// The server ends each unique key of a versioned table with the row's end, which is the same in all current rows.
	if last := len(index.Parts) - 1; index.Unique && last > 0 && t.ColumnIndex(index.Parts[last].Column) == t.RowEndIndex() && t.Versioned {
		index.Parts = index.Parts[:last]
	}
	tooLong := size > cmp.Or(maxKeySizes[t.Engine], maxKeySizes["innodb"])
	index.Hashed = b.MariaDB && index.Unique && index.Name != primary && t.Engine != "memory" && (index.Hashed || tooLong)
	if index.Name != "" {
		return
	}
	base := cmp.Or(index.Parts[0].Column, "functional_index")
	name := base
	for number := 2; t.index(name) >= 0 || strings.EqualFold(name, primary); number++ {
		name = base + "_" + strconv.Itoa(number)
	}
	index.Name = name
}

var maxKeySizes = map[string]int{"innodb": 3072, "myisam": 1000, "aria": 2000}

// keySize is at least the bytes that the type takes in a key.
func (t *Type) keySize(prefix int) int {
	const widestFixedType = 32
	switch {
	case prefix > 0:
		return prefix * CharacterSize(t.Charset)
	case t.isBlob() || t.DataType == "json" || t.DataType == "geometry":
		return maxVarcharSize
	case t.rank() >= 0:
		return t.size()
	default:
		return widestFixedType
	}
}
