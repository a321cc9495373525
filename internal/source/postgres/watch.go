package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
)

const (
	watchInterval = 2 * time.Second
	// catalogTimeout bounds a look at the catalog, so that a server that has gone silent is noticed.
	catalogTimeout = 30 * time.Second
	// restFactor is how many times as long as a fruitless review took the next one waits. One of thousands of tables is slow.
	restFactor = 10
)

// errTablesChanged ends a session so that the next one brings the publication up to date.
var errTablesChanged = errors.New("the captured tables have changed")

// watcher looks, beside the stream and on a connection of its own, for what the log does not show.
type watcher struct {
	source *Source
	// start is the stream's first position, and offer gives it a newer list of tables.
	start position
	offer func(tableSet)
	peeks bool

	*session
	// fingerprint is the catalog's at the last review that left nothing open.
	fingerprint string
	// writers is the writersMark from just before the catalog was last found to have that fingerprint.
	writers string
	// unsettled is the catalog's at the last review that did leave something open, and rested is when that may be repeated.
	unsettled string
	rested    time.Time
	// running holds the ids of the transactions that were writing at the last look, if there was one.
	running []uint32
	looked  bool
	fence   LSN
}

// run returns when it finds a reason to end the stream. It also runs the heartbeat query.
func (w *watcher) run(ctx context.Context) (err error) {
	if w.session, err = w.source.connect(ctx); err != nil {
		return err
	}
	defer w.close()
	w.at, w.peeking = w.start, w.peeks
	if w.known, err = w.at.tables.versions(); err != nil {
		return err
	}

	looks := time.Tick(watchInterval)
	var flushes, beats <-chan time.Time
	if w.peeking {
		flushes = time.Tick(flushPatience)
	}
	if w.settings.HeartbeatQuery != "" {
		beats = time.Tick(w.settings.HeartbeatInterval)
	}
	// A table that is locked can keep the catalog from being read, and that is no reason to stop the others.
	for err = w.look(ctx); err == nil || hasCode(err, codeLockTimeout); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-looks:
			err = w.look(ctx)
		case <-flushes:
			err = w.flushFences(ctx)
		case <-beats:
			if _, err = w.conn.Exec(ctx, w.settings.HeartbeatQuery); err != nil {
				err = fmt.Errorf("running heartbeat.action.query: %w", err)
			}
		}
	}
	return err
}

// flushFences gets the log flushed up to the fence that was the last at the previous call, if it is not by now.
func (w *watcher) flushFences(ctx context.Context) error {
	overdue := w.fence
	if w.fence = w.fences.last(); overdue <= w.stored.Load().commit {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	return w.flushLog(ctx, overdue)
}

// writersMark is SQL for a text that changes whenever a transaction starts to write, which ages every id, or ends after that.
const writersMark = "concat(age('3'::xid), ' ', txid_current_snapshot())"

func (w *watcher) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout+w.settings.Snapshot.LockTimeout)
	defer cancel()
	var held bool
	var writers string
	err := w.conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active), `+writersMark, w.settings.Slot.Name).Scan(&held, &writers)
	if err != nil {
		return fmt.Errorf("reading slot %s: %w", w.settings.Slot.Name, err)
	}
	if !held {
		return fault.Transient.Errorf("the server has dropped the connection that reads slot %s", w.settings.Slot.Name)
	}
	if err := w.requireSameTimeline(ctx); err != nil || w.peeking {
		return err
	}
	if writers == w.writers && !w.server.Standby { // A standby's snapshot does not list the transactions that are running.
		return nil
	}

	fingerprint, err := w.catalogFingerprint(ctx)
	if err != nil {
		return err
	}
	earlier := w.running
	if w.running, err = runningIDs(ctx, w.conn); err != nil {
		return err
	}
	if !w.looked { // Any of them may have been writing for long.
		earlier, w.looked = slices.Clone(w.running), true
	}
	if fingerprint == w.fingerprint {
		w.writers = writers
		return nil
	}
	began := time.Now()
	if fingerprint == w.unsettled && began.Before(w.rested) {
		return nil
	}
	lasting := slices.DeleteFunc(earlier, func(id uint32) bool { return !slices.Contains(w.running, id) })
	settled, err := w.examine(ctx, lasting)
	if settled {
		w.fingerprint = fingerprint
	} else {
		w.unsettled, w.rested = fingerprint, time.Now().Add(restFactor*time.Since(began))
	}
	return err
}

// examine reviews the database. It is given the transactions that have been writing since the last look.
func (w *watcher) examine(ctx context.Context, lasting []uint32) (settled bool, err error) {
	slot, err := w.findSlot(ctx)
	if err != nil {
		return false, err
	}
	if w.server, err = inspectServer(ctx, w.conn, w.settings.Publication.Name); err != nil {
		return false, err
	}
	review, err := w.review(ctx, slot, true)
	if err != nil {
		return false, err
	}
	found, err := w.findDrift(ctx)
	if err != nil {
		return false, err
	}
	due := found.due()
	if w.settings.Snapshot.Mode != snapshot.NoData {
		due = append(due, review.joining...)
	}
	// A backfill waits only for those who write to its table, and the slot of a copy for everybody.
	if len(lasting) > 0 && len(found.stale) == 0 && !slices.ContainsFunc(due, func(t *table) bool { return !w.mayOweLate(t) }) {
		writers, err := w.findWriters(ctx, due)
		if err != nil {
			return false, err
		}
		lasting = slices.DeleteFunc(lasting, func(id uint32) bool { return !includes(writers, id) })
	}
	switch {
	case len(review.blockers) > 0 || w.findUnpublished(found.survey) != "":
		return false, errTablesChanged
	case len(due) > 0 && len(lasting) > 0:
		// Every table's changes would wait for such a transaction too.
		w.SetFindings(append(review.notices(nil), "a table waits to be copied, because of "+runningTransactions))
		return false, nil
	case len(due) > 0 || len(review.statements) > 0 || len(found.altered) > 0:
		return false, errTablesChanged
	}
	w.SetFindings(review.notices(nil))
	if !w.settings.Replica {
		w.noteJoined(found)
		w.adopt(found)
		w.offer(w.at.tables)
	}
	// What mends an omission may be a grant to the role or a free slot, which the fingerprint does not see.
	return len(review.omissions) == 0, nil
}

// catalogFingerprint changes with any DDL that matters here, which writes a new version of one of these rows.
func (s *session) catalogFingerprint(ctx context.Context) (fingerprint string, err error) {
	err = s.conn.QueryRow(ctx, `
		SELECT concat_ws(' ',
		    (SELECT sum(xmin::text::bigint) FROM pg_class WHERE relkind IN ('r', 'p', 'i') AND relpersistence <> 't'),
		    (SELECT sum(xmin::text::bigint) FROM pg_namespace WHERE nspname !~ '^pg_'),
		    (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE $1 AND attrelid >= 16384 AND attnum > 0),
		    (SELECT sum(xmin::text::bigint) FROM pg_enum WHERE $1),
		    (SELECT sum(xmin::text::bigint) FROM pg_publication),
		    (SELECT sum(xmin::text::bigint) FROM pg_publication_rel),
		    `+s.server.since(sinceRowFilters, "(SELECT sum(xmin::text::bigint) FROM pg_publication_namespace)", "0")+`)`,
		s.settings.Replica).Scan(&fingerprint)
	return fingerprint, err
}
