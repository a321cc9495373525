package meter

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
)

const (
	// mostTables bounds a meter whose source keeps making tables.
	mostTables = 10_000
	// OtherTables stands for those that are beyond a bound.
	OtherTables = "(others)"
)

// Counts holds a number for each operation on a table's rows, at the index of its change.Op.
type Counts [change.Truncate + 1]int64

// Add adds others to the counts.
func (c *Counts) Add(others Counts) {
	for op, count := range others {
		c[op] += count
	}
}

// Table is what has been committed of a table, or of a topic that is read.
type Table struct {
	// Name is valid UTF-8.
	Name   string
	Counts Counts
}

func isCounted(c *change.Change) bool { return c.Op <= change.Truncate && c.Table != nil }

// tables keeps them in the order in which they first appeared.
type tables struct {
	list    []Table
	indexes map[string]int
}

func (t *tables) indexOf(name string) int {
	if _, found := t.indexes[name]; !found && len(t.list) >= mostTables {
		name = OtherTables
	}
	index, found := t.indexes[name]
	if !found {
		index = len(t.list)
		t.indexes[name], t.list = index, append(t.list, Table{Name: name})
	}
	return index
}

// ValidName escapes a name that is not UTF-8, which neither JSON nor a label can carry.
func ValidName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strings.Trim(strconv.Quote(name), `"`)
}

// tally counts the changes of an open transaction. It belongs to the sink's goroutine.
type tally struct {
	meter *Meter
	// versions spares a change the spelling of its table's name.
	versions map[*change.Table]*pending
	// byIndex follows the meter's list, and touched holds those that have counts.
	byIndex map[int]*pending
	touched []*pending
}

type pending struct {
	index   int
	touched bool
	counts  Counts
	// hasDeletes is set once a delete has come that is no tombstone.
	hasDeletes bool
}

// repeatsDelete picks out the tombstones of a topic in which they follow an event. In a topic of plain rows, they are the deletes.
func (p *pending) repeatsDelete(table *change.Table) bool {
	p.hasDeletes = p.hasDeletes || !table.Tombstones
	return p.hasDeletes && table.Tombstones
}

func newTally(meter *Meter) *tally {
	return &tally{meter: meter, versions: map[*change.Table]*pending{}, byIndex: map[int]*pending{}}
}

// add returns how many of a batch's changes count.
func (t *tally) add(batch *change.Batch) (events int64) {
	var table *change.Table
	var current *pending
	for i := range batch.Changes {
		c := &batch.Changes[i]
		if !isCounted(c) {
			continue
		}
		if c.Table != table {
			table, current = c.Table, t.touch(c.Table)
		}
		if c.Op == change.Delete && current.repeatsDelete(table) {
			continue
		}
		current.counts[c.Op]++
		events++
	}
	return events
}

func (t *tally) touch(table *change.Table) *pending {
	found := t.versions[table]
	if found == nil {
		found = t.meet(table)
	}
	if !found.touched {
		found.touched, t.touched = true, append(t.touched, found)
	}
	return found
}

func (t *tally) meet(table *change.Table) *pending {
	t.meter.mutex.Lock()
	index := t.meter.tables.indexOf(ValidName(table.String()))
	t.meter.mutex.Unlock()
	if t.byIndex[index] == nil {
		t.byIndex[index] = &pending{index: index}
	}
	if len(t.versions) >= 2*mostTables { // It keeps versions alive that the source has long replaced.
		clear(t.versions)
	}
	t.versions[table] = t.byIndex[index]
	return t.byIndex[index]
}

// commit moves the counts to the meter, whose mutex the caller has.
func (t *tally) commit() {
	for _, each := range t.touched {
		t.meter.tables.list[each.index].Counts.Add(each.counts)
		each.counts, each.touched = Counts{}, false
	}
	t.touched = t.touched[:0]
}
