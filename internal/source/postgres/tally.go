package postgres

import "github.com/rowtide/rowtide/internal/change"

// tally counts the events of one transaction.
type tally struct {
	total int64
	// tables holds the tables in the order in which they first appeared.
	tables []tableName
	counts map[tableName]int64
}

// tableName is zero for logical decoding messages.
type tableName struct{ schema, name string }

func (t *tally) reset() {
	if t.counts == nil {
		t.counts = map[tableName]int64{}
	}
	clear(t.counts)
	t.total, t.tables = 0, t.tables[:0]
}

// add counts an event, and returns its number in the transaction and among those of its table.
func (t *tally) add(table *change.Table) (order, tableOrder int64) {
	var name tableName
	if table != nil {
		name = tableName{table.Schema, table.Name}
	}
	t.total++
	if t.counts[name]++; t.counts[name] == 1 {
		t.tables = append(t.tables, name)
	}
	return t.total, t.counts[name]
}

// list returns the counts in the form that a change.Commit carries.
func (t *tally) list() change.Value {
	items := make([]change.Value, len(t.tables))
	for i, table := range t.tables {
		if items[i] = change.String(table.schema + "." + table.name); table == (tableName{}) {
			items[i] = change.String("message")
		}
		items[i].Number = t.counts[table]
	}
	return change.List(items...)
}
