package schema

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// followType widens a column as the source did, and stops at any other change of its type.
func (f *follower) followType(ctx context.Context, index int, e edit) error {
	source, known := &f.Table.Columns[index], f.matches[index]
	now := typeOf(source)
	if now.equal(known.Type) || now.is(change.Unknown) || f.older(now, known) {
		return nil
	}
	wanted, err := f.newColumn(ctx, index, e.to.name)
	if err != nil {
		return err
	}
	untouched := e.from.SQL == known.TargetType
	switch same := f.Dialect.sameStorage(e.from, wanted); {
	case now.holds(known.Type):
		if !same && !f.isChosen(index) && f.mayRetype(e.from, wanted, untouched) {
			e.retype(wanted)
		}
	case !untouched, f.entry.accepted == f.token(), same && f.Op == change.Copy:
		// A person has decided, or every value is about to be replaced.
	case same:
		return stop(f.describeChange(source, known), append(f.relabel(e.from, known.Type, now), f.entry.accept(f.token()))...)
	default:
		return f.refuseType(f.describeChange(source, known), e.from, wanted)
	}
	if !slices.ContainsFunc(known.FormerTypes, known.Type.equal) {
		known.FormerTypes = append(known.FormerTypes, known.Type)
	}
	known.Type, known.TargetType = now, ""
	return nil
}

// older reports whether a type only shows that the rows are from before the column's last change.
func (f *follower) older(now flatType, known *knownColumn) bool {
	if f.Table.Partial && f.Table.Engine == "" && known.Type.holds(now) {
		return true // Without a schema, a type is only that of the latest value.
	}
	if now.is(change.Enum) && now.SQL == known.Type.SQL && known.Type.holds(now) && f.Op != change.Copy {
		return true
	}
	// A change back to a narrower type rewrites the table, and so comes as a copy.
	return slices.ContainsFunc(known.FormerTypes, now.equal) && (f.replaying() || f.Op != change.Copy && !now.holds(known.Type))
}

// mayRetype leaves alone a type that a person chose, unless the wanted one holds all that it does.
func (f *follower) mayRetype(existing, wanted *column, untouched bool) bool {
	if f.Dialect == SQLite {
		// A rebuild would lose what a person's table has, and would delete the rows that refer to this one.
		return f.entry.Created && len(f.table.referencedBy) == 0
	}
	return f.entry.Created && untouched || flatten(wanted.Type, wanted.SQL).holds(flatten(existing.Type, existing.SQL))
}

func (e edit) retype(wanted *column) {
	nullable := e.to.Nullable
	*e.to = *wanted
	e.to.Nullable = nullable
}

// retyping is the edit that gives a column another's type, under its own name.
func retyping(existing, wanted *column) edit {
	e := rename(existing, existing.name)
	e.retype(rename(wanted, existing.name).to)
	return e
}

func (d Dialect) sameStorage(a, b *column) bool {
	if d == PostgreSQL && parseSpelling(a.SQL).modifiers != parseSpelling(b.SQL).modifiers {
		return false
	}
	if d.IsMySQL() && !slices.Equal(a.Type.Labels, b.Type.Labels) {
		return false
	}
	return a.Base == b.Base && a.Max == b.Max && a.Type.Length == b.Type.Length && a.Type.Scale == b.Type.Scale
}

func (f *follower) describeChange(source *change.Column, known *knownColumn) string {
	now := typeOf(source)
	if lost := missing(known.Type.Labels, now.Labels); now.is(change.Enum) && len(lost) > 0 {
		return fmt.Sprintf("the type of column %s of %s has lost the label %q, which table %s may still hold",
			source.Name, f.Source, lost[0], f.name())
	}
	return fmt.Sprintf("column %s of %s changed from %s to %s, which may not hold the values in table %s",
		source.Name, f.Source, known.Type, now, f.name())
}

func (f *follower) refuseType(cause string, existing, wanted *column) error {
	e := retyping(existing, wanted)
	return stop(cause, slices.Concat(f.emptyForCopy(), f.plan.DDL, f.Dialect.alter(f.table, f.table.name, e))...)
}

// relabel returns the statements that follow the renaming of an enum's labels.
func (f *follower) relabel(existing *column, before, now flatType) []string {
	lost, gained := missing(before.Labels, now.Labels), missing(now.Labels, before.Labels)
	var statements []string
	for i := range min(len(lost), len(gained)) {
		from, to := f.Dialect.Text(lost[i]), f.Dialect.Text(gained[i])
		switch labels := flatten(existing.Type, "").Labels; {
		case labels != nil && f.Dialect == PostgreSQL && !slices.Contains(labels, gained[i]):
			statements = append(statements,
				fmt.Sprintf("ALTER TYPE %s RENAME VALUE %s TO %s", parseSpelling(existing.SQL).qualified(), from, to))
		case !now.Array && (labels == nil || slices.Contains(labels, lost[i])):
			statements = append(statements, fmt.Sprintf("UPDATE %s SET %s = %s WHERE %[2]s = %[4]s", f.name(), existing.Name, to, from))
		}
	}
	return statements
}

// takeOver starts to write to a column that was not made for this source column. In an adopted table, its type is a
// person's choice. In one that mirrored an earlier table of the same name, it is that table's.
func (f *follower) takeOver(ctx context.Context, index int, existing *column) error {
	replaced := f.Op == change.Copy && f.entry.Created && f.entry.SourceID != f.plan.before.SourceID
	isEnum := f.Dialect == PostgreSQL && flatten(existing.Type, "").is(change.Enum)
	if !replaced && !isEnum {
		return nil
	}
	source := &f.Table.Columns[index]
	if !replaced {
		_, err := f.provideEnum(ctx, parseSpelling(existing.SQL), typeOf(source).Labels)
		return err
	}
	wanted, err := f.newColumn(ctx, index, existing.name)
	if err != nil {
		return err
	}
	e := rename(existing, existing.name)
	e.to.Nullable = existing.Nullable || source.Nullable && !slices.Contains(f.table.key, existing.name)
	sameAtSource := func(earlier *knownColumn) bool {
		return earlier.Target == existing.name && earlier.Type.equal(typeOf(source))
	}
	switch {
	case f.Dialect.sameStorage(existing, wanted):
	case flatten(wanted.Type, wanted.SQL).holds(flatten(existing.Type, existing.SQL)):
		e.retype(wanted)
	case slices.ContainsFunc(f.plan.before.Columns, sameAtSource):
		// A person chose this type, for values that did not fit.
	default:
		return f.refuseType(fmt.Sprintf("%s was created again, and its column %s is now %s", f.Source, source.Name, typeOf(source)),
			existing, wanted)
	}
	f.edits = append(f.edits, e)
	return nil
}
