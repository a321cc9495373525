package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// copier holds an imported snapshot on several connections, and reads the tables that are due through them.
type copier struct {
	*session
	readers []*pgx.Conn
	// planner finds the bounds of ranges of keys, if there are any.
	planner *pgx.Conn
	tables  []*tableCopy
	// queries holds what replaces the SELECT of some tables.
	queries map[string]string
	origin  origin
	// versions holds those of the tables.
	versions versions
	// template holds what every copied change has in common.
	template change.Change
}

// importSnapshot readies a copy of the tables as they were at a cut.
func (s *session) importSnapshot(ctx context.Context, start cut) (*copier, error) {
	c := &copier{session: s, queries: map[string]string{}, template: change.Change{
		Op: change.Read, Marker: change.Copied, Time: time.Now().UnixMicro(), Position: int64(start.lsn),
	}}
	if err := c.prepare(ctx, start.snapshot); err != nil {
		c.close()
		return nil, fmt.Errorf("starting the snapshot: %w", changedMeanwhile(err))
	}
	return c, nil
}

// changedMeanwhile makes it a reason to start again if a table or a publication that was just read is no longer as it was.
func changedMeanwhile(err error) error {
	if hasCode(err, codeUndefinedTable, codeUndefinedColumn, codeDuplicateObject, codeUniqueViolation) {
		return fault.Transient.Errorf("the catalog changed meanwhile: %s", err.Error())
	}
	return err
}

func (c *copier) prepare(ctx context.Context, exported string) error {
	// Listing after the cut finds every table that had rows before it.
	found, err := c.survey(ctx)
	if err != nil {
		return err
	}
	due, err := c.dueTables(found)
	if err != nil {
		return err
	}
	if c.at.snapshotDue {
		c.at.horizon = found.newest()
	}
	if err := c.addReader(ctx, exported, due); err != nil {
		return err
	}
	if err := c.readers[0].QueryRow(ctx, "SELECT txid_snapshot_xmax(txid_current_snapshot()) % 4294967296").Scan(&c.origin.xid.Number); err != nil {
		return err
	}
	c.origin.xid.State = change.Present
	if c.tables, err = c.planCopies(ctx, found, due); err != nil {
		return err
	}

	if c.versions, _, err = c.readVersions(ctx, found, due); err != nil {
		return err
	}

	ranges, locks := 0, 1
	for _, table := range c.tables {
		ranges, locks = ranges+table.ranges, locks+table.locks
	}
	if slices.ContainsFunc(c.tables, func(table *tableCopy) bool { return table.order != nil }) {
		if err := c.addReader(ctx, exported, due); err != nil {
			return err
		}
		c.readers, c.planner = c.readers[:1], c.readers[1]
	}
	for len(c.readers) < min(c.settings.Snapshot.MostReaders(), ranges, c.server.LockSpace/2/locks) {
		if err := c.addReader(ctx, exported, due); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) dueTables(found survey) ([]*table, error) {
	settings := c.settings.Snapshot
	var requested map[string]string
	if c.resyncing() {
		settings.Mode, settings.Tables = snapshot.Initial, pattern.List{}
	} else if c.request != nil {
		requested = maps.Clone(c.request.Queries)
	}
	var due []*table
	for _, table := range found.delivered() {
		name := table.String()
		copied, err := settings.Copies(name)
		if err != nil {
			return nil, err
		}
		query, asked := requested[name]
		delete(requested, name)
		if copied && (c.at.snapshotDue || slices.Contains(c.stale, table.OID)) {
			due, c.queries[name] = append(due, table), settings.Queries[name]
		} else if asked {
			due, c.queries[name] = append(due, table), cmp.Or(query, settings.Queries[name])
		}
	}
	if len(requested) > 0 {
		return nil, fault.BadRecord.Errorf("table %s does not exist or is not captured", slices.Sorted(maps.Keys(requested))[0])
	}
	return due, nil
}

// addReader opens a connection in the snapshot, and locks the tables there. A table that was rewritten would look
// empty, and a reader that took its lock later could queue behind an ALTER TABLE that waits for the others.
func (c *copier) addReader(ctx context.Context, exported string, tables []*table) error {
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	c.readers = append(c.readers, conn)
	statements := []string{
		beginView,
		"SET TRANSACTION SNAPSHOT " + quoteText(exported),
		// Rows then come in storage order.
		"SET synchronize_seqscans = off", "SET max_parallel_workers_per_gather = 0",
	}
	for _, table := range tables {
		statements = append(statements, table.lock())
	}
	_, err = conn.Exec(ctx, strings.Join(append(statements, "SAVEPOINT locked"), ";"))
	// Which of these it is depends on the release, and on how far the exporter's session has got with ending.
	if hasCode(err, codeUndefinedObject, codeBadParameter, codeWrongState) {
		return fault.Transient.Errorf("the connection that exported the snapshot is lost: %s", err.Error())
	}
	return err
}

// reader reads ranges on one connection. After each table it gives up the locks that reading took on the indexes.
func (c *copier) reader(conn *pgx.Conn, count *snapshot.Count) snapshot.Reader[tableRange] {
	var reading *selection
	return func(ctx context.Context, part tableRange, out source.Output) error {
		return count.Range(part.relation.table, out, func(out source.Output) error {
			if part.err != nil {
				return part.err
			}
			if reading != nil && reading != part.selection {
				if _, err := conn.Exec(ctx, "ROLLBACK TO locked"); err != nil {
					return err
				}
			}
			reading = part.selection
			return part.relation.send(ctx, conn, part.query("", part.within), c.template, &c.origin, out)
		})
	}
}

func (c *copier) close() {
	for _, conn := range c.readers {
		hangUp(conn.PgConn())
	}
	if c.planner != nil {
		hangUp(c.planner.PgConn())
	}
}

// open starts the copy. A replica is told which tables it covers. For any other sink the
// position is stored first, because a row that has been delivered must have its later delete found.
func (c *copier) open(ctx context.Context) error {
	if !c.settings.Replica {
		return c.store(ctx)
	}
	found, err := c.findDrift(ctx)
	if err != nil {
		return err
	}
	covered := c.oids()
	others := slices.DeleteFunc(found.altered, func(t *table) bool { return slices.Contains(covered, t.OID) })
	described, err := c.describeTables(ctx, found.survey, others)
	if err != nil {
		return err
	}
	copied := make([]*change.Table, len(c.tables))
	for i, table := range c.tables {
		copied[i] = table.relation.table
	}
	batch := snapshot.Notices(described, copied)
	batch.Checkpoint, batch.Unfinished = c.at.checkpoint(), true
	return c.out.Send(ctx, batch)
}

func (c *copier) truncate(ctx context.Context) error {
	batch, next := change.NewBatch(), c.template
	next.Op, next.Origin = change.Truncate, c.origin.appendTo(batch)
	for _, table := range c.tables {
		next.Table = table.relation.table
		batch.Changes = append(batch.Changes, next)
	}
	batch.Checkpoint, batch.Unfinished = c.at.checkpoint(), true
	return c.out.Send(ctx, batch)
}

func (c *copier) run(ctx context.Context) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	if err := source.Delay(ctx, c.settings.Snapshot.Delay); err != nil {
		return err
	}
	var ranges, rows int64
	for _, table := range c.tables {
		ranges, rows = ranges+int64(table.ranges), rows+table.expectedRows
	}
	count := c.meter.Start(ranges, rows)
	defer c.meter.Stop()

	done, known := c.outcome()
	work := snapshot.Snapshot[tableRange]{Ranges: c.ranges(ctx), During: c.at.checkpoint(), After: done.checkpoint()}
	for _, conn := range c.readers {
		work.Readers = append(work.Readers, c.reader(conn, count))
	}
	reached := done
	if c.resumable() {
		reached.remainder = remainderOf(c.oids())
		work.Budget = c.settings.Snapshot.NewBudget(c.logged)
		work.Reached = func(part tableRange) change.Checkpoint {
			if part.last {
				reached.remainder = reached.next()
			} else if reached.Place = part.end.Place; reached.Place == "" {
				return nil
			}
			return reached.checkpoint()
		}
	}
	c.log.Info("snapshot started", "tables", len(c.tables), "readers", len(c.readers), "lsn", c.at.commit)
	err := work.Run(ctx, c.out)
	switch {
	case errors.Is(err, snapshot.ErrBudgetSpent):
		done = reached
	case err != nil:
		return err
	default:
		c.log.Info("snapshot read")
	}
	c.at, c.known, c.stale = done, known, nil
	c.snapshotBegun.Store(true)
	return err
}

// resumable reports whether the copy may be committed in parts. A replica that is in use keeps its tables whole.
func (c *copier) resumable() bool {
	settings := &c.settings.Snapshot
	return c.at.snapshotDue && c.request == nil && (c.first || !c.settings.Replica) &&
		settings.Mode != snapshot.InitialOnly && settings.Resumable()
}

// outcome returns the position after the copy, and its tables.
func (c *copier) outcome() (position, versions) {
	done, known := c.at, versions{}
	maps.Copy(known, c.known)
	for oid, current := range c.versions {
		// A table that was only asked for may be copied in part, so that settles nothing.
		if c.at.snapshotDue || slices.Contains(c.stale, oid) {
			known[oid] = current
		}
	}
	done.snapshotDue, done.remainder, done.tables = false, c.at.without(c.stale), known.encode()
	done.time = c.template.Time
	return done, known
}

func (c *copier) oids() []uint32 {
	oids := make([]uint32, len(c.tables))
	for i, table := range c.tables {
		oids[i] = table.table.OID
	}
	return oids
}

// logged returns how much log has been written since the cut.
func (c *copier) logged(ctx context.Context) (bytes int64, err error) {
	err = c.conn.QueryRow(ctx, "SELECT "+logEnd).Scan(&bytes)
	return bytes - int64(c.at.commit), err
}
