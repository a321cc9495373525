package clickhouse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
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
