package backfill

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// observe takes from a batch of the source all that concerns the ledger or an open window.
func (s *session) observe(batch *change.Batch) {
	if len(batch.Owed) > 0 {
		s.owe(batch.Owed)
	}
	if s.settings.Signals != nil {
		for _, command := range s.settings.Signals(batch) {
			s.receive(command)
		}
	}
	if len(s.Debts) == 0 {
		return
	}
	var table *change.Table
	var debts []*debt
	for i := range batch.Changes {
		next := &batch.Changes[i]
		switch {
		case next.Op == change.Define:
			s.spoil()
		case next.Op == change.Cascade:
			s.observeCascade(batch, next)
		case next.Table != nil:
			if next.Table != table {
				table, debts = next.Table, s.debtsFor(next.Table)
			}
			for _, debt := range debts {
				s.observeChange(debt, batch, next)
			}
		}
	}
}

func (s *session) debtsFor(table *change.Table) []*debt {
	debts, known := s.debtsOf[table]
	if !known {
		debts = slices.DeleteFunc(slices.Clone(s.Debts), func(d *debt) bool { return !d.concerns(table) })
		s.debtsOf[table] = debts
	}
	return debts
}

func (s *session) observeChange(debt *debt, batch *change.Batch, next *change.Change) {
	partial := next.Op == change.Update && !next.Delta && lacksValues(batch, next)
	next.Awaited = next.Awaited || partial
	current := s.pass != nil && s.pass.debt == debt
	if !current && (!partial || !debt.begun()) {
		return
	}
	if next.Op != change.Create && next.Op != change.Update && next.Op != change.Delete || next.Respells {
		s.spoil()
		return
	}
	var buffer [1]int
	columns := matchColumns(next.Table, debt.Order, buffer[:0])
	var oldKnown, newKnown bool
	s.oldKey, oldKnown = appendKey(s.oldKey[:0], batch, columns, next.Before, next.After)
	s.newKey, newKnown = appendKey(s.newKey[:0], batch, columns, next.After, next.Before)
	if !oldKnown || !newKnown {
		if partial {
			s.restart(debt)
		} else {
			s.spoil()
		}
		return
	}
	if current && !s.pass.retain(batch, next, s.oldKey, s.newKey, partial, s.opened, s.limits) {
		s.spoil()
	}
	moved := !slices.Equal(s.oldKey, s.newKey)
	if partial && (debt.shifting() || moved && (!debt.Scanned || debt.Keys.has(s.oldKey))) {
		s.readAgain(debt, next.Table, s.newKey)
	}
}

func (s *session) readAgain(debt *debt, table *change.Table, key []byte) {
	known := debt.Keys.has(key)
	if len(table.Key) == 0 || !known && debt.Keys.bytes+len(key) > s.limits.keyBytes {
		if len(table.Key) > 0 {
			debt.Order = ""
		}
		s.restart(debt)
		return
	}
	debt.Keys.add(key, s.opened)
	s.stale = s.stale || !known
}

// observeCascade deals with rows that a foreign key changed with no trace in the log.
func (s *session) observeCascade(batch *change.Batch, parent *change.Change) {
	var visited []*change.ForeignKey
	var visit func(key *change.ForeignKey, direct bool)
	visit = func(key *change.ForeignKey, direct bool) {
		if slices.Contains(visited, key) {
			direct = false
		} else {
			visited = append(visited, key)
			for _, next := range key.Next {
				visit(next, false)
			}
		}
		for _, debt := range s.debtsFor(key.Table) {
			if !debt.Asked && len(key.Next) > 0 {
				s.copyWithDescendants(key)
			}
			inKey := slices.ContainsFunc(key.Columns, func(column int) bool {
				return slices.Contains(key.Table.Key, column) || key.Table.Columns[column].Name == debt.Order
			})
			if parent.After != 0 && key.OnUpdate != change.Stay && (inKey || debt.From.Physical) {
				s.restart(debt)
			} else if s.pass != nil && s.pass.debt == debt && (!direct || !s.pass.patches.orphan(batch, parent, key, s.limits)) {
				s.spoil()
			}
		}
	}
	for _, key := range parent.Table.Cascades {
		visit(key, true)
	}
}

// copyWithDescendants makes up for a cascade that the sink has to pass on through a table of which it lacks some rows. A
// source owes no such table, but the foreign key may be younger than the debt.
func (s *session) copyWithDescendants(key *change.ForeignKey) {
	queries := map[string]string{}
	var add func(*change.ForeignKey)
	add = func(key *change.ForeignKey) {
		if _, added := queries[key.Table.String()]; !added {
			queries[key.Table.String()] = ""
			for _, next := range key.Next {
				add(next)
			}
		}
	}
	add(key)
	if !slices.ContainsFunc(s.Copies, func(due *blockingCopy) bool { return due.Mends && maps.Equal(due.Queries, queries) }) {
		s.Copies, s.stale = append(s.Copies, &blockingCopy{Queries: queries, Mends: true}), true
	}
}

func lacksValues(batch *change.Batch, update *change.Change) bool {
	for column := range update.Table.Columns {
		if !batch.Value(update.After, column).Known() {
			return true
		}
	}
	return false
}

// matchColumns returns those by which a change is matched to a row. It is a key wherever there is one, since the log
// is sure to have that.
func matchColumns(table *change.Table, order string, buffer []int) []int {
	if len(table.Key) > 0 {
		return table.RowKey()
	}
	if column := columnNamed(table, order); column >= 0 {
		return append(buffer, column)
	}
	return nil
}

func columnNamed(table *change.Table, name string) int {
	if exact := slices.IndexFunc(table.Columns, func(column change.Column) bool { return column.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(table.Columns, func(column change.Column) bool { return strings.EqualFold(column.Name, name) })
}

// appendKey appends some of a row's values as a list. Those that it lacks come from another row. Either may be zero.
func appendKey(key []byte, batch *change.Batch, columns []int, row, other change.Row) (grown []byte, whole bool) {
	row = cmp.Or(row, other)
	for _, column := range columns {
		value := batch.Value(row, column)
		if !value.Known() && other != 0 {
			value = batch.Value(other, column)
		}
		if !value.Known() {
			return key, false
		}
		key = change.AppendItem(key, value)
	}
	return key, len(columns) > 0
}
