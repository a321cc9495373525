package schema

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// follower brings a mirror's table, and its entry, in line with a request.
type follower struct {
	*planner
	entry    *entry
	table    *table
	adopting bool

	// matches has the known column, if any, for each of the request's, and gone has the other known columns.
	matches, gone []*knownColumn
	edits         []edit
}

func (f *follower) follow(ctx context.Context) error {
	f.noticeMoves()
	f.matches = f.match()
	f.entry.Columns = slices.DeleteFunc(f.entry.Columns, func(known *knownColumn) bool {
		if slices.Contains(f.matches, known) {
			return false
		}
		removed := f.Dialect.find(f.table, known.Target) == nil
		if !removed {
			f.gone = append(f.gone, known)
		}
		return removed
	})
	if err := f.followColumnNames(); err != nil {
		return err
	}
	for index, known := range f.matches {
		step := f.followColumn
		if known == nil {
			step = f.addColumn
		}
		if err := step(ctx, index); err != nil {
			return err
		}
	}
	f.followDrops()

	after := f.table.edited(f.edits)
	if !f.table.exists {
		f.noteKey()
		return f.create(ctx, after.columns)
	}
	if err := f.followKey(after); err != nil {
		return err
	}
	f.plan.DDL = f.statements()
	f.entry.Target = f.plan.name
	if f.entry.accepted == f.token() {
		f.entry.accepted = ""
	}
	// Only such changes outlast a rollback.
	if (f.Dialect.IsMySQL() || f.plan.CommitAfter) && !reflect.DeepEqual(f.entry.state, f.plan.before) {
		f.entry.ChangedAt = digest(string(f.Checkpoint))
	}
	return nil
}

// statements returns all that the plan has come to so far.
func (f *follower) statements() []string {
	return slices.Concat(f.plan.DDL, f.Dialect.alter(f.table, f.plan.name, f.edits...))
}

// token stands for the request's structure, which a person may accept.
func (f *follower) token() string {
	parts := []string{f.Source}
	for _, source := range f.Table.Columns {
		parts = append(parts, source.Name, fmt.Sprint(typeOf(&source).Labels), typeOf(&source).String())
	}
	return digest(parts...)[:12]
}

func typeOf(source *change.Column) flatType { return flatten(source.Type, source.Declared.SQL) }

// followColumnNames chooses the target's name for each of the request's columns.
func (f *follower) followColumnNames() error {
	var unnamed []int
	for index, known := range f.matches {
		if known == nil || f.renamed(index) {
			unnamed = append(unnamed, index)
			continue
		}
		f.plan.columns[index] = known.Target
	}
	for _, index := range unnamed {
		source, known := &f.Table.Columns[index], f.matches[index]
		name := f.Dialect.legal(source.Name)
		same := func(other string) bool { return f.Dialect.fold(other) == f.Dialect.fold(name) }
		holder := slices.IndexFunc(f.gone, func(k *knownColumn) bool { return same(k.Target) })
		switch {
		case holder >= 0 && f.gone[holder].Name == source.Name:
			return f.refuseReuse(source, f.gone[holder])
		case holder >= 0, slices.ContainsFunc(f.plan.columns, same), known != nil && f.foreign(name):
			name = f.Dialect.distinct(source.Name, source.Name)
		}
		f.plan.columns[index] = name
		if known != nil {
			known.FormerNames = append(missing(known.FormerNames, []string{source.Name}), known.Name)
			known.Name, known.Moved = source.Name, false
		}
	}
	return nil
}

// foreign reports whether the target has a column of a name that no known column accounts for.
func (f *follower) foreign(name string) bool {
	found := f.Dialect.find(f.table, name)
	return found != nil && !slices.ContainsFunc(f.entry.Columns, func(known *knownColumn) bool { return known.Target == found.name })
}

// renamed tells a column's new name from one that it had when the request's rows were written.
func (f *follower) renamed(index int) bool {
	source, known := &f.Table.Columns[index], f.matches[index]
	if !slices.Contains(known.FormerNames, source.Name) {
		return source.Name != known.Name
	}
	taken := slices.ContainsFunc(f.gone, func(other *knownColumn) bool { return other.Name == source.Name })
	return sameID(source, known) && !taken && !f.replaying()
}

// refuseReuse stops a column that has the name of a dropped one, whose values the target still holds.
func (f *follower) refuseReuse(source *change.Column, dropped *knownColumn) error {
	return stop(fmt.Sprintf("column %s of %s is not the column that had that name before, whose values table %s still holds",
		source.Name, f.Source, f.name()), f.setColumnAside(dropped)...)
}

func (f *follower) setColumnAside(dropped *knownColumn) []string {
	name := ""
	for suffix := "_dropped"; name == "" || f.Dialect.find(f.table, name) != nil; suffix += "_again" {
		name = f.Dialect.clip(dropped.Target, len(suffix)) + suffix
	}
	return f.Dialect.alter(f.table, f.table.name, rename(f.Dialect.find(f.table, dropped.Target), name))
}

func (f *follower) followColumn(ctx context.Context, index int) error {
	source, known := &f.Table.Columns[index], f.matches[index]
	existing := f.Dialect.find(f.table, known.Target)
	if existing == nil {
		return f.restoreColumn(ctx, index)
	}
	if known.Dropped && !sameID(source, known) {
		if err := f.followReturn(index); err != nil {
			return err
		}
	}
	e := rename(existing, f.plan.columns[index])
	if err := f.followType(ctx, index, e); err != nil {
		return err
	}
	if source.Nullable && known.NotNull && !slices.Contains(f.table.key, existing.name) {
		known.NotNull, e.to.Nullable = false, true
	}
	known.ID, known.Target, known.Dropped = cmp.Or(source.ID, known.ID), e.to.name, false
	f.edits = append(f.edits, e)
	return nil
}

// restoreColumn deals with a column that a person dropped from the target while the source still has it.
func (f *follower) restoreColumn(ctx context.Context, index int) error {
	restored, err := f.newColumn(ctx, index, f.matches[index].Target)
	if err != nil {
		return err
	}
	restored.Nullable = true
	return stop(fmt.Sprintf("table %s no longer has column %s of %s. To add it again, empty", f.name(), restored.Name, f.Source),
		slices.Concat(f.plan.DDL, f.Dialect.alter(f.table, f.table.name, edit{to: restored}))...)
}

// followReturn judges a column that was missing and is back, with no ID to say whether it is the same. The rows may
// only be older ones, from another partition of a topic. A column that is added again goes to the end.
func (f *follower) followReturn(index int) error {
	source, known := &f.Table.Columns[index], f.matches[index]
	place := slices.Index(f.entry.Columns, known)
	inPlace := slices.ContainsFunc(f.matches[index+1:], func(later *knownColumn) bool {
		return slices.Index(f.entry.Columns, later) > place && !later.Dropped
	})
	replayed := f.replaying() && !slices.Contains(f.drops, f.entry.id+known.Name)
	if f.entry.accepted == f.token() {
		known.Late = true
	}
	if inPlace || replayed || known.Late {
		return nil
	}
	return fault.Operator.Errorf("column %s of %s went missing and is back, and table %s still holds its earlier values.\n"+
		"If it was dropped and added again, run: %s\nIf these rows are only older than its drop, run: %s",
		source.Name, f.Source, f.name(), script(f.setColumnAside(known)...), f.entry.accept(f.token()))
}

// addColumn plans a column, unless the target has one of its name that nothing else writes to.
func (f *follower) addColumn(ctx context.Context, index int) error {
	source, name := &f.Table.Columns[index], f.plan.columns[index]
	known := &knownColumn{
		ID: source.ID, Name: source.Name, Type: typeOf(source), NotNull: !source.Nullable, Target: name, Late: len(f.entry.Layout) > 0,
	}
	switch {
	case f.foreign(name) && !f.vacated(name):
		existing := f.Dialect.find(f.table, name)
		known.Target, f.plan.columns[index] = existing.name, existing.name
		if err := f.takeOver(ctx, index, existing); err != nil {
			return err
		}
	case source.Type.Kind == change.Unknown:
		f.plan.columns[index] = ""
		return nil
	default:
		added, err := f.newColumn(ctx, index, name)
		if err != nil {
			return err
		}
		if f.table.exists {
			if err := f.backfill(source, added); err != nil {
				return err
			}
		}
		f.edits = append(f.edits, edit{to: added})
	}
	f.matches[index], f.entry.Columns = known, append(f.entry.Columns, known)
	return nil
}

// vacated reports whether the plan renames the column that has a name now.
func (f *follower) vacated(name string) bool {
	return slices.ContainsFunc(f.edits, func(e edit) bool { return e.renames() && f.Dialect.fold(e.from.name) == f.Dialect.fold(name) })
}

// backfill gives the existing rows their value in a new column. The default stays, for any older rows still to come.
func (f *follower) backfill(source *change.Column, added *column) error {
	if source.Initial.State != change.Present {
		added.Nullable = true
	} else if err := f.setDefault(added, source.Initial, source.Type); err != nil {
		return fault.Operator.Errorf("the rows of %s hold a value in the new column %s that table %s cannot take: %w",
			f.Source, source.Name, f.name(), err)
	}
	for _, known := range f.gone {
		if !known.Dropped && !f.Table.Partial && (known.ID == 0 || source.ID == 0) {
			renamed := rename(f.Dialect.find(f.table, known.Target), added.name)
			return fault.Operator.Errorf("%s has lost column %s and gained column %s.\nIf that is a rename, run: %s\nIf not, run: %s",
				f.Source, known.Name, source.Name, script(f.Dialect.alter(f.table, f.table.name, renamed)...),
				script(slices.Concat(f.plan.DDL, f.Dialect.alter(f.table, f.table.name, edit{to: added}))...))
		}
	}
	return nil
}

// followDrops keeps the columns that the source has lost, and lets new rows do without them.
func (f *follower) followDrops() {
	for _, known := range f.gone {
		if !known.Dropped && !f.Table.Partial {
			known.Dropped, f.drops = true, append(f.drops, f.entry.id+known.Name)
		}
	}
	for _, unfed := range f.table.columns {
		edited := slices.ContainsFunc(f.edits, func(e edit) bool { return e.from == unfed })
		fed := edited || slices.Contains(f.plan.columns, unfed.name)
		if !fed && unfed.required() && !f.adopting && !slices.Contains(f.table.key, unfed.name) {
			f.edits = append(f.edits, relax(unfed))
		}
	}
}

// followKey stops unless the target can tell rows apart as the source does.
func (f *follower) followKey(after *table) error {
	key := f.key()
	if f.adopting {
		if err := f.refuseUnfed(f.table); err != nil {
			return err
		}
	}
	same := func(index []string) bool { return len(index) == len(key) && len(missing(index, key)) == 0 }
	changed := f.noteKey()
	if !changed || same(after.key) || f.adopting && slices.ContainsFunc(after.unique, same) {
		return nil
	}
	after.name = f.plan.name
	return stop(fmt.Sprintf("the key of %s is (%s), but that of table %s is (%s)",
		f.Source, f.Dialect.list(key), f.name(), f.Dialect.list(after.key)),
		slices.Concat(f.emptyForCopy(), f.statements(), f.Dialect.rekey(after, key))...)
}

// noteKey records which columns are the key, and reports whether that is a change.
func (f *follower) noteKey() bool {
	changed := f.entry.SourceID != f.plan.before.SourceID && len(f.plan.before.Columns) > 0
	for _, known := range f.entry.Columns {
		isKey := f.isKey(slices.Index(f.matches, known))
		changed, known.Key = changed || known.Key != isKey, isKey
	}
	return changed
}

// emptyForCopy clears the way for a remedy, if the source is about to send every row again.
func (f *follower) emptyForCopy() []string {
	if f.Op != change.Copy {
		return nil
	}
	return []string{"DELETE FROM " + f.name()}
}
