package postgres

import (
	"context"
	"reflect"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// scanPlan says how the pieces of one table are read, for as long as the table has the stamp.
type scanPlan struct {
	*selection
	table *table
	stamp string
	// orderName and filter are those of the pieces.
	orderName, filter string

	// order is that of the key's columns. It is nil for a table with no key.
	order       *order
	key         []change.Column
	rowsPerPage int64
	// seen is a checkpoint whose changes are known to be visible.
	seen change.Checkpoint
}

func (p *scanPlan) outdate() {
	if p != nil {
		p.stamp = ""
	}
}

// stampOf returns a text that changes with any DDL that bears on reading a table. It is empty if the transaction's view is
// older than a rename, or than a rewrite, which would make the table look empty.
func (s *session) stampOf(ctx context.Context, t *table) (stamp string, err error) {
	err = s.conn.QueryRow(ctx, `
		WITH RECURSIVE tree (member) AS (
		    SELECT $1::oid
		    UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = member JOIN pg_class c ON c.oid = inhrelid AND relispartition)
		SELECT CASE WHEN to_regclass($2) = $1::oid AND bool_and(relkind <> 'r' OR relfilenode = pg_relation_filenode(member)) THEN concat_ws(' ',
		    (SELECT `+catalogRows+` FROM pg_class c WHERE oid = $1::oid), sum(member::bigint + relfilenode::bigint),
		    (SELECT sum(xmin::text::bigint) FROM pg_index WHERE indrelid = $1::oid),
		    (SELECT sum(xmin::text::bigint) FROM pg_enum), (SELECT sum(xmin::text::bigint) FROM pg_publication),
		    (SELECT sum(xmin::text::bigint) FROM pg_publication_rel)) ELSE '' END
		FROM tree JOIN pg_class leaf ON leaf.oid = member`, t.OID, t.SQL).Scan(&stamp)
	return stamp, err
}

func (s *scan) plan(ctx context.Context, piece source.Piece) (*scanPlan, error) {
	old := s.plans[piece.Table]
	if old != nil && old.stamp != "" && old.orderName == piece.Order && old.filter == piece.Filter {
		return old, nil
	}
	// One view keeps the stamp and the structure in step.
	if _, err := s.conn.Exec(ctx, beginView); err != nil {
		return nil, err
	}
	plan, err := s.newPlan(ctx, piece)
	if err != nil {
		return nil, err
	}
	if old != nil && reflect.DeepEqual(old.relation.table, plan.relation.table) {
		plan.relation.table = old.relation.table
	}
	s.plans[piece.Table] = plan
	_, err = s.conn.Exec(ctx, "COMMIT")
	return plan, err
}

func (s *scan) newPlan(ctx context.Context, piece source.Piece) (plan *scanPlan, err error) {
	if err := s.refresh(ctx); err != nil {
		return nil, err
	}
	tables := s.found.delivered()
	index := slices.IndexFunc(tables, func(t *table) bool { return t.String() == piece.Table })
	if index < 0 {
		return nil, fault.BadRecord.Errorf("table %s does not exist or is not captured", piece.Table)
	}
	t := tables[index]
	plan = &scanPlan{table: t, orderName: piece.Order, filter: piece.Filter}
	if plan.stamp, err = s.stampOf(ctx, t); err != nil {
		return nil, err
	}
	if plan.stamp == "" {
		return nil, errOutdated
	}
	structures, err := s.readStructures(ctx, t.OID)
	if err != nil {
		return nil, err
	}
	shape := s.publishedPart(s.found, t, structures[t.OID])
	if plan.selection, err = s.selectFrom(ctx, s.found, t, shape); err != nil {
		return nil, s.refusing(err)
	}
	if t.RowSecurity {
		return nil, fault.BadRecord.Errorf("row-level security would hide rows of table %s; run: ALTER ROLE %s BYPASSRLS;", t, s.server.Role)
	}
	if piece.Filter != "" {
		// A filter that parses both bare and in brackets cannot reach out of them.
		if _, err := s.conn.PgConn().Prepare(ctx, "", "SELECT FROM "+t.only()+" WHERE "+piece.Filter, nil); err != nil {
			return nil, err
		}
	}
	// A table that was never analysed is taken to have narrow rows.
	err = s.conn.QueryRow(ctx, `SELECT greatest(sum(CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples / relpages ELSE 100 END), 1)::bigint
		FROM pg_class WHERE oid = ANY ($1::oid[])`, oidsOf(t.leaves())).Scan(&plan.rowsPerPage)
	if err != nil {
		return nil, err
	}
	return plan, s.planOrder(ctx, plan, shape)
}

func (s *scan) planOrder(ctx context.Context, plan *scanPlan, shape structure) (err error) {
	described := plan.relation.table
	key := described.RowKey()
	if plan.orderName != "" {
		key = []int{slices.IndexFunc(described.Columns, func(column change.Column) bool { return column.Name == plan.orderName })}
		if key[0] < 0 {
			return fault.BadRecord.Errorf("table %s has no captured column %s to be ordered by", plan.table, plan.orderName)
		}
	}
	if len(key) == 0 {
		return nil
	}
	var names []string
	for _, index := range key {
		plan.key, names = append(plan.key, described.Columns[index]), append(names, described.Columns[index].Name)
	}
	plan.order, err = s.newOrder(ctx, plan.table, shape, names)
	return err
}

// refusing makes an error that would stop the connector blame a request instead. Any other is left for Read to classify.
func (s *Source) refusing(err error) error {
	if classified := s.classify(err); fault.ClassOf(classified) == fault.Operator {
		return fault.BadRecord.Errorf("%s", classified.Error())
	}
	return err
}
