package clickhouse

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

const (
	journalTable = "_rowtide_key_changes"
	// journalFormat is the version of an entry's cells: a list in which each column's name, type and cell follow each other.
	journalFormat = 1
)

// move is a change of key.
//
// In a topic it is a delete and a create, perhaps in different partitions, so either may be read first. The delete
// puts the old row in the journal, where the create finds it. A create that comes first can only guess, from an old row
// that may be out of date. It notes its guess, and the delete corrects the new row if that was wrong.
type move struct {
	id       string
	from, to string
	// halved is set for a create whose delete comes by itself.
	halved bool
}

func newMove(identity []byte, from, to string, halved bool) *move {
	return &move{fmt.Sprintf("%.16x", sha256.Sum256(identity)), from, to, halved}
}

// exit names the entry, which holds no values, that says that some row of a table has left a key for another.
func exit(table, key string) entry {
	return entry{move: fmt.Sprintf("%.16x", sha256.Sum256([]byte("exit "+table+key)))}
}

// entry names the values that a move carries.
type entry struct {
	move    string
	guessed bool
}

// journal is what a round knows of the table of key changes.
type journal struct {
	cells map[entry]map[int][]byte
	added []entry
}

func (j *journal) note(e entry, cells map[int][]byte) {
	j.cells[e], j.added = cells, append(j.added, e)
}

// arrive returns the values that a row takes along to its new key, or nil, and whether they are a guess.
func (f *filler) arrive(g gap) (map[int][]byte, bool) {
	for _, guessed := range []bool{false, true} {
		if cells, found := f.journal.cells[entry{g.move.id, guessed}]; found {
			carried := map[int][]byte{}
			for _, index := range g.columns {
				carried[index] = cells[index]
			}
			return carried, guessed
		}
	}
	former := f.latest[g.move.from]
	if !former.live() {
		return nil, false
	}
	cells := former.cells(g.columns)
	f.journal.note(entry{g.move.id, g.move.halved}, cells)
	return cells, g.move.halved
}

// depart keeps the row that a marker is about to replace, and corrects a wrong guess at it.
func (f *filler) depart(m *move, marker stamp) error {
	actual, known := f.journal.cells[entry{move: m.id}]
	if former := f.latest[m.from]; !known && former.live() {
		actual = former.cells(f.pending.everyColumn())
		f.journal.note(entry{move: m.id}, actual)
		f.journal.note(exit(f.pending.table, m.from), nil)
	}
	_, movedOn := f.journal.cells[exit(f.pending.table, m.to)]
	moved, standing, corrected := f.latest[m.to], f.guesses.Take(f.nameRow(m.to)), map[int][]byte{}
	for index, guess := range f.journal.cells[entry{m.id, true}] {
		switch name, held := f.pending.columns[index].Name, moved.live() && bytes.Equal(guess, moved.cell(index)); {
		case actual[index] == nil || bytes.Equal(guess, actual[index]):
		case held && slices.Contains(standing, name):
			corrected[index] = actual[index]
		case held, movedOn:
			return fault.Operator.Errorf("a row changed its key, and may have changed again before an earlier update of it was read "+
				"from another partition, so column %s may hold an outdated value; %s", name, logWholeRows)
		}
	}
	if len(corrected) > 0 {
		f.add(*moved, stamp{op: change.Update, version: marker.version, time: moved.stamps[moved.row].time}, corrected)
	}
	return nil
}

func (f *filler) readJournal(ctx context.Context, moves []string) error {
	f.journal = journal{cells: map[entry]map[int][]byte{}}
	if len(moves) == 0 {
		return nil
	}
	if !f.hasJournal {
		err := createOwnTable(ctx, f.conn, f.settings, journalTable,
			"pipeline String, move String, guessed Bool, format UInt8, cells String, written DateTime DEFAULT now()",
			"ReplacingMergeTree", "ORDER BY (pipeline, move, guessed) TTL written + INTERVAL 30 DAY")
		if err != nil {
			return err
		}
		f.hasJournal = true
	}
	var ids, lists proto.ColStr
	var guessed proto.ColBool
	var formats proto.ColUInt8
	results := proto.Results{
		{Name: "move", Data: &ids}, {Name: "guessed", Data: &guessed}, {Name: "format", Data: &formats}, {Name: "cells", Data: &lists},
	}
	query := fmt.Sprintf("SELECT move, guessed, format, cells FROM %s WHERE pipeline = %s AND move IN %s",
		f.settings.qualified(journalTable), server.Literal(f.settings.Name), keysTable)
	return f.conn.Select(ctx, query+smallBlocks, results, func() error {
		for row, format := range formats {
			if format != journalFormat {
				return fault.Operator.Errorf("an entry in %s has format %d, which needs a newer Rowtide", journalTable, format)
			}
			f.journal.cells[entry{ids.Row(row), guessed[row]}] = f.pending.decodeCells(bytes.Clone(lists.RowBytes(row)))
		}
		f.room -= len(lists.Buf)
		return f.checkRoom()
	}, server.External{Name: keysTable, Data: proto.Input{{Name: "move", Data: texts(moves...)}}})
}

// writeJournal stores the round's new entries. They are right only if they were read before a later writer began, since
// its replay hides newer rows behind older ones.
func (f *filler) writeJournal(ctx context.Context) error {
	if len(f.journal.added) == 0 {
		return nil
	}
	if err := f.ledger.confirm(ctx); err != nil {
		return err
	}
	var pipelines, ids, lists proto.ColStr
	var guessed proto.ColBool
	var formats proto.ColUInt8
	for _, e := range f.journal.added {
		pipelines.Append(f.settings.Name)
		ids.Append(e.move)
		guessed.Append(e.guessed)
		formats.Append(journalFormat)
		lists.AppendBytes(f.pending.encodeCells(f.journal.cells[e]))
	}
	return f.conn.Insert(ctx, f.settings.qualified(journalTable), proto.Input{
		{Name: "pipeline", Data: &pipelines},
		{Name: "move", Data: &ids},
		{Name: "guessed", Data: &guessed},
		{Name: "format", Data: &formats},
		{Name: "cells", Data: &lists},
	})
}

func (l *layout) encodeCells(cells map[int][]byte) (list []byte) {
	for index, cell := range cells {
		list = change.AppendItem(list, change.String(l.columns[index].Name))
		list = change.AppendItem(list, change.String(l.columns[index].Type.Plain().String()))
		list = change.AppendItem(list, change.Bytes(cell))
	}
	return list
}

// decodeCells leaves out the cells of columns that no longer have the same name and type.
func (l *layout) decodeCells(list []byte) map[int][]byte {
	cells := map[int][]byte{}
	for len(list) > 0 {
		var name, of, cell change.Value
		name, list = change.CutItem(list)
		of, list = change.CutItem(list)
		cell, list = change.CutItem(list)
		for index, each := range l.columns {
			if each.Name == string(name.Bytes()) && each.Type.Plain().String() == string(of.Bytes()) {
				cells[index] = cell.Bytes()
			}
		}
	}
	return cells
}
