package sql

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// In a topic, a change of key is a delete and a create, and the create may lack the row's large values. Where the two do
// not meet in one buffer, the first leaves an entry in the journal, and the second takes it out.
//
// A delete that comes first leaves the old row's values. A create that comes first, through another partition, can only
// guess from an old row that may be out of date. It leaves its guess, and the delete corrects the new row if that was wrong.

// mover is what a binding knows of the changes of key that its records are halves of.
type mover struct {
	// carried has the table's key, and then the columns whose values a source may leave out.
	carried *layout
	// other fills the key that is not the record's own.
	other []field
	place []plan.Eval
}

// half is an operation's part in a change of key.
type half struct {
	*mover
	// move is the same for both halves.
	move     string
	from, to []cell
}

// bindMove gives a binding a mover, if its records are halves that can be paired, and the journal can be had.
func (w *writer) bindMove(b *binding, write *row.Write) error {
	other := write.New
	if write.KeyChanged {
		other = write.Old
	}
	if w.settings.Direct || w.settings.mode != upsertMode || !w.settings.rows.Deletes || write.Place == nil ||
		b.layout.keyless || len(other) != len(b.layout.key) {
		return nil
	}
	m := &mover{carried: &layout{table: b.layout.table}, place: write.Place}
	for part, i := range b.layout.key {
		key := b.values[i]
		key.eval = other[part]
		m.other = append(m.other, key)
		m.carried.columns, m.carried.key = append(m.carried.columns, b.layout.columns[i]), append(m.carried.key, part)
	}
	for _, stored := range b.layout.target.AllColumns() {
		if column := w.settings.destination(w.conn, stored); mayBeLarge(column) && placeOf(m.carried.columns, column.Name) < 0 {
			m.carried.columns = append(m.carried.columns, column)
		}
	}
	if len(m.carried.columns) == len(m.carried.key) {
		return nil
	}
	usable, err := w.openJournal()
	if usable {
		b.mover = m
	}
	return err
}

func mayBeLarge(column convert.Destination) bool {
	switch column.Type.Kind {
	case change.Date, change.Time, change.ZonedTime, change.Timestamp, change.ZonedTimestamp, change.Interval:
		return false
	default:
		return !column.Skip && (column.Form() == convert.Text || column.Form() == convert.Raw)
	}
}

// halfOf returns nil if the record does not give the whole of its other key.
func (m *mover) halfOf(env *plan.Env, o *operation, into *buffer) *half {
	other, err := fill(env, into, m.other)
	if err != nil {
		return nil
	}
	h := &half{mover: m, from: other}
	for _, i := range o.layout.key {
		h.to = append(h.to, o.values[i])
	}
	if o.verb == remove {
		h.from, h.to = h.to, h.from
	}
	identity := change.AppendItem(nil, change.String(m.carried.table))
	for _, part := range slices.Concat(h.from, h.to) {
		identity = change.AppendItem(identity, change.Bytes(into.text.of(part)))
	}
	for _, part := range m.place {
		identity = change.AppendItem(identity, part(env))
	}
	h.move = fmt.Sprintf("%.16x", sha256.Sum256(identity))
	return h
}

// pair reports whether a create's delete is the buffer's last operation, but for a tombstone. Neither then needs the journal.
func (b *buffer) pair(create *half) bool {
	for i := len(b.operations) - 1; i >= max(len(b.operations)-2, 0) && b.operations[i].verb == remove; i-- {
		if o := &b.operations[i]; o.half != nil && o.half.move == create.move {
			o.half = nil
			return true
		}
	}
	return false
}

// depart precedes the delete of a row that has moved.
func (a *applier) depart(ctx context.Context, h *half) error {
	earlier, err := a.journal.take(ctx, h.move)
	if err != nil || earlier.Arrived && len(earlier.Values) == 0 {
		return err
	}
	actual, err := a.readCarried(ctx, h.carried, h.from)
	switch {
	case err != nil:
		return err
	case earlier.Arrived:
		return a.correct(ctx, h, earlier.Values, actual)
	default:
		return a.journal.put(ctx, h.move, entry{Values: actual})
	}
}

// arrive returns a create with the values that it lacked, as far as they can be had.
func (a *applier) arrive(ctx context.Context, o *operation) (*operation, error) {
	earlier, err := a.journal.take(ctx, o.half.move)
	if err != nil {
		return nil, err
	}
	known, first := earlier.Values, earlier.Version == 0 || earlier.Arrived
	if first && o.unchanged() >= 0 {
		if known, err = a.readCarried(ctx, o.half.carried, o.half.from); err != nil {
			return nil, err
		}
	}
	filled, used := *o, values{}
	filled.values = slices.Clone(o.values)
	for i, column := range o.layout.columns {
		if value, found := known[column.Name]; found && o.values[i].state == change.Unchanged {
			filled.values[i], used[column.Name] = a.keep(value), value
		}
	}
	if !first {
		return &filled, nil
	}
	a.guesses.Note(a.nameRow(o.layout, o.half.to), slices.Collect(maps.Keys(used)))
	return &filled, a.journal.put(ctx, o.half.move, entry{Arrived: true, Values: used})
}

// correct gives the new row each value that was guessed wrongly.
func (a *applier) correct(ctx context.Context, h *half, guessed, actual values) error {
	standing := a.guesses.Take(a.nameRow(h.carried, h.to))
	for i, column := range h.carried.columns {
		if _, found := actual[column.Name]; !found || guessed.agrees(actual, column.Name) {
			continue
		}
		if _, used := guessed[column.Name]; !used {
			continue
		}
		if !slices.Contains(standing, column.Name) {
			return fault.Operator.Errorf("a row of table %s changed its key, and may have changed again before an earlier update of it "+
				"was read from another partition, so column %s may hold an outdated value; %s", h.carried.table, column.Name, logWholeRows)
		}
		mended := &operation{layout: h.carried, values: make([]cell, len(h.carried.columns))}
		copy(mended.values, h.to)
		for other := len(h.to); other < len(mended.values); other++ {
			mended.values[other].state = change.Absent
		}
		mended.values[i] = a.keep(actual[column.Name])
		s := a.statement(h.carried)
		s.update(mended)
		if _, err := s.run(ctx, a.conn); err != nil {
			return err
		}
	}
	return nil
}

// overwriteGuesses notes what some operations are about to do to the rows that hold guesses.
func (a *applier) overwriteGuesses(operations []*operation) {
	for _, o := range operations {
		var key []cell
		for _, i := range o.layout.key {
			key = append(key, o.values[i])
		}
		if o.old != nil {
			a.guesses.Take(a.nameRow(o.layout, o.old))
		}
		a.guesses.Overwrite(a.nameRow(o.layout, key), func(column string) bool {
			place := placeOf(o.layout.columns, column)
			return o.verb != remove && (place < 0 || !o.values[place].known())
		})
	}
}

func (a *applier) nameRow(l *layout, key []cell) sink.RowName {
	var list []byte
	for _, part := range key {
		list = change.AppendItem(list, change.Bytes(a.text.of(part)))
	}
	return sink.RowName{Table: l.table, Key: string(list)}
}

// readCarried returns nil if no row has the key.
func (a *applier) readCarried(ctx context.Context, carried *layout, key []cell) (found values, err error) {
	s, columns := a.statement(carried), carried.all()[len(key):]
	s.write("SELECT ")
	s.each(columns, ", ", func(_ int, name string) {
		s.write(name)
		if s.dialect == schema.PostgreSQL {
			s.write("::text")
		}
	})
	s.write(" FROM ", carried.table)
	s.where(&operation{layout: carried, old: key})
	err = a.conn.Stream(ctx, s.sql.String(), s.arguments, func(stored [][]byte) error {
		found = values{}
		for n, i := range columns {
			found[carried.columns[i].Name] = bytes.Clone(stored[n])
		}
		return nil
	})
	return found, err
}

// keep makes a cell of a stored value.
func (a *applier) keep(value []byte) cell {
	if value == nil {
		return cell{state: change.Null}
	}
	start := len(a.text)
	a.text = append(a.text, value...)
	return cell{uint32(start), uint32(len(a.text)), change.Present}
}

// runHalf applies one half of a change of key.
func (a *applier) runHalf(ctx context.Context, o *operation) error {
	defer func(length int) { a.text = a.text[:length] }(len(a.text)) // No statement refers to it once it is sent.
	var err error
	if o.verb == remove {
		err = a.depart(ctx, o.half)
	} else {
		o, err = a.arrive(ctx, o)
	}
	if err != nil {
		return err
	}
	_, err = a.runSome(ctx, verbOf(o, false), []*operation{o})
	return err
}
