package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

const beginView = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

// errOutdated says that a table is no longer as it was when its reading was planned.
var errOutdated = errors.New("the table keeps being altered")

// scan is a source.Scan.
type scan struct {
	*session
	// found is the catalog as it was when it had the fingerprint.
	found       survey
	fingerprint string
	plans       map[string]*scanPlan
	// view is the server's text for the last view, and fence its fence.
	view  string
	fence LSN
}

// OpenScan implements source.Scanner.
func (s *Source) OpenScan(ctx context.Context) (source.Scan, error) {
	opened, err := s.connect(ctx)
	if err != nil {
		return nil, s.classify(err)
	}
	return &scan{session: opened, plans: map[string]*scanPlan{}}, nil
}

// Close implements source.Scan.
func (s *scan) Close() { s.close() }

// Tables implements source.Scan.
func (s *scan) Tables(ctx context.Context) ([]source.Extent, error) {
	extents, err := s.listExtents(ctx)
	return extents, s.classify(changedMeanwhile(err))
}

func (s *scan) listExtents(ctx context.Context) ([]source.Extent, error) {
	if err := s.refresh(ctx); err != nil {
		return nil, err
	}
	tables := s.found.delivered()
	described, err := s.describeTables(ctx, s.found, tables)
	if err != nil {
		return nil, err
	}
	sizes, err := s.estimateRows(ctx, tables)
	extents := make([]source.Extent, len(tables))
	for i := range tables {
		extents[i] = source.Extent{Table: described[i], Rows: sizes[i]}
	}
	return extents, err
}

func (s *scan) refresh(ctx context.Context) error {
	fingerprint, err := s.catalogFingerprint(ctx)
	if err != nil || fingerprint == s.fingerprint {
		return err
	}
	s.types.Forget()
	if s.found, err = s.survey(ctx); err == nil {
		s.fingerprint = fingerprint
	}
	return err
}

// Read implements source.Scan.
func (s *scan) Read(ctx context.Context, piece source.Piece, out source.Output) (source.Reach, error) {
	const attempts = 5
	for range attempts {
		reach, err := s.readPiece(ctx, piece, out)
		// Reading may have pruned pages, and only a commit has the server flush the records of that.
		if s.conn.PgConn().TxStatus() != 'I' {
			if _, failure := s.conn.Exec(ctx, "COMMIT"); err == nil {
				err = failure
			}
		}
		if !errors.Is(err, errOutdated) {
			return reach, s.classify(blamePiece(err, piece))
		}
		s.plans[piece.Table].outdate()
		s.fingerprint = ""
	}
	return source.Reach{}, fault.Transient.Errorf("reading table %s: %w", piece.Table, errOutdated)
}

// pieceCodes are the classes of SQLSTATE that a table, a filter or a key is to blame for, and not the server.
var pieceCodes = []string{"0A", "21", "22", "23", "25006", "2F", "38", "39", "3F", "42", "54", "P0"}

func blamePiece(err error, piece source.Piece) error {
	refusal := refusalOf(err, pieceCodes...)
	if refusal == nil {
		return err
	}
	if piece.Filter != "" {
		return fault.BadRecord.Errorf("table %s cannot be read with the filter %s: %s", piece.Table, piece.Filter, refusal.Message)
	}
	return fault.BadRecord.Errorf("table %s cannot be read: %s", piece.Table, refusal.Message)
}

func (s *scan) readPiece(ctx context.Context, piece source.Piece, out source.Output) (reach source.Reach, err error) {
	plan, err := s.plan(ctx, piece)
	if err != nil {
		return reach, err
	}
	if piece.Sees != nil && !bytes.Equal(piece.Sees, plan.seen) {
		at, err := parsePosition(piece.Sees)
		if err != nil {
			return reach, err
		}
		if err := s.awaitVisible(ctx, plan.table, at); err != nil {
			return reach, err
		}
		plan.seen = piece.Sees
	}
	if err := s.openView(ctx, plan); err != nil {
		return reach, err
	}
	if err := s.setFence(ctx); err != nil {
		return reach, err
	}
	if err := s.findOperators(ctx, plan.order); err != nil {
		return reach, err
	}
	condition, next, err := s.narrow(ctx, plan, piece)
	if err != nil {
		return reach, err
	}
	template := change.Change{Op: change.Read, Marker: change.Backfilled, Time: time.Now().UnixMicro(), Position: int64(s.fence)}
	if err := plan.relation.send(ctx, s.conn, plan.query(piece.Filter, condition), template, &origin{}, out); err != nil {
		return reach, err
	}
	if s.server.Standby { // It shows a commit a moment before it counts it as replayed.
		s.view = ""
		err = s.setFence(ctx)
	}
	fence := s.fence
	return source.Reach{Next: next, Last: next == change.Cursor{}, Passed: func(checkpoint change.Checkpoint) bool {
		at, err := parsePosition(checkpoint)
		return err == nil && at.commit >= fence
	}}, err
}

// openView starts a transaction in which the table is as planned, and stays so.
func (s *scan) openView(ctx context.Context, plan *scanPlan) error {
	_, err := s.conn.Exec(ctx, beginView+"; SELECT FROM "+plan.table.only()+" LIMIT 0")
	if hasCode(err, codeUndefinedTable) {
		return errOutdated
	}
	if err != nil {
		return err
	}
	stamp, err := s.stampOf(ctx, plan.table)
	if err == nil && (stamp == "" || stamp != plan.stamp) {
		return errOutdated
	}
	return err
}

// setFence keeps the last fence if the view is the same, since the log's end may be records that are slow to be flushed.
func (s *scan) setFence(ctx context.Context) error {
	var view string
	var end uint64
	if err := s.conn.QueryRow(ctx, "SELECT txid_current_snapshot()::text, "+logEnd).Scan(&view, &end); err != nil {
		return err
	}
	if view != s.view {
		s.view, s.fence = view, LSN(end)
	}
	s.fences.raise(s.fence)
	return nil
}

// narrow returns the condition for a piece's rows, and the cursor after them, which is zero at the table's end.
func (s *scan) narrow(ctx context.Context, plan *scanPlan, piece source.Piece) (condition string, next change.Cursor, err error) {
	from, by := placeOf(piece.From.Place), plan.order
	switch {
	case by == nil && (len(piece.Keys) > 0 || piece.From != next):
		return "", next, fault.BadRecord.Errorf("table %s has no key", plan.table)
	case by == nil:
		return "true", next, nil
	case len(piece.Keys) > 0:
		condition, err = by.among(piece.Keys, plan.key)
		return condition, next, err
	case from.Pages > 0 && from.Of == plan.table.filesDigest():
		first := from.Page
		if from.Page += max(int64(piece.Rows)/plan.rowsPerPage, 1); from.Page < from.Pages {
			next = from.cursor()
		}
		return pagesBetween(first, min(from.Page, from.Pages)), next, nil
	case from.Of != by.digest || len(from.After) != len(by.types):
		from.After = nil
	}
	if from.After == nil && by.nulls != "" {
		var found bool
		if err := s.conn.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s)", by.from, by.nulls)).Scan(&found); err != nil {
			return "", next, err
		}
		if found {
			return "", next, fault.BadRecord.Errorf("table %s has rows where %s, so they cannot be told apart; give it a primary key", plan.table, by.nulls)
		}
	}
	upper, err := by.probe(ctx, s.conn, from.After, int64(piece.Rows))
	if upper != nil {
		next = place{Of: by.digest, After: upper}.cursor()
	}
	return by.between(from.After, upper), next, err
}

// findOperators puts an order's operators on the search path. A type such as citext would otherwise be sorted by its own
// rules but compared as text.
func (s *scan) findOperators(ctx context.Context, by *order) error {
	if by == nil || len(by.schemas) == 0 {
		return nil
	}
	_, err := s.conn.Exec(ctx, "SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), $1::text), true)",
		strings.Join(by.schemas, ", "))
	return err
}
