package clickhouse

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
)

const (
	// fillSize bounds both the stored values that are held at once and the rows that are made of them.
	fillSize = 4 << 20
	// smallBlocks lets a read of huge values be given up in time.
	smallBlocks = " SETTINGS max_block_size = 64"

	logWholeRows = "set the source table's REPLICA IDENTITY to FULL, and copy the table again"
)

var errTooMuch = errors.New("the values take too much memory")

// gap is a row that depends on an earlier one: it lacks some columns, or is a marker that starts a change of key.
type gap struct {
	row     int
	columns []int
	key     string
	move    *move
	// awaited is set if the whole row is still to come.
	awaited bool
}

// image locates a key's latest row. Its block is nil if there is none.
type image struct {
	*block
	row int
}

func (i image) cell(column int) []byte { return i.buffers[column].Cell(i.row) }

func (i image) live() bool { return i.block != nil && i.stamps[i.row].op != change.Delete }

// filler completes a block's rows. What they lack may be far larger than they are, so it works in rounds: read what
// the next gaps need, copy rows until enough are complete, and insert those.
type filler struct {
	*inserter
	pending, stored, complete *block
	latest                    map[string]*image
	journal                   journal
	// room is the memory that the round may still read.
	room int
	key  []byte
}

func (n *inserter) insertFilled(ctx context.Context, b *block) error {
	f := filler{inserter: n, pending: b, stored: newBlock(b.layout), complete: newBlock(b.layout)}
	for row, gaps, reach := 0, b.gaps, len(b.gaps); row < b.rows(); {
		reach = min(reach, len(gaps))
		if err := f.read(ctx, gaps[:reach]); errors.Is(err, errTooMuch) {
			reach = max(reach/4, 1)
			continue
		} else if err != nil {
			return err
		}
		end := b.rows()
		if reach < len(gaps) {
			end = gaps[reach].row
		}
		for size := 0; row < end && size < fillSize; row++ {
			if len(gaps) == 0 || gaps[0].row != row {
				f.addChange(row, nil)
				continue
			}
			if err := f.fill(ctx, gaps[0]); err != nil {
				return err
			}
			gaps, size = gaps[1:], f.complete.size()
		}
		if err := f.writeJournal(ctx); err != nil {
			return err
		}
		if err := n.insert(ctx, f.complete); err != nil {
			return err
		}
		if f.room > fillSize/2 {
			reach *= 2
		}
	}
	return nil
}

// add copies a row to the complete ones, with some cells replaced.
func (f *filler) add(from image, as stamp, replaced map[int][]byte) {
	for i, buffer := range f.complete.buffers {
		cell, found := replaced[i]
		if !found {
			cell = from.cell(i)
		}
		buffer.AppendCell(cell)
	}
	added := image{f.complete, f.complete.rows()}
	f.complete.stamps, f.key = append(f.complete.stamps, as), f.complete.appendKey(f.key[:0], added.row)
	if latest := f.latest[string(f.key)]; latest != nil {
		*latest = added
	}
}

func (f *filler) fill(ctx context.Context, g gap) error {
	as := f.pending.stamps[g.row]
	var cells map[int][]byte
	var guessed bool
	switch former := f.latest[g.key]; {
	case as.op == change.Delete:
		if err := f.depart(g.move, as); err != nil {
			return err
		}
	case g.move != nil:
		cells, guessed = f.arrive(g)
	case former.live():
		cells = former.cells(g.columns)
	case former.block != nil && f.mayFollow(former.stamps[former.row], as):
		return nil
	}
	for _, index := range g.columns {
		switch {
		case cells[index] != nil:
		case g.awaited:
			return nil
		default:
			return f.unrecoverable(ctx, g, index)
		}
	}
	f.addChange(g.row, cells)
	if guessed {
		f.guesses.Note(f.nameRow(g.move.to), f.pending.namesOf(g.columns))
	}
	return nil
}

// addChange copies a pending row to the complete ones, with the cells that it lacked.
func (f *filler) addChange(row int, lacked map[int][]byte) {
	f.add(image{f.pending, row}, f.pending.stamps[row], lacked)
	if len(f.guesses) > 0 {
		kept := f.pending.namesOf(slices.Collect(maps.Keys(lacked)))
		f.guesses.Overwrite(f.nameRow(string(f.key)), func(column string) bool { return slices.Contains(kept, column) })
	}
}

func (f *filler) nameRow(key string) sink.RowName {
	return sink.RowName{Table: f.pending.table, Key: key}
}

func (l *layout) namesOf(columns []int) (names []string) {
	for _, index := range columns {
		names = append(names, l.columns[index].Name)
	}
	return names
}

func (i image) cells(columns []int) map[int][]byte {
	cells := make(map[int][]byte, len(columns))
	for _, index := range columns {
		cells[index] = i.cell(index)
	}
	return cells
}

// mayFollow reports whether a stored marker can be that of a delete which is still to be read again, either because an
// earlier session wrote it or because a topic repeats its source's changes.
func (f *filler) mayFollow(marker, update stamp) bool {
	return marker.version>>counterBits < update.version>>counterBits || marker.time >= update.time
}

func (f *filler) unrecoverable(ctx context.Context, g gap, index int) error {
	var shown proto.ColStr
	var text string
	query := "SELECT toString(tuple(" + f.pending.keyNames() + ")) AS shown FROM " + keysTable
	keep := func() error {
		if shown.Rows() > 0 {
			text = shown.Row(0)
		}
		return nil
	}
	if err := f.conn.Select(ctx, query, proto.Results{{Name: "shown", Data: &shown}}, keep, f.pending.keys([]string{g.key})); err != nil {
		return err
	}
	cause := "the table has no earlier row to take it from"
	if g.move != nil && g.move.halved {
		cause = "the row's key has changed, and the row with the old key has not come through its own partition yet or is gone"
	}
	return fault.Operator.Errorf("the change to key %s leaves out the value of column %s, and %s; %s",
		text, f.pending.columns[index].Name, cause, logWholeRows)
}
