package row

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

func (r record) write(op change.Op, to destination) (Write, error) {
	write := Write{Op: op, Table: r.table(to), Source: to.source, Time: r.time(), Place: r.place()}
	if !r.direct() && r.TableFormat == "" {
		write.Topic = to.topic
	}
	if r.document != nil {
		return r.documentWrite(write, to.topic)
	}
	if op == change.Truncate {
		return write, nil
	}
	row := r.after
	if op == change.Delete {
		row = r.before
	} else if !isStruct(row) {
		return write, fault.BadRecord.Errorf(`the event has no row in "after"; ` +
			"unwrap it before a transform flattens it, or if it holds a document as text, expand that first")
	}
	key, err := r.keyFields(row, to.topic)
	if err != nil {
		return write, err
	}
	fields := key
	if op != change.Delete || len(key) == 0 {
		if !isStruct(row) {
			return write, errNoFormerRow
		}
		if err := r.checkKeyIsShown(key, row); err != nil {
			return write, err
		}
		fields = r.arrange(key, r.included(row, to.topic))
		// A row that came with no schema may leave out any field.
		write.Table.Partial = write.Table.Partial || row.Schema.Name == ""
	}
	if err := r.addColumns(&write, fields, key, r.placeholder(op)); err != nil {
		return write, err
	}
	if !r.KeyMode.identifies() {
		if op == change.Update {
			write.Op = change.Create
		}
		return write, nil
	}
	return write, r.findFormer(&write, fields, key)
}

var errNoFormerRow = fault.BadRecord.Errorf(`the record has no key, and no old row in "before" to find its row by; ` +
	"give its table a primary key, or set the table's REPLICA IDENTITY to FULL")

// includes reports whether the field lists let a field through.
func (s *Settings) includes(topic, name string) bool {
	lists := func(list []string) bool { return slices.Contains(list, name) || slices.Contains(list, topic+":"+name) }
	return !lists(s.Exclude) && (len(s.Include) == 0 || lists(s.Include))
}

func (s *Settings) included(row plan.Node, topic string) []plan.Member {
	return slices.DeleteFunc(row.Members(), func(member plan.Member) bool { return !s.includes(topic, member.Name) })
}

// arrange puts the fields of a key and of a row in the order of the table's columns. Where both have a field, the
// key's is used, since no mask applies to it.
func (s *Settings) arrange(key, row []plan.Member) []plan.Member {
	var leading []plan.Member
	for _, part := range key {
		index := plan.IndexOf(row, part.Name)
		if index >= 0 && s.mirror != nil {
			row[index] = part
			continue
		}
		if index >= 0 {
			row = slices.Delete(row, index, index+1)
		}
		leading = append(leading, part)
	}
	return append(leading, row...)
}

// placeholder returns none for a row that is new, in which the same text can only be data.
func (r record) placeholder(op change.Op) []byte {
	_, keyChanged := r.oldKey()
	if r.genre == enveloped && (op == change.Read || op == change.Create && !keyChanged) {
		return nil
	}
	return r.Placeholder
}

func (r record) addColumns(w *Write, fields, key []plan.Member, placeholder []byte) error {
	if len(fields) == 0 {
		return fault.BadRecord.Errorf("the row has no field to write; check field.include.list and field.exclude.list")
	}
	names := map[string]bool{}
	for _, field := range fields {
		restored, value, err := r.restore(field, placeholder)
		if err != nil {
			return err
		}
		if names[restored.Name] {
			return fault.BadRecord.Errorf("two fields would both go to column %s; put one in field.exclude.list", restored.Name)
		}
		names[restored.Name] = true
		w.Table.Columns, w.Values = append(w.Table.Columns, restored), append(w.Values, value)
	}
	for _, part := range key {
		index := plan.IndexOf(fields, part.Name)
		w.Table.Key = append(w.Table.Key, index)
		w.Table.Columns[index].Nullable = false
		w.Values[index] = present(w.Values[index], &w.Table.Columns[index])
	}
	return nil
}

// findFormer says how to find the row that a write replaces, where its own key does not.
func (r record) findFormer(write *Write, fields, key []plan.Member) (err error) {
	if write.Op == change.Update && len(key) == 0 {
		write.Old, err = r.formerRow(fields, write.Table.Columns)
		return err
	}
	if header, found := r.header(envelope.NewKeyHeader); found && write.Op == change.Delete && !r.direct() {
		write.New, err = r.otherKey(key, header)
		return err
	}
	header, keyChanged := r.oldKey()
	if write.Op != change.Create || !keyChanged {
		return nil
	}
	if write.Old, err = r.otherKey(key, header); err != nil {
		return err
	}
	switch {
	case !r.moves():
		write.KeyChanged = true
	case write.Old == nil:
		return fault.Operator.Errorf("the row's key has changed, but the record no longer says what it was; "+
			"keep the header %s, or set primary.key.mode=record_key", envelope.OldKeyHeader)
	default:
		write.Op = change.Update
	}
	return nil
}

// formerRow returns the old value of each field. One that the old row lacks is Absent.
func (r record) formerRow(fields []plan.Member, columns []change.Column) ([]plan.Eval, error) {
	if !isStruct(r.before) {
		return nil, errNoFormerRow
	}
	former := make([]plan.Eval, len(fields))
	for i, now := range fields {
		old := plan.Member{Name: now.Name, Node: r.before.At(now.Name)}
		if old.Schema == nil {
			former[i] = plan.Compile(plan.Const{State: change.Absent})
			continue
		}
		restored, value, err := r.restore(old, r.Placeholder)
		if err != nil {
			return nil, err
		}
		// With no schema, the types of the two rows are inferred apart.
		switch was, is := restored.Type.Kind, columns[i].Type.Kind; {
		case is == change.Unknown:
			columns[i].Type = restored.Type
		case was != is && was != change.Unknown:
			return nil, fault.BadRecord.Errorf(`field %s has one type in "before" and another in "after", `+
				"so its row cannot be found; give its table a primary key, or send schemas", now.Name)
		}
		former[i] = value
	}
	return former, nil
}
