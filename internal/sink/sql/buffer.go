package sql

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
)

// flushSize is the size at which a buffer goes to the server. A writer has two buffers.
const flushSize = 4 << 20

// verb says what an operation or a statement does.
type verb uint8

const (
	insert verb = iota
	upsert
	update // If the row is missing, what follows depends on the mode and on the values.
	remove
)

// cell is a converted value in a buffer's text.
type cell struct {
	start, end uint32
	state      change.State
}

// known is false if the column keeps what it has.
func (c cell) known() bool { return c.state == change.Present || c.state == change.Null }

// operation is what one record does to one row.
type operation struct {
	layout *layout
	verb   verb
	// created marks an upsert whose row the source has just created or copied, so that the target should lack it.
	created bool
	// awaited marks an update whose whole row is still to come.
	awaited bool
	// key is the same for operations on the same row. It is unset for an insert, and without a key.
	key cell
	// values has a cell for each of the layout's columns. If they cannot find the row, old has one for each of its key.
	values, old []cell
	record      change.Record
	// half is set if the other half of a change of key is to be met through the journal.
	half *half
}

// sought returns what the row holds, before the operation, in one of the columns that find it.
func (o *operation) sought(part int) cell {
	if o.old != nil {
		return o.old[part]
	}
	return o.values[o.layout.key[part]]
}

// unchanged returns the first column whose value only the stored row has, or -1.
func (o *operation) unchanged() int {
	return slices.IndexFunc(o.values, func(c cell) bool { return c.state == change.Unchanged })
}

func (o *operation) whole() bool {
	return !slices.ContainsFunc(o.values, func(c cell) bool { return !c.known() })
}

// dispensable reports whether the operation is passed over if its row is missing.
func (o *operation) dispensable() bool { return o.awaited && !o.whole() }

// written lists the columns whose values are known.
func (o *operation) written() []int {
	return slices.DeleteFunc(o.layout.all(), func(i int) bool { return !o.values[i].known() })
}

// text holds the bytes of cells.
type text []byte

func (t text) of(c cell) []byte { return t[c.start:c.end] }

// view is valid until the buffer is reset.
func (t text) view(c cell) string { return unsafe.String(unsafe.SliceData(t.of(c)), c.end-c.start) }

// describe says where an operation came from, for an error message.
func (t text) describe(o *operation) string {
	if o.record.Topic != "" {
		return fmt.Sprintf("%s, for table %s", o.record, o.layout.target.Name)
	}
	parts := make([]string, len(o.layout.key))
	for part, i := range o.layout.key {
		column, sought := &o.layout.columns[i], o.sought(part)
		value := change.Bytes(t.of(sought))
		value.State = sought.state
		shown := change.Type{Kind: change.Text}.Format(value)
		if column.Form() != convert.Text {
			shown = strings.Trim(shown, `"`)
		}
		parts[part] = strings.Trim(column.Name, "\"`") + "=" + shown
	}
	return fmt.Sprintf("table %s, key (%s)", o.layout.target.Name, strings.Join(parts, ", "))
}

// buffer holds operations in the order of their records.
type buffer struct {
	operations []operation
	cells      []cell
	text       text
}

// newCells returns room for a row.
func (b *buffer) newCells(count int) []cell {
	start := len(b.cells)
	b.cells = slices.Grow(b.cells, count)[:start+count]
	return b.cells[start:]
}

// keep takes back the text after something was appended to it, and returns that as a cell.
func (b *buffer) keep(grown []byte) cell {
	added := cell{uint32(len(b.text)), uint32(len(grown)), change.Present}
	b.text = grown
	return added
}

// keyOf joins the cells that find an operation's row.
func (b *buffer) keyOf(o *operation) cell {
	if len(o.layout.key) == 1 {
		return o.sought(0)
	}
	list := []byte(b.text)
	for part := range o.layout.key {
		list = change.AppendItem(list, change.Bytes(b.text.of(o.sought(part))))
	}
	return b.keep(list)
}

func (b *buffer) add(o operation) {
	if o.verb != insert && !o.layout.keyless {
		o.key = b.keyOf(&o)
	}
	b.operations = append(b.operations, o)
}

// rejoin adds the create that ends a change of key. If the old row's delete came just before, in the same partition,
// the create goes ahead of it as an update, so that the row keeps the values that neither record has. In another
// partition, the old row may be any number of changes behind or ahead.
func (b *buffer) rejoin(create operation) {
	move := create
	move.verb, move.key = update, b.keyOf(&create)
	create.old = nil
	newKey, place := b.keyOf(&create), len(b.operations)
	for place > 0 && b.removesRowOf(&b.operations[place-1], &move) {
		place--
	}
	switch {
	case place == len(b.operations):
		b.add(create)
	case b.text.view(newKey) == b.text.view(move.key):
		b.operations = append(b.operations[:place], move) // The part of the key that the target uses is the same.
	default:
		b.operations = slices.Insert(b.operations, place, move) // The delete still counts if the update is rejected.
	}
}

func (b *buffer) removesRowOf(o, other *operation) bool {
	return o.verb == remove && o.record.Topic == other.record.Topic && o.record.Partition == other.record.Partition &&
		o.layout.table == other.layout.table && b.text.view(o.key) == b.text.view(other.key)
}

func (b *buffer) size() int {
	return len(b.text) + len(b.cells)*int(unsafe.Sizeof(cell{})) + len(b.operations)*int(unsafe.Sizeof(operation{}))
}

func (b *buffer) reset() {
	if cap(b.text) > 2*flushSize {
		b.text = nil // A huge row inflated it.
	}
	clear(b.operations)
	b.operations, b.cells, b.text = b.operations[:0], b.cells[:0], b.text[:0]
}
