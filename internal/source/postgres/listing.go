package postgres

import (
	"context"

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
	found, err := s.survey(ctx, s.conn)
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
