package mysql

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// decoder turns whole transactions into batches, and keeps the session's position in step with them.
type decoder struct {
	*session
	layouts map[*binlog.TableMap]*layout
	// sources says, for the first GTID of a source, whether its rows are wanted.
	sources map[binlog.GTID]bool

	batch *change.Batch
	// discard takes rows that are read only to get past them.
	discard *change.Batch
	// moved is set if the position is worth storing, and unannounced if there are changes that no urgent batch has followed.
	moved, unannounced bool
	// cutShort is set if the last batch ended inside a transaction.
	cutShort bool
	// broken is set if the batch and the position do not agree, after a failure inside a transaction.
	broken bool
	// copiesDue is copyDue as of a revision of the structure.
	copiesDue bool
	revision  uint64

	playing
}

// playing is what concerns the transaction that is being decoded.
type playing struct {
	// current is the one that commits, which for XA is not the one that has the rows.
	current *transaction
	// id names it in transaction metadata and in the position.
	id []byte
	// rowsWanted is unset if it came from a source that is left out.
	rowsWanted bool
	// resumed is set if an earlier run delivered a part of it: the rows that delivered counts, or else those up to skipped.
	resumed   bool
	delivered rowCounts
	skipped   mark
	counts    []tableCount
	// irrevocable is set once a part of it has been sent, or it has changed the structure.
	irrevocable bool

	origin    origin
	originRow change.Row // Where the batch has origin, if it does.
	query     []byte
	tally     source.Tally
}

// tableCount is how many of a table's rows have gone by.
type tableCount struct {
	table string
	rows  [3]int64
}

func newDecoder(s *session) *decoder {
	opening := snapshot.Notices(s.undescribed, nil)
	s.undescribed = nil
	return &decoder{
		session: s, layouts: map[*binlog.TableMap]*layout{}, sources: map[binlog.GTID]bool{},
		batch: opening, discard: change.NewBatch(), unannounced: true, copiesDue: s.copyDue(), revision: s.tables.revision,
	}
}

// newReading returns an assembler of the entries that the decoder needs.
func (d *decoder) newReading(take func(*entry) error) *assembler {
	reading := d.newAssembler(take)
	reading.wanted = d.wants
	return reading
}

func (d *decoder) awaitsCopies() bool {
	if d.revision != d.tables.revision {
		d.copiesDue, d.revision = d.copyDue(), d.tables.revision
	}
	return d.copiesDue
}

// due reports, between transactions, whether the batch is large enough to go. Batches end with a transaction wherever
// they can, since a replica commits only there.
func (d *decoder) due() bool { return d.cutShort || d.batch.Size() >= change.FullSize/2 }

func (d *decoder) flush(ctx context.Context, urgent bool) error {
	batch := d.batch
	batch.Checkpoint, batch.Urgent = d.checkpoint(), urgent
	// While a copy is due, the tables that it covers are out of step with the others.
	d.cutShort = d.current != nil
	batch.Unfinished = d.cutShort || d.awaitsCopies()
	d.batch, d.originRow, d.moved, d.unannounced = change.NewBatch(), 0, false, d.unannounced && !urgent
	err := d.out.Send(ctx, batch)
	d.broken = d.broken || err != nil
	return err
}

// flushWithin sends the batch after a row of the current transaction.
func (d *decoder) flushWithin(ctx context.Context, at mark) error {
	counts := rowCounts{}
	maps.Copy(counts, d.delivered)
	for _, count := range d.counts {
		for action, rows := range counts[count.table] {
			count.rows[action] = max(count.rows[action], rows)
		}
		counts[count.table] = count.rows
	}
	if d.at.begun == nil {
		d.at.begun = map[string]rowCounts{}
	}
	d.at.begun[string(d.id)], d.at.within, d.irrevocable = counts, at, true
	return d.flush(ctx, false)
}

// finish deals with a transaction whose end has been read.
func (d *decoder) finish(ctx context.Context, reading *assembler) (err error) {
	ended := &reading.transaction
	work := ended
	switch ended.outcome {
	case prepared:
		d.prepared.add(reading)
		d.lookout.noteXA(ended.xid, false)
		work = nil
	case abortsPrepared:
		d.prepared.remove(ended.xid)
	case commitsPrepared:
		d.lookout.noteXA(ended.xid, true)
		if work, err = d.firstPart(ctx, ended); err != nil {
			return err
		}
	}
	if work != nil {
		if err := d.playOrUndo(ctx, ended, work); err != nil {
			return err
		}
	}

	if ended.group.GTID.IsZero() {
		d.at.gtids = nil
	} else if d.at.gtids != nil {
		d.at.gtids.Add(ended.group.GTID)
	}
	d.at.within, d.at.serverID, d.at.time = mark{}, ended.serverID, ended.time
	d.at.prepared = len(d.prepared.parts) > 0
	// A sink on this server stores each position with a transaction, which must not call for storing the next.
	d.moved = d.moved || ended.wroteOthers || !ended.wroteOurs
	return nil
}

// playOrUndo leaves none of a transaction in the batch if it fails.
func (d *decoder) playOrUndo(ctx context.Context, current, work *transaction) error {
	// A statement may change the structure, after which the earlier changes could no longer be sent by themselves.
	// That is given up in a run of DDL on a large structure, which would have to be encoded for each.
	hasStatement := slices.ContainsFunc(work.entries, func(e entry) bool { return e.statement != nil })
	if len(d.batch.Changes) > 0 && (hasStatement || work.tooLarge) && !d.tables.slowToEncode() {
		if err := d.flush(ctx, false); err != nil {
			return err
		}
	}
	length := len(d.batch.Changes)
	d.start(current, work)
	err := d.play(ctx, work)
	d.current = nil
	switch {
	case err == nil:
		delete(d.at.begun, string(d.id))
	case d.irrevocable:
		d.broken = true
	default:
		d.batch.Changes = d.batch.Changes[:length]
	}
	return err
}

func (d *decoder) start(current, work *transaction) {
	d.current, d.counts, d.irrevocable, d.rowsWanted = current, d.counts[:0], false, true
	d.origin, d.originRow = origin{serverID: current.serverID, file: work.start.File}, 0
	if gtid := current.group.GTID; gtid.IsZero() {
		d.id = strconv.AppendUint(append(append(append(d.id[:0], "file="...), current.start.File...), ",pos="...), current.begin, 10)
	} else {
		d.id = gtid.Append(d.id[:0])
		d.origin.gtid, d.rowsWanted = change.Bytes(d.id), d.wantsRowsOf(gtid)
	}
	if work.thread != 0 {
		d.origin.thread = change.Int(int64(work.thread))
	}
	if d.settings.Transactions {
		d.origin.transaction = change.Bytes(d.id)
		d.tally.Reset()
	}

	d.skipped = mark{}
	if d.delivered, d.resumed = d.at.begun[string(d.id)]; len(d.at.begun) == 0 {
		d.skipped, d.resumed = d.at.within, d.at.within != mark{}
	}
}

func (d *decoder) wantsRowsOf(gtid binlog.GTID) bool {
	if !d.settings.FilterWrites {
		return true
	}
	gtid.Number = 1
	wanted, known := d.sources[gtid]
	if !known {
		var alone binlog.GTIDSet
		alone.Add(gtid)
		wanted = !alone.Filter(d.needsSource).IsEmpty()
		d.sources[gtid] = wanted
	}
	return wanted
}

// play adds what committed of a transaction to the batch.
func (d *decoder) play(ctx context.Context, work *transaction) error {
	bounded := d.settings.Transactions && !d.settings.Skips(change.Begin) && work.explicit && work.outcome != rolledBack
	bounds := entry{offset: work.begin, time: d.current.time}
	if bounded && !d.resumed {
		d.deliver(change.Change{Op: change.Begin}, &bounds)
	}
	if work.tooLarge {
		if err := d.readAgain(ctx, work); err != nil {
			return err
		}
	}
	for i := range work.entries {
		if err := d.playEntry(ctx, work, &work.entries[i]); err != nil {
			return err
		}
	}
	// Debezium's offset may be that of the record which ends the transaction.
	if bounded && d.skipped.events < work.events {
		d.deliver(d.tally.Commit(d.batch), &bounds)
	}
	return nil
}

func (d *decoder) readAgain(ctx context.Context, work *transaction) error {
	reading := d.newReading(func(next *entry) error { return d.playEntry(ctx, work, next) })
	until, whole := binlog.Position{File: work.start.File, Offset: math.MaxUint64}, false
	err := d.readStretch(ctx, binlog.Request{From: work.start}, until, reading, func() bool {
		whole = reading.group.GTID == work.group.GTID
		return false
	})
	if err == nil && !whole {
		return fault.Transient.Errorf("the transaction at %v was not there when it was read again", work.start)
	}
	return err
}

func (d *decoder) playEntry(ctx context.Context, work *transaction, next *entry) (err error) {
	switch {
	case next.statement != nil: // What it did to a table with no transactions stays, even if it was rolled back.
		err = d.statement(ctx, next)
	case next.rows.Table == nil:
		d.query = append(d.query[:0], next.text...)
		d.origin.query, d.originRow = change.Bytes(d.query), 0
	case d.rowsWanted && !work.isUndone(next.number):
		if err = d.rows(ctx, next); err == nil {
			err = d.cascade(ctx, next)
		}
	}
	if err != nil {
		return fmt.Errorf("at %v: %w", binlog.Position{File: work.start.File, Offset: next.offset}, err)
	}
	return nil
}

// deliver adds a change that an entry made to the batch.
func (d *decoder) deliver(next change.Change, from *entry) {
	if d.originRow == 0 {
		d.originRow = d.origin.appendTo(d.batch)
	}
	next.Origin, next.Position, next.Time = d.originRow, int64(from.offset), int64(from.time)*change.Second
	if group := &d.current.group; !group.FirstCommitted.IsZero() && !group.GTID.IsZero() {
		next.Time = group.FirstCommitted.UnixMicro()
	}
	d.batch.Changes, d.unannounced = append(d.batch.Changes, next), true
}
