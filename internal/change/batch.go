package change

import (
	"slices"
	"sync"
	"unsafe"
)

// Batch is a run of changes and the memory that they refer to. It has one owner at a time and is reused.
type Batch struct {
	Changes []Change
	// Checkpoint is the position just after the last change. A batch with no changes carries idle progress.
	Checkpoint Checkpoint
	// Urgent asks for a commit as soon as no further batch waits, because the source has nothing more to send.
	Urgent bool
	// Blocking adds that the source waits for that commit, so a sink that paces its commits must not put it off.
	Blocking bool
	// Unfinished is set if the batch ends inside a source transaction or a snapshot.
	Unfinished bool
	// Joined is set if no sink may commit before the next batch, since the checkpoint does not account for this one's rows.
	Joined bool
	// Ahead is set if the checkpoint does not account for its rows either, but the one that will may be far off. A commit is
	// then put off for a while, since a crash after it would repeat them.
	Ahead bool
	// Ballast is the room, in full batches, that it takes in a Queue beyond its own. Rows that could keep the queue full carry
	// some, so that other changes do not wait behind many of them.
	Ballast int
	// Owed lists tables whose rows the source leaves to a backfill. From this checkpoint on, it no longer remembers them.
	Owed []Debt

	cells []cell
	bytes []byte
}

var spareBatches = sync.Pool{New: func() any { return &Batch{} }}

// NewBatch returns an empty batch, with the memory of a recycled one if there is any.
func NewBatch() *Batch { return spareBatches.Get().(*Batch) }

// Recycle gives up the batch.
func (b *Batch) Recycle() {
	if cap(b.bytes) > 4*FullSize {
		return // A huge row inflated it.
	}
	clear(b.Changes)
	*b = Batch{Changes: b.Changes[:0], cells: b.cells[:0], bytes: b.bytes[:0]}
	spareBatches.Put(b)
}

// Clone returns a copy that outlives the batch.
func (b *Batch) Clone() *Batch {
	clone := *b
	clone.Changes, clone.cells, clone.bytes = slices.Clone(b.Changes), slices.Clone(b.cells), slices.Clone(b.bytes)
	return &clone
}

// Row locates consecutive cells of a batch. The zero Row stands for no row.
type Row uint32

// cell is a Value with no pointer in it, so that the garbage collector never scans a batch's contents.
type cell struct {
	number int64
	offset uint32
	length uint32 // The top bits hold the State. No source has a single value of 1 GiB.
}

const (
	stateShift = 30
	lengthMask = 1<<stateShift - 1
)

// StartRow begins a row, whose cells are the values that are appended next.
func (b *Batch) StartRow() Row { return Row(len(b.cells) + 1) }

// Append copies a value into the current row.
func (b *Batch) Append(value Value) {
	b.cells = append(b.cells, cell{
		number: value.Number,
		offset: uint32(len(b.bytes)),
		length: uint32(len(value.Bytes())) | uint32(value.State)<<stateShift,
	})
	b.bytes = append(b.bytes, value.Bytes()...)
}

// Value returns one cell of a row. It is valid until the batch is recycled.
func (b *Batch) Value(row Row, column int) Value {
	cell := &b.cells[int(row)-1+column]
	end := int(cell.offset) + int(cell.length&lengthMask)
	value := NewValue(cell.number, b.bytes[cell.offset:end])
	value.State = State(cell.length >> stateShift)
	return value
}

// Alias makes one cell hold the same value as the cell of that column in another row.
func (b *Batch) Alias(row, other Row, column int) {
	b.cells[int(row)-1+column] = b.cells[int(other)-1+column]
}

// Size returns the bytes of memory that the batch's contents take.
func (b *Batch) Size() int {
	return len(b.bytes) + len(b.cells)*int(unsafe.Sizeof(cell{})) + len(b.Changes)*int(unsafe.Sizeof(Change{}))
}

// FullSize is the Size at which a source hands a batch on. One row may take a batch past it.
const FullSize = 256 << 10

// Full reports whether the batch should be handed on.
func (b *Batch) Full() bool { return b.Size() >= FullSize }

// AmidSnapshot reports whether the batch ends in a row of a snapshot that has more.
func (b *Batch) AmidSnapshot() bool {
	if len(b.Changes) == 0 {
		return false
	}
	marker := b.Changes[len(b.Changes)-1].Marker
	return marker != Streamed && marker < Last
}
