package schema

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// noticeMoves follows the columns that a person renamed: a new name stands where the old one stood.
func (f *follower) noticeMoves() {
	for _, known := range f.entry.Columns {
		place := slices.Index(f.entry.Layout, known.Target)
		if f.Dialect.find(f.table, known.Target) != nil || place < 0 || place >= len(f.table.columns) {
			continue
		}
		if name := f.table.columns[place].name; !slices.Contains(f.entry.Layout, name) {
			known.Target, known.Moved = name, true
		}
	}
}

// match pairs each of the request's columns with a known one, or with nil. The surest evidence goes first.
func (f *follower) match() []*knownColumn {
	matches := make([]*knownColumn, len(f.Table.Columns))
	for _, same := range []func(*change.Column, *knownColumn) bool{
		sameID,
		func(c *change.Column, k *knownColumn) bool { return c.Name == k.Name && !k.Dropped },
		func(c *change.Column, k *knownColumn) bool { return k.Moved && k.Target == f.Dialect.legal(c.Name) },
		func(c *change.Column, k *knownColumn) bool { return slices.Contains(k.FormerNames, c.Name) },
		func(c *change.Column, k *knownColumn) bool {
			return c.Name == k.Name && !k.Moved && f.Dialect.find(f.table, k.Target) != nil
		},
	} {
		for index := range matches {
			source := &f.Table.Columns[index]
			for _, known := range f.entry.Columns {
				differs := source.ID != 0 && known.ID != 0 && source.ID != known.ID
				if matches[index] == nil && !differs && same(source, known) && !slices.Contains(matches, known) {
					matches[index] = known
				}
			}
		}
	}
	return matches
}

func sameID(c *change.Column, k *knownColumn) bool { return c.ID != 0 && c.ID == k.ID }

// mapOnly finds the columns for a request that says nothing about the table's present structure.
func (f *follower) mapOnly() error {
	if f.Table.ID != f.entry.SourceID {
		for _, known := range f.entry.Columns {
			known.ID = 0
		}
	}
	f.noticeMoves()
	for index, known := range f.match() {
		f.plan.columns[index] = f.Dialect.legal(f.Table.Columns[index].Name)
		if known != nil {
			f.plan.columns[index] = known.Target
		}
	}
	return f.refuseMissingKey()
}
