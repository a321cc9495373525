package format

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// Reader turns keys, values or headers back into cells.
type Reader interface {
	// NewDecoder returns a decoder for one part of one topic's records. It waits, as for a schema, for no longer
	// than ctx lasts.
	NewDecoder(ctx context.Context) Decoder
}

// Decoder remembers the layouts that it has met. It belongs to one goroutine.
type Decoder interface {
	// Decode appends the cells of data, which is not nil, and returns their layout. It returns the same address for
	// the same layout for as long as it remembers that, and no layout if data spells null. The cells may borrow data.
	//
	// An error for which the data is to blame is a fault.BadRecord. After any error the cells are unfit for use.
	Decode(data []byte, cells *Cells) (*Layout, error)
}

// GuidedDecoder is a Decoder whose notation drops the schema, but which can follow one that is known otherwise.
type GuidedDecoder interface {
	// DecodeAs appends the cells of data in a layout. If data does not fit, it appends none and returns false.
	DecodeAs(layout *Layout, data []byte, cells *Cells) bool
}

// Cells gathers decoded values.
type Cells struct {
	Values []change.Value
	// Scratch holds the bytes of values that cannot borrow theirs. Decoders only ever append to it.
	Scratch []byte
}

// Reset empties the cells, which ends the life of their values.
func (c *Cells) Reset() { c.Values, c.Scratch = c.Values[:0], c.Scratch[:0] }

// Extend adds cells that are null, and returns them.
func (c *Cells) Extend(count int) []change.Value {
	start := len(c.Values)
	c.Values = slices.Grow(c.Values, count)[:start+count]
	clear(c.Values[start:])
	return c.Values[start:]
}

// Keep takes back Scratch after something has been appended to it, and returns what was appended.
func (c *Cells) Keep(scratch []byte) change.Value {
	added := scratch[len(c.Scratch):]
	c.Scratch = scratch
	return change.Bytes(added)
}
