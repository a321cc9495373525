package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// CheckServer implements source.Lister.
func (s *Source) CheckServer(ctx context.Context) (fault.Problems, error) {
	return s.check(ctx, func(s *session, slot *slot) (fault.Problems, error) {
		r := &review{slot: slot, established: slot != nil}
		if s.reviewVersion(r) && s.settings.Snapshot.Mode != snapshot.InitialOnly {
			s.reviewServer(r)
		}
		return r.blockers, nil
	})
}

// List implements source.Lister.
func (s *Source) List(ctx context.Context) (listings []source.Listing, err error) {
	err = s.withSession(ctx, func(s *session) (err error) {
		listings, err = s.list(ctx)
		return err
	})
	return listings, err
}

func (s *session) list(ctx context.Context) ([]source.Listing, error) {
	found, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.reviewIdentityRules(&review{}, found.tables); err != nil {
		return nil, err
	}
	tables := found.wanted()
	structures, err := s.readStructures(ctx, oidsOf(tables)...)
	if err != nil {
		return nil, err
	}
	sizes, err := s.estimateRows(ctx, tables)
	if err != nil {
		return nil, err
	}
	listings := make([]source.Listing, len(tables))
	for i, t := range tables {
		r := &review{}
		if s.settings.Snapshot.Mode != snapshot.InitialOnly && !found.sends(t) {
			s.reviewCandidate(r, found, t)
		}
		if _, err := s.reviewReading(r, t); err != nil {
			return nil, err
		}
		listings[i] = source.Listing{Table: &change.Table{Schema: t.Schema, Name: t.Name}, Rows: sizes[i]}
		switch described, err := s.newRelation(ctx, t.Schema, t.Name, s.publishedPart(found, t, structures[t.OID])); {
		case err == nil:
			listings[i].Table = described.table
		case fault.ClassOf(s.classify(err)) == fault.Transient:
			return nil, err
		default:
			r.omit("table.include.list", "%v", err)
		}
		for _, skipped := range r.warnings {
			r.omit("table.include.list", "%s", skipped)
		}
		listings[i].Problems = r.omissions
	}
	return listings, nil
}

// Tables returns the tables that would be delivered, as they are now.
func (s *Source) Tables(ctx context.Context) (tables []*change.Table, err error) {
	err = s.withSession(ctx, func(s *session) error {
		found, err := s.survey(ctx)
		if err == nil {
			tables, err = s.describeTables(ctx, found, found.wanted())
		}
		return err
	})
	return tables, err
}

func (s *session) describeTables(ctx context.Context, found survey, tables []*table) ([]*change.Table, error) {
	structures, err := s.readStructures(ctx, oidsOf(tables)...)
	if err != nil {
		return nil, err
	}
	described := make([]*change.Table, len(tables))
	for i, table := range tables {
		relation, err := s.newRelation(ctx, table.Schema, table.Name, s.publishedPart(found, table, structures[table.OID]))
		if err != nil {
			return nil, err
		}
		described[i] = relation.table
	}
	return described, nil
}

// estimateRows has an entry for each table.
func (s *session) estimateRows(ctx context.Context, tables []*table) ([]int64, error) {
	rows, _ := s.conn.Query(ctx, "SELECT oid, greatest(reltuples, pg_stat_get_live_tuples(oid), 0)::bigint FROM pg_class WHERE relkind = 'r'")
	var oid uint32
	var estimate int64
	estimates := map[uint32]int64{}
	_, err := pgx.ForEachRow(rows, []any{&oid, &estimate}, func() error {
		estimates[oid] = estimate
		return nil
	})
	sizes := make([]int64, len(tables))
	for i, table := range tables {
		for _, leaf := range table.leaves() {
			sizes[i] += estimates[leaf.OID]
		}
	}
	return sizes, err
}
