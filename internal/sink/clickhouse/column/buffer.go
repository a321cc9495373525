package column

import (
	"github.com/rowtide/rowtide/internal/change"
)

// Buffer holds the cells of one column. It is sent and received as a column of its type's Plain form.
type Buffer struct {
	of   Type
	data []byte
	// starts says where each row's cell is. Data only grows until Reset, so a truncated row leaves a hole in it.
	starts []int
}

// NewBuffer returns an empty buffer.
func NewBuffer(of Type) *Buffer { return &Buffer{of: of.Plain()} }

// Append adds a value by way of a converter to the buffer's type, and reports whether the policy altered it. After an
// error, nothing was added.
func (b *Buffer) Append(converter *Converter, value change.Value) (altered bool, err error) {
	grown, altered, err := converter.Append(b.data, value)
	if err == nil {
		b.add(grown)
	}
	return altered, err
}

// AppendCell adds a cell of the buffer's type.
func (b *Buffer) AppendCell(cell []byte) { b.add(append(b.data, cell...)) }

// AppendEmpty adds NULL if the type has it, or else a zero or an empty value.
func (b *Buffer) AppendEmpty() { b.add(b.of.appendEmpty(b.data)) }

func (b *Buffer) add(grown []byte) { b.starts, b.data = append(b.starts, len(b.data)), grown }

// Cell returns a row's value as bytes that are equal for equal values, and that mark their own end, so several can be
// joined into one key. They are valid until Reset.
func (b *Buffer) Cell(row int) []byte {
	cell, _ := b.of.cut(b.data[b.starts[row]:])
	return cell
}

// Truncate keeps at most the first rows.
func (b *Buffer) Truncate(rows int) { b.starts = b.starts[:min(rows, len(b.starts))] }

// Reset empties the buffer, and keeps its memory.
func (b *Buffer) Reset() { b.data, b.starts = b.data[:0], b.starts[:0] }

// Rows counts the cells.
func (b *Buffer) Rows() int { return len(b.starts) }

// Size returns the bytes of memory in use.
func (b *Buffer) Size() int { return len(b.data) + 8*len(b.starts) }
