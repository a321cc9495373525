package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

const (
	// A query that was killed while it wrote a part ends well within killPatience. One that takes longer is waiting
	// for a client that has frozen, and will write no more.
	killPatience = 3 * time.Second
	killPoll     = 50 * time.Millisecond
)

// sweep deletes the rows that a table had before a truncate or a copy. Its markers all have one version, which is
// above those rows and below every later one, so it may run at any time before the commit.
type sweep struct {
	target *schema.Target
	// waits is set if the table keeps its name until the sweep is due. MySQL may rename one while its copy is open.
	waits  bool
	marker stamp
}

func (w *writer) startSweep(write *row.Write, at int64) error {
	target, err := w.prepare(write)
	if target == nil || target.AppendOnly || write.Op == change.Copy && !w.settings.mirrors() {
		return err
	}
	w.sweeps = slices.DeleteFunc(w.sweeps, func(s sweep) bool { return s.target.Name == target.Name })
	waits := write.Op == change.Copy && !write.Table.FromMySQL()
	w.sweeps = append(w.sweeps, sweep{target, waits, stamp{op: change.Delete, time: at, version: w.nextVersion()}})
	return nil
}

func everySweep(sweep) bool { return true }

// finishSweeps stores every row so far, and then runs the cascades, and the sweeps that are due.
func (w *writer) finishSweeps(due func(sweep) bool) error {
	if err := w.drain(); err != nil {
		return err
	}
	if w.failure = w.runCascades(); w.failure != nil {
		return w.failure
	}
	for _, s := range w.sweeps {
		if !due(s) {
			continue
		}
		if err := w.runSweep(s); err != nil {
			w.failure = fmt.Errorf("deleting the former rows of table %s: %w", s.target.Name, err)
			return w.failure
		}
	}
	w.sweeps = slices.DeleteFunc(w.sweeps, due)
	return nil
}

func (w *writer) runSweep(s sweep) error {
	// Only a pipeline's very first copy has neither an earlier writer nor a repair to fear.
	if s.marker.version>>counterBits > 1 || w.catalog.Checkpoint != nil {
		if err := w.fence(s.target.Name, s.marker.version); err != nil {
			return err
		}
	}
	// This spares a first copy the cost of FINAL.
	older := fmt.Sprintf("%s < %d", schema.VersionColumn, s.marker.version)
	if found, err := w.conn.Strings(w.ctx, "SELECT '' FROM "+s.target.Name+" WHERE "+older+" LIMIT 1"); len(found) == 0 {
		return err
	}
	return w.markDeleted(s.target, strconv.FormatInt(s.marker.time, 10), strconv.FormatUint(s.marker.version, 10), "WHERE "+older)
}

// markDeleted inserts a marker for each live row that some clauses pick, of which the last is a WHERE.
func (w *writer) markDeleted(target *schema.Target, time, version, clauses string) error {
	var key []string
	for _, part := range target.StoredKey {
		key = append(key, server.Quote(part.Name))
	}
	for _, into := range []string{target.History, target.Name} {
		if into == "" {
			continue
		}
		err := w.conn.Exec(w.named(w.ctx), fmt.Sprintf("INSERT INTO %s (%s, %s, %s, %s, %[6]s) "+
			"SELECT %[2]s, '%[7]s', fromUnixTimestamp64Micro(toInt64(%s)), %s, 1 FROM %s FINAL %s AND %[6]s = 0",
			into, strings.Join(key, ", "), schema.OpColumn, schema.TimeColumn, schema.VersionColumn, schema.DeletedColumn,
			opNames[change.Delete], time, version, target.Name, clauses))
		if err != nil {
			return err
		}
	}
	return nil
}

// fence has the server refuse rows below a version, and ends the inserts that began before it did.
func (w *writer) fence(table string, least uint64) error {
	if err := w.ledger.confirm(w.ctx); err != nil {
		return err
	}
	standing, err := w.readFence(w.ctx, table)
	if err == nil && standing < least {
		err = w.conn.Exec(w.ctx, fmt.Sprintf("ALTER TABLE %s%s DROP CONSTRAINT IF EXISTS %s, ADD CONSTRAINT %[3]s CHECK %s >= %d",
			table, w.settings.tables.OnCluster(), schema.FenceConstraint, schema.VersionColumn, least))
	}
	if err != nil {
		return err
	}
	err = w.endOtherInserts()
	if err != nil && fault.ClassOf(err) != fault.Transient {
		w.settings.Log.Warn("inserts that an earlier writer may still have under way could not be ended; "+
			"grant SELECT ON system.processes", "cause", err)
		return nil
	}
	return err
}

// readFence returns the least version that a table takes.
func (n *inserter) readFence(ctx context.Context, table string) (uint64, error) {
	rows, err := n.conn.Strings(ctx, "SHOW CREATE TABLE "+table)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	match := schema.FencePattern.FindStringSubmatch(rows[0][0])
	if match == nil {
		return 0, nil
	}
	return strconv.ParseUint(match[1], 10, 64)
}

func (w *writer) endOtherInserts() error {
	// The other shares of the same division write other tables.
	others := fmt.Sprintf("startsWith(query_id, '%s') AND NOT startsWith(query_id, '%s') OR "+
		"startsWith(query_id, '%s') AND NOT startsWith(query_id, '%[3]s%s')", w.queryPrefix(), w.divisionPrefix(), w.sharePrefix(), w.session)
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); time.Sleep(killPoll) {
		if running, err := w.conn.Strings(w.ctx, "SELECT query_id FROM system.processes WHERE "+others); len(running) == 0 {
			return err
		}
		if err := w.conn.Exec(w.ctx, "KILL QUERY WHERE "+others+" ASYNC"); err != nil {
			return err
		}
	}
	return nil
}
