package clickhouse

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/column"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// binding turns the records of one write into rows of pending blocks.
type binding struct {
	*writer
	write      *row.Write
	table      *table
	layout     *layout
	appendOnly bool
	// fields has one entry for each stored column of the write, and keyFields those of the key, in its order.
	fields, keyFields []field

	// These are scratch.
	values              []change.Value
	key, otherKey, cell []byte
}

// field is a column of a write.
type field struct {
	name, description string
	converter         *column.Converter
	value             plan.Eval
	// other, if set, is its value before an update, or after the delete that starts a change of key.
	other plan.Eval
}

func (w *writer) bind(write *row.Write) (*binding, error) {
	target, err := w.prepare(write)
	if target == nil {
		return nil, err
	}
	b := &binding{writer: w, write: write, table: w.tableOf(target), appendOnly: target.AppendOnly}
	b.keyFields = make([]field, len(target.StoredKey))
	var columns []schema.Column
	for i, stored := range target.Columns {
		if stored.Name == "" {
			continue
		}
		from := write.Table.Columns[i]
		next := field{
			name: from.Name, description: fmt.Sprintf("column %s of table %s", from.Name, write.Source),
			value: write.Values[i], other: otherValue(write, i),
		}
		if renames := target.Renames[i]; renames != nil {
			next.value = func(env *plan.Env) change.Value { return renameMembers(write.Values[i](env), from.Type, renames) }
		}
		if next.converter, err = newConverter(write, target, i, w.catalog.Rules); err != nil {
			return nil, err
		}
		if place := placeInKey(target, stored); place >= 0 {
			b.keyFields[place] = next
		}
		b.fields, columns = append(b.fields, next), append(columns, stored)
	}
	if write.Op == change.Delete && !b.appendOnly {
		columns = target.Stored
	}
	b.layout, b.values = b.table.layoutOf(target, columns), make([]change.Value, len(b.fields))
	return b, nil
}

func placeInKey(target *schema.Target, stored schema.Column) int {
	return slices.IndexFunc(target.StoredKey, func(part schema.Column) bool { return part.Name == stored.Name })
}

// newConverter returns that of one of a write's columns.
func newConverter(write *row.Write, target *schema.Target, index int, rules column.Rules) (*column.Converter, error) {
	from, stored := &write.Table.Columns[index], target.Columns[index]
	if placeInKey(target, stored) >= 0 || write.Document != nil {
		rules.Policy = column.Refuse // Two keys would become one, and a document has somewhere else for the value.
	}
	converter, err := column.NewConverter(stored.Type, from.Type, rules)
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", from.Name, err)
	}
	return converter, nil
}

// otherValue returns field.other. If the user named the key, the write's table has none, so its Old is the whole former row.
func otherValue(write *row.Write, index int) plan.Eval {
	others := write.Old
	if write.Op == change.Delete {
		others = write.New
	}
	if len(write.Table.Key) > 0 {
		index = slices.Index(write.Table.Key, index)
	}
	if others == nil || index < 0 {
		return nil
	}
	return others[index]
}

// renameMembers gives an enum's value, or each in an array, its present name.
func renameMembers(value change.Value, of change.Type, renames map[string]string) change.Value {
	if value.State != change.Present {
		return value
	}
	if of.Element == nil {
		if present, found := renames[string(value.Bytes())]; found {
			return change.String(present)
		}
		return value
	}
	var renamed []byte
	for list := value.Bytes(); len(list) > 0; {
		var item change.Value
		item, list = change.CutItem(list)
		renamed = change.AppendItem(renamed, renameMembers(item, *of.Element, renames))
	}
	return change.NewValue(value.Number, renamed)
}

func isMissing(value change.Value) bool {
	return value.State == change.Unchanged || value.State == change.Absent
}

// addRow adds a row and, if it replaces one with another key, that key's marker.
func (b *binding) addRow(env *plan.Env) error {
	missing := b.evaluate(env)
	moved, err := b.findMove(env)
	next := stamp{op: b.write.Op, time: b.write.Time(env).Number}
	if err := cmp.Or(env.Err(), err); err != nil {
		return err
	}
	if len(missing) > 0 && !b.findsFormerRow() {
		if env.Change.Awaited {
			return nil
		}
		return fault.BadRecord.Errorf("the record leaves out the value of column %s, and does not say which row had it; %s",
			b.fields[missing[0]].name, logWholeRows)
	}
	into, err := b.blockFor(b.table, b.layout, len(missing) > 0)
	if err != nil {
		return err
	}
	if err := b.appendValues(into); err != nil {
		into.abandon()
		return b.withKey(env, err)
	}
	if len(missing) > 0 {
		lack := gap{row: into.rows(), columns: missing, key: string(into.appendKey(nil, into.rows())), awaited: env.Change.Awaited}
		if moved {
			lack.move = b.move(env, b.otherKey, b.key)
		}
		into.gaps = append(into.gaps, lack)
	}
	if next.version = b.nextVersion(); moved {
		next.op = change.Create // As it is in a topic.
	}
	into.stamps = append(into.stamps, next)
	if moved && !b.write.KeyChanged {
		into.addMarker(b.otherKey, stamp{op: change.Delete, time: next.time, version: b.nextVersion()})
	}
	return nil
}

// withKey adds the row's table and key to an error about a record, which is otherwise known only by its offset.
func (b *binding) withKey(env *plan.Env, err error) error {
	table := b.write.Table
	if env.Change.Table.Topic == "" || len(table.Key) == 0 {
		return err
	}
	parts := make([]string, len(table.Key))
	for i, index := range table.Key {
		parts[i] = table.Columns[index].Name + "=" + table.Columns[index].Type.Format(b.write.Values[index](env))
	}
	return fmt.Errorf("table %s, key (%s): %w", b.write.Source, strings.Join(parts, ", "), err)
}

// findsFormerRow is false without a key, and for half a change of key that cannot be matched with the other half.
func (b *binding) findsFormerRow() bool {
	return !b.appendOnly && (!b.write.KeyChanged || b.write.Old != nil && b.write.Place != nil)
}

// evaluate fills values, and returns the indexes of those that have to be found elsewhere.
func (b *binding) evaluate(env *plan.Env) (missing []int) {
	for i := range b.fields {
		f := &b.fields[i]
		value := f.value(env)
		if isMissing(value) && f.other != nil {
			value = f.other(env)
		}
		if b.values[i] = value; isMissing(value) && b.write.Op != change.Delete {
			missing = append(missing, i)
		}
	}
	return missing
}

func (b *binding) appendValues(into *block) error {
	for i, value := range b.values {
		if isMissing(value) {
			into.buffers[i].AppendEmpty()
			continue
		}
		altered, err := into.buffers[i].Append(b.fields[i].converter, value)
		if err != nil {
			return document.UnfitError{Column: b.fields[i].name, Err: fmt.Errorf("column %s: %w", b.fields[i].name, err)}
		}
		if altered {
			b.sink.countAltered(b.fields[i].description)
		}
	}
	return nil
}

func (b *binding) addDelete(env *plan.Env) error {
	moved, err := b.findMove(env)
	if err == nil {
		b.key, err = b.appendKey(b.key[:0], env, false)
	}
	marker := stamp{op: change.Delete, time: b.write.Time(env).Number}
	if err := cmp.Or(env.Err(), err); err != nil {
		return err
	}
	if bytes.Equal(b.key, b.table.deleted) {
		return nil // A tombstone would replace the time of its delete's commit by its own.
	}
	moved = moved && b.write.Place != nil
	into, err := b.blockFor(b.table, cmp.Or(b.table.latest, b.layout), moved)
	if err != nil {
		return err
	}
	if moved {
		into.gaps = append(into.gaps, gap{row: into.rows(), move: b.move(env, b.key, b.otherKey)})
	}
	marker.version = b.nextVersion()
	into.addMarker(b.key, marker)
	if env.Change.Table.Topic != "" {
		b.table.deleted = append(b.table.deleted, b.key...)
	}
	return nil
}

// findMove reports whether the record has a key and another, and leaves those in the binding.
func (b *binding) findMove(env *plan.Env) (moved bool, err error) {
	if b.write.Old == nil && b.write.New == nil {
		return false, nil
	}
	if b.key, err = b.appendKey(b.key[:0], env, false); err != nil {
		return false, err
	}
	b.otherKey, err = b.appendKey(b.otherKey[:0], env, true)
	return !bytes.Equal(b.key, b.otherKey), err
}

// appendKey appends the record's key or its other key, as a block does a row's. A part that only one of them has is
// the same in both.
func (b *binding) appendKey(dst []byte, env *plan.Env, other bool) (_ []byte, err error) {
	for i := range b.keyFields {
		f := &b.keyFields[i]
		value := f.value(env)
		if f.other != nil && (other || isMissing(value)) {
			if found := f.other(env); !isMissing(found) {
				value = found
			}
		}
		if value.State != change.Present {
			return dst, fault.BadRecord.Errorf("the record has no value for column %s, which is part of the key; %s", f.name, logWholeRows)
		}
		if b.cell, _, err = f.converter.Append(b.cell[:0], value); err != nil {
			return dst, fmt.Errorf("column %s: %w", f.name, err)
		}
		dst = change.AppendItem(dst, change.Bytes(b.cell))
	}
	return dst, nil
}

func (b *binding) move(env *plan.Env, from, to []byte) *move {
	identity := change.List(change.String(b.write.Source), change.Bytes(from), change.Bytes(to)).Bytes()
	for _, part := range b.write.Place {
		identity = change.AppendItem(identity, part(env))
	}
	return newMove(identity, string(from), string(to), b.write.KeyChanged)
}
