package postgres

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
)

// tableCopy says how one table is read: in ranges of pages, which are even whatever its key is like.
type tableCopy struct {
	*selection
	table  *table
	ranges int
	// pages counts those of its longest partition.
	pages, pagesPerRange int64
	// order is set if the server cannot read a range of pages, and ranges of the key take their place.
	order        *order
	rowsPerRange int64
	// locks is about how many locks a reader keeps for it.
	locks int
	// expectedRows is the planner's estimate. It is set only where ranges cannot tell the progress.
	expectedRows int64
}

// tableRange is a part of a table, or the reason why there is none.
type tableRange struct {
	*selection
	within string
	// last is set if the table ends with it. Otherwise a backfill could go on from end, unless that is zero.
	last bool
	end  change.Cursor
	err  error
}

// ranges finds each range only as the readers come to need it.
func (c *copier) ranges(ctx context.Context) iter.Seq[tableRange] {
	return func(yield func(tableRange) bool) {
		for _, plan := range c.tables {
			ranges := c.pageRanges(plan)
			if plan.order != nil {
				ranges = c.keyRanges(ctx, plan)
			}
			for part := range ranges {
				if !yield(part) || part.err != nil {
					return
				}
			}
		}
	}
}

func (c *copier) pageRanges(plan *tableCopy) iter.Seq[tableRange] {
	return func(yield func(tableRange) bool) {
		rest, resumes := place{Of: plan.table.filesDigest(), Pages: plan.pages}, c.mayOwe(plan.table)
		for index := range plan.ranges {
			part := tableRange{selection: plan.selection, last: index == plan.ranges-1}
			if plan.ranges > 1 {
				part.within = pagesBetween(rest.Page, rest.Page+plan.pagesPerRange)
			}
			if rest.Page += plan.pagesPerRange; resumes {
				part.end = rest.cursor()
			}
			if !yield(part) {
				return
			}
		}
	}
}

func (c *copier) keyRanges(ctx context.Context, plan *tableCopy) iter.Seq[tableRange] {
	return func(yield func(tableRange) bool) {
		for lower := []string(nil); ; {
			upper, err := plan.order.probe(ctx, c.planner, lower, plan.rowsPerRange)
			part := tableRange{
				selection: plan.selection, within: plan.order.between(lower, upper),
				last: upper == nil, end: place{Of: plan.order.digest, After: upper}.cursor(), err: err,
			}
			if !yield(part) || part.last {
				return
			}
			lower = upper
		}
	}
}

// storage is the state of one table's file.
type storage struct {
	OID                uint32
	Bytes, Pages, Rows int64
	Indexes            int
	Rewritten          bool
}

// planCopies runs once the tables are locked, so their structure can no longer change.
func (c *copier) planCopies(ctx context.Context, found survey, tables []*table) ([]*tableCopy, error) {
	structures, err := c.readStructures(ctx, oidsOf(tables)...)
	if err != nil {
		return nil, err
	}
	// The row of pg_class is the snapshot's, while the functions see the present.
	rows, _ := c.readers[0].Query(ctx, `
		SELECT oid, pg_table_size(oid), pg_relation_size(oid) / current_setting('block_size')::int,
		       greatest(reltuples, 0)::bigint,
		       (SELECT count(*) FROM pg_index WHERE indrelid = c.oid), relfilenode <> pg_relation_filenode(oid)
		FROM pg_class c WHERE oid = ANY ($1::oid[])`, oidsOf(leavesOf(tables)))
	listed, err := pgx.CollectRows(rows, pgx.RowToStructByPos[storage])
	if err != nil {
		return nil, err
	}
	files := make(map[uint32]storage, len(listed))
	for _, file := range listed {
		files[file.OID] = file
	}

	copies := make([]*tableCopy, len(tables))
	for i, table := range tables {
		shape := c.publishedPart(found, table, structures[table.OID])
		if copies[i], err = c.planCopy(ctx, found, table, shape); err != nil {
			return nil, err
		}
		if err := c.cut(ctx, copies[i], shape, files); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

func (c *copier) overrides(t *table) bool { return c.queries[t.String()] != "" }

func (c *copier) planCopy(ctx context.Context, found survey, t *table, shape structure) (*tableCopy, error) {
	if !c.overrides(t) {
		selected, err := c.selectFrom(ctx, found, t, shape)
		return &tableCopy{selection: selected, table: t}, err
	}
	relation, err := c.newRelation(ctx, t.Schema, t.Name, shape)
	if err != nil {
		return nil, err
	}
	query := c.queries[t.String()]
	return &tableCopy{selection: &selection{relation: relation, whole: query}, table: t}, c.bindOverride(ctx, relation, query)
}

// bindOverride finds each column among the results of the user's own query.
func (c *copier) bindOverride(ctx context.Context, relation *relation, query string) error {
	described, err := c.readers[0].PgConn().Prepare(ctx, "", query, nil)
	if refusal := refusalOf(err, classBadStatement); refusal != nil {
		return fault.Operator.Errorf("snapshot.select.statement.overrides.%s is not a query that can run: %s", relation.table, refusal.Message)
	}
	if err != nil {
		return err
	}
	for i, column := range relation.table.Columns {
		index := slices.IndexFunc(described.Fields, func(field pgconn.FieldDescription) bool { return field.Name == column.Name })
		if index < 0 && slices.Contains(relation.table.Key, i) {
			return fault.Operator.Errorf("snapshot.select.statement.overrides.%s must select the key's column %s", relation.table, column.Name)
		}
		relation.fields[i].index = index
		relation.table.Partial = relation.table.Partial || index < 0
	}
	return nil
}

// cut decides on the ranges. A range of a partitioned table covers the same pages of every partition.
func (c *copier) cut(ctx context.Context, plan *tableCopy, shape structure, files map[uint32]storage) error {
	var bytes, rows int64
	for _, leaf := range plan.table.leaves() {
		file := files[leaf.OID]
		if file.Rewritten {
			return fault.Transient.Errorf("table %s was rewritten as the snapshot began", leaf)
		}
		bytes, rows = bytes+file.Bytes, rows+file.Rows
		plan.pages, plan.locks = max(plan.pages, file.Pages), plan.locks+1
		if !plan.table.Lockable {
			plan.locks += file.Indexes
		}
	}
	plan.ranges = 1
	shares := bytes / snapshot.RangeBytes
	if c.server.Version < sinceTIDRanges {
		plan.expectedRows = rows
	}
	switch {
	case shares == 0 || plan.pages == 0 || c.overrides(plan.table):
	case c.server.Version >= sinceTIDRanges:
		plan.pagesPerRange = max(plan.pages/shares, 1)
		plan.ranges = int((plan.pages-1)/plan.pagesPerRange) + 1
	case c.resumable() && c.mayOwe(plan.table):
		// The readers' search path may lack the operators of a type that is not built in.
		by, err := c.newOrder(ctx, plan.table, shape, shape.key)
		if err != nil || len(by.schemas) > 0 {
			return err
		}
		const rowsPerPage = 50 // For a table that was never analysed.
		plan.order, plan.ranges, plan.rowsPerRange = by, int(shares), cmp.Or(rows, rowsPerPage*plan.pages)/shares
	}
	return nil
}
