package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/internal/source/mysql/myvalue"
)

// scan reads pieces of tables, each in a transaction that holds up no reads or writes. Its view begins after the changes
// that it has to see are visible, and after it has the table's metadata lock, so the structure is the view's own. The server
// logs a transaction before it shows it, so the log's end after the read is past all that the view had.
type scan struct {
	*session
	names  map[string]catalog.Name
	shown  map[catalog.Name]*shownTable
	closed bool
}

// OpenScan implements source.Scanner. It goes to the host whose log is being read, if any is.
func (s *Source) OpenScan(ctx context.Context) (source.Scan, error) {
	opened, err := s.openSession(ctx, cmp.Or(s.lookout.streamState().route, &s.settings.Connection))
	if err != nil {
		return nil, err
	}
	if err := opened.conn.Exec(ctx, myvalue.Session+", "+s.lockTimeout()); err != nil {
		opened.conn.Close()
		return nil, err
	}
	s.lookout.countScans(1)
	return &scan{session: opened, shown: map[catalog.Name]*shownTable{}}, nil
}

func (s *scan) Close() {
	if !s.closed {
		s.lookout.countScans(-1)
	}
	s.closed = true
	s.conn.Close()
}

func (s *scan) Tables(ctx context.Context) (extents []source.Extent, err error) {
	found, err := s.survey(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	for _, table := range found.captured() {
		shown, err := s.show(ctx, table.name)
		if isGone(err) || err == nil && shown.structure.Sequence {
			continue
		}
		if err != nil {
			return nil, err
		}
		relation, _, err := s.asStreamed(shown)
		if err != nil {
			return nil, err
		}
		extents = append(extents, source.Extent{Table: relation.table, Rows: table.rows})
	}
	return extents, nil
}

func (s *scan) Read(ctx context.Context, piece source.Piece, out source.Output) (source.Reach, error) {
	reach, err := s.read(ctx, piece, out)
	if _, refused := errors.AsType[refusal](err); err == nil || refused {
		err = cmp.Or(s.conn.Exec(ctx, "ROLLBACK"), err)
	}
	if err != nil {
		return reach, blame(fmt.Errorf("reading table %s: %w", piece.Table, err))
	}
	fence, err := binlog.End(ctx, s.conn)
	s.lookout.raiseFence(fence)
	server := s.serverName()
	reach.Passed = func(checkpoint change.Checkpoint) bool {
		at, err := parsePosition(checkpoint)
		return err == nil && at.server == server && at.place.Compare(fence) >= 0
	}
	return reach, err
}

func (s *scan) read(ctx context.Context, piece source.Piece, out source.Output) (reach source.Reach, err error) {
	if stream := s.lookout.streamState(); stream.server != "" && stream.server != s.serverName() {
		return reach, errTwoServers
	}
	sees, err := parsePosition(piece.Sees)
	if err == nil && sees.stored() {
		err = s.awaitVisible(ctx, &sees)
	}
	if err != nil {
		return reach, err
	}
	shown, relation, err := s.begin(ctx, piece)
	if err != nil {
		return reach, err
	}
	rows := &rowSender{selection: relation.selectAll(), stamp: stamp{change.Backfilled, time.Now(), sees.place}}
	rows.send = func(batch *change.Batch) error { return out.Send(ctx, batch) }
	key, err := keyOf(rows.selection, piece.Order)
	if err != nil {
		return reach, err
	}
	filter, err := s.checkFilter(ctx, rows.from, piece.Filter)
	if err != nil {
		return reach, err
	}
	var clauses []string
	switch reach.Last = true; {
	case len(piece.Keys) > 0:
		clauses, err = lookups(rows.from, key, piece.Keys, filter)
	case len(key) > 0:
		clauses, reach, err = s.page(ctx, shown, key, piece, filter)
	case piece.From.Place == "":
		clauses = []string{rows.from + " WHERE " + filter}
	default:
		err = refuse("it no longer has a key, so it can only be copied whole")
	}
	for i := 0; i < len(clauses) && err == nil; i++ {
		if err = s.conn.Select(ctx, rows.query(clauses[i]), rows.describe, rows.add); piece.Filter != "" && isRejected(err) {
			err = refuse("the filter failed: %w", err)
		}
	}
	if err != nil {
		return reach, err
	}
	return reach, rows.flush()
}

// keyOf returns the columns that tell the rows of a piece apart.
func keyOf(selected *selection, order string) (key []*myvalue.Column, err error) {
	if order != "" {
		index := slices.IndexFunc(selected.columns, func(column *myvalue.Column) bool { return strings.EqualFold(column.Name, order) })
		if index < 0 {
			return nil, refuse("it has no captured column %s to be read in the order of", order)
		}
		return selected.columns[index : index+1], nil
	}
	for _, index := range selected.table.RowKey() {
		key = append(key, selected.columns[index])
	}
	return key, nil
}

// checkFilter returns a condition that can stand beside others. A filter that runs both with and without parentheses
// cannot reach out of them.
func (s *scan) checkFilter(ctx context.Context, table, filter string) (string, error) {
	if filter == "" {
		return "TRUE", nil
	}
	enclosed := "(" + filter + "\n)"
	for _, condition := range []string{enclosed, filter} {
		err := s.conn.Select(ctx, "SELECT 1 FROM "+table+" WHERE "+condition+"\nLIMIT 0",
			func([]byte) error { return nil }, func([]byte) error { return nil })
		if isRejected(err) {
			return "", refuse("the filter is not a condition on its rows: %w", err)
		} else if err != nil {
			return "", err
		}
	}
	return enclosed, nil
}

// page selects the range that a piece starts. It goes by the table's own key even where the records have another, since
// that one has an index.
func (s *scan) page(
	ctx context.Context, shown *shownTable, key []*myvalue.Column, piece source.Piece, filter string,
) (clauses []string, reach source.Reach, err error) {
	names := make([]string, len(key))
	for i, column := range key {
		names[i] = column.Name
	}
	if own := shown.structure.Key(); piece.Order == "" && own != nil {
		names, reach.Next.Physical = own, !shown.hasOwnKey()
	}
	pages, err := newPager(ctx, s.conn, shown.structure, names)
	if err != nil {
		return nil, reach, err
	}
	lower := pages.boundAt(piece.From.Place)
	upper, err := pages.probe(ctx, lower, max(int64(piece.Rows), 1))
	reach.Next.Place, reach.Last = pages.place(upper), upper == nil
	return []string{pages.between(lower, upper, filter)}, reach, err
}

// lookups selects rows by their keys, a few at a time, since for too long a condition the server gives up on the index.
func lookups(table string, key []*myvalue.Column, keys [][]change.Value, filter string) (clauses []string, err error) {
	const perQuery = 250
	for chunk := range slices.Chunk(keys, perQuery) {
		matches := make([]string, len(chunk))
		for i, values := range chunk {
			if matches[i], err = matchKey(key, values); err != nil {
				return nil, err
			}
		}
		clauses = append(clauses, table+" WHERE "+filter+" AND ("+strings.Join(matches, " OR ")+")")
	}
	return clauses, nil
}

func matchKey(key []*myvalue.Column, values []change.Value) (string, error) {
	if len(values) != len(key) {
		return "", refuse("its key has %d columns now, rather than %d", len(key), len(values))
	}
	conditions := make([]string, len(key))
	for i, column := range key {
		literal := "NULL"
		if values[i].State == change.Present {
			literal = column.Spell(values[i])
		}
		if literal == "" {
			return "", refuse("rows cannot be found by these values of the column %s, which is of type %s", column.Name, column.Declared.SQL)
		}
		conditions[i] = equals(myconnect.Quote(column.Name), literal)
	}
	return strings.Join(conditions, " AND "), nil
}
