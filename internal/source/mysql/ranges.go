package mysql

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/snapshot"
)

// rowsPerRange returns how many of a table's rows make a range, which is bounded by the memory that they take in batches.
func rowsPerRange(table *surveyedTable, columns int) int64 {
	const perRow, perCell = 64, 16
	stored := table.bytes / max(table.rows, 1)
	return max(2*snapshot.RangeBytes/(stored+perRow+perCell*int64(columns)), 1)
}

// split yields the bounds of each range of a table in order.
func (p *pager) split(ctx context.Context, rows, perRange int64, yield func(lower, upper bound) bool) error {
	next, err := p.stepping(ctx, rows, perRange)
	if err != nil {
		return err
	}
	if next == nil {
		next = func(lower bound) (bound, error) { return p.probe(ctx, lower, perRange) }
	}
	for lower := bound(nil); ; {
		upper, err := next(lower)
		if err != nil || !yield(lower, upper) || upper == nil {
			return err
		}
		lower = upper
	}
}

// stepping returns a function that computes each bound from the last, if the key is an integer with few gaps. That saves
// the server a second pass over the table.
func (p *pager) stepping(ctx context.Context, rows, perRange int64) (func(bound) (bound, error), error) {
	const sparsest = 4
	column := p.columns[0]
	if len(p.columns) > 1 || column.descending || !strings.HasSuffix(column.DataType, "int") {
		return nil, nil
	}
	ends, err := p.conn.Query(ctx, fmt.Sprintf("SELECT MIN(%s), MAX(%[1]s) FROM %s", column.term(), p.from))
	if err != nil {
		return nil, err
	}
	key, lowErr := strconv.ParseInt(ends[0][0], 10, 64)
	last, highErr := strconv.ParseInt(ends[0][1], 10, 64)
	if lowErr != nil || highErr != nil || last > math.MaxInt64-perRange || float64(last)-float64(key) > sparsest*float64(rows) {
		return nil, nil //nolint:nilerr // An empty table, or keys beyond int64, are probed instead.
	}
	return func(bound) (bound, error) {
		if key += perRange; key >= last {
			return nil, nil
		}
		return bound{strconv.FormatInt(key, 10)}, nil
	}, nil
}
