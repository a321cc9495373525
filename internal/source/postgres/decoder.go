package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres/pgoutput"
)

// decoder turns pgoutput's messages into batches, and keeps the session's position in step with them.
type decoder struct {
	*session
	// until is the LSN after which no commit is wanted, or zero.
	until   LSN
	message pgoutput.Message
	// relations has every table that the server has described.
	relations map[uint32]*described
	// typeNames has the schemas and names of the types that are not built in. For a domain it is that of its base.
	typeNames map[uint32][2]string
	// cleared has the tables that needed no copy when the stream last surveyed them.
	cleared versions

	batch *change.Batch
	// moved is set if the position has changed since the last batch, and unannounced if there are changes that no
	// urgent batch has followed.
	moved, unannounced bool
	// announced is the commit of the last batch's position.
	announced LSN
	// cutShort is set if the last batch ended inside a transaction.
	cutShort bool
	// lastCommit is the end of the last transaction, which idle progress does not move.
	lastCommit LSN

	// place is how far the current transaction has been read. After a restart it trails the session's position
	// until the changes that were already delivered have gone by.
	place     partial
	time      int64
	origin    origin
	originRow change.Row // Where the batch has origin, if it does.
	tally     source.Tally
}

func newDecoder(s *session, until LSN) *decoder {
	s.at.history.begin(s.at)
	return &decoder{
		session: s, until: until, relations: map[uint32]*described{}, typeNames: map[uint32][2]string{},
		batch: change.NewBatch(), unannounced: true, lastCommit: s.at.commit,
	}
}

func (d *decoder) inTransaction() bool { return d.place.xid != 0 }

// due reports whether the batch is large enough to go. Batches end with a transaction wherever they can, since a
// replica commits only there.
func (d *decoder) due() bool {
	return d.batch.Full() || !d.inTransaction() && (d.cutShort || d.batch.Size() >= change.FullSize/2)
}

func (d *decoder) flush(ctx context.Context, urgent bool) error {
	batch := d.batch
	batch.Checkpoint, batch.Urgent = d.at.checkpoint(), urgent
	// While a copy is due, the tables that it covers are out of step with the others.
	d.cutShort, d.announced = d.at.partial.xid != 0, d.at.commit
	batch.Unfinished = d.cutShort || d.copyDue() || len(d.late) > 0
	d.batch, d.originRow, d.moved, d.unannounced = change.NewBatch(), 0, false, d.unannounced && !urgent
	return d.out.Send(ctx, batch)
}

// advance notes that the server has sent every transaction that ends at or before an LSN.
func (d *decoder) advance(lsn LSN) error {
	if d.inTransaction() {
		return nil
	}
	if d.until != 0 && lsn >= d.until {
		return errReachedEnd
	}
	if lsn > d.at.commit {
		d.at.commit, d.moved = lsn, true
	}
	return nil
}

// decode handles one message, given its LSN and the server's clock.
func (d *decoder) decode(ctx context.Context, lsn LSN, now int64, data []byte) error {
	message := &d.message
	if err := message.Parse(data); err != nil {
		return fmt.Errorf("at %s: %w", lsn, err)
	}
	switch message.Kind {
	case pgoutput.Begin:
		return d.begin(ctx, lsn)
	case pgoutput.Commit:
		d.commit()
	case pgoutput.Origin:
		d.origin.node, d.origin.nodeLSN = change.Bytes(slices.Clone(message.Name)), change.Int(int64(message.LSN))
		d.originRow = 0
	case pgoutput.Relation:
		return d.describe(ctx)
	case pgoutput.Type:
		d.typeNames[message.TypeOID] = [2]string{cmp.Or(string(message.Schema), "pg_catalog"), string(message.Name)}
	case pgoutput.Logical:
		if !message.Transactional {
			return d.loneMessage(now)
		}
		d.place.step(lsn)
		return d.logicalMessage()
	case pgoutput.Truncate:
		d.place.step(lsn)
		d.truncate()
	case pgoutput.Insert, pgoutput.Update, pgoutput.Delete:
		d.place.step(lsn)
		return d.row()
	}
	return nil
}

// deliver adds the changes of the current message to the batch, unless an earlier run delivered them.
func (d *decoder) deliver(changes ...change.Change) {
	if d.inTransaction() {
		if d.at.partial.covers(d.place) {
			return
		}
		d.at.partial, d.at.time = d.place, d.time
	}
	if d.originRow == 0 {
		d.originRow = d.origin.appendTo(d.batch)
	}
	for _, next := range changes {
		next.Origin, next.Time, next.Position = d.originRow, d.time, int64(d.place.lsn)
		d.batch.Changes = append(d.batch.Changes, next)
	}
	d.unannounced = true
}

func (d *decoder) start(xid change.Value, place partial, time int64) {
	d.origin, d.originRow = origin{xid: xid, previousCommit: change.Int(int64(d.lastCommit))}, 0
	d.place, d.time = place, time
}

func (d *decoder) begin(ctx context.Context, lsn LSN) error {
	if d.until != 0 && d.message.LSN >= d.until {
		return errReachedEnd
	}
	if err := d.requireResumed(&d.message); err != nil {
		return err
	}
	d.start(change.Int(int64(d.message.XID)), partial{xid: d.message.XID, lsn: lsn}, d.message.Time)
	if d.settings.Transactions {
		d.tally.Reset()
		d.deliver(change.Change{Op: change.Begin})
	}
	return d.streamed.add(ctx, d.conn, d.message.XID)
}

func (d *decoder) commit() {
	d.place = partial{lsn: d.message.LSN}
	if d.settings.Transactions {
		d.deliver(d.tally.Commit(d.batch))
	}
	d.at.commit, d.at.partial, d.at.time, d.moved = d.message.LSN, partial{}, d.time, true
	d.lastCommit, d.at.history.LastEnd, d.at.history.LastTime = d.message.LSN, uint64(d.message.LSN), d.time
}

func (d *decoder) heartbeat() {
	d.batch.Changes, d.unannounced = append(d.batch.Changes, change.Change{Op: change.Heartbeat}), true
}

// loneMessage handles a message that belongs to no transaction. Its LSN is the end of its record, like a commit's.
func (d *decoder) loneMessage(now int64) error {
	lsn := d.message.LSN
	if d.until != 0 && lsn > d.until {
		return errReachedEnd
	}
	d.start(change.Value{}, partial{lsn: lsn}, now)
	if err := d.logicalMessage(); err != nil {
		return err
	}
	d.lastCommit = max(d.lastCommit, lsn)
	return d.advance(lsn)
}

func (d *decoder) logicalMessage() error {
	if wanted, err := d.settings.MessagePrefixes.Allows(string(d.message.Name)); !wanted {
		return err
	}
	next := change.Change{Op: change.Message, After: d.batch.StartRow()}
	d.batch.Append(change.Bytes(d.message.Name))
	d.batch.Append(change.Bytes(d.message.Content))
	d.count(&next)
	d.deliver(next)
	return nil
}

func (d *decoder) truncate() {
	var changes []change.Change
	for _, oid := range d.message.Tables {
		if known := d.relations[oid]; known != nil && known.relation != nil {
			next := change.Change{Op: change.Truncate, Table: known.table}
			d.count(&next)
			changes = append(changes, next)
		}
	}
	d.deliver(changes...)
}

func (d *decoder) row() error {
	message := &d.message
	known := d.relations[message.Table]
	if known == nil {
		return fmt.Errorf("PostgreSQL sent a change to the table with OID %d without describing it", message.Table)
	}
	if known.relation == nil {
		return nil
	}

	next := change.Change{Op: change.Delete}
	var err error
	if message.OldKind != 0 {
		// A partition's identity may be narrower than that of the table under whose name it is sent.
		partial := message.OldKind == pgoutput.OldKey || known.partitioned
		if next.Before, err = d.appendTuple(known, &message.Old, partial); err != nil {
			return err
		}
	}
	if message.Kind != pgoutput.Delete {
		if next.Op = change.Update; message.Kind == pgoutput.Insert {
			next.Op = change.Create
		}
		if next.After, err = d.appendTuple(known, &message.New, false); err != nil {
			return err
		}
	}
	next.Table = known.table

	if next.Op == change.Update && next.Before != 0 && !d.completeUpdate(&next) && d.settings.SkipUnchanged {
		return nil
	}
	// After an interrupted snapshot, the log up to a new cut comes before the rows themselves.
	next.Awaited = d.at.snapshotDue && next.Op == change.Update && len(message.New.Unchanged) > 0 && message.OldKind != pgoutput.OldRow
	if next.Op == change.Delete && !known.table.KeyChosen && !d.settings.Skips(change.Delete) {
		if err := d.requireKey(&next); err != nil {
			return err
		}
	}
	d.count(&next)
	d.deliver(next)
	return nil
}

func (d *decoder) appendTuple(known *described, tuple *pgoutput.Tuple, partial bool) (change.Row, error) {
	if len(tuple.Values) != len(known.shape.columns) {
		return 0, fmt.Errorf("PostgreSQL sent %d values for the %d columns of table %s", len(tuple.Values), len(known.shape.columns), known.table)
	}
	return known.appendRow(d.batch, tuple, partial)
}

// completeUpdate takes unchanged TOAST values from the old row where that has them. It reports whether the update
// may have altered a captured column.
func (d *decoder) completeUpdate(update *change.Change) (altered bool) {
	for column := range update.Table.Columns {
		old, updated := d.batch.Value(update.Before, column), d.batch.Value(update.After, column)
		if updated.State == change.Unchanged && old.State == change.Present {
			d.batch.Alias(update.After, update.Before, column)
		} else if old != updated {
			altered = true
		}
	}
	return altered
}

func (d *decoder) requireKey(deletion *change.Change) error {
	table := deletion.Table
	for _, column := range table.Key {
		if d.batch.Value(deletion.Before, column).State == change.Absent && !table.Columns[column].Nullable {
			return fault.BadRecord.Errorf("a delete from table %s was logged without the key's column %s, so it names no row; key the "+
				"table on its replica identity with message.key.columns, or add d to skipped.operations", table, table.Columns[column].Name)
		}
	}
	return nil
}

func (d *decoder) count(next *change.Change) {
	if d.inTransaction() {
		d.tally.Count(&d.settings.Delivery, d.batch, next)
	}
}
