package mysql

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// CheckServer implements source.Lister.
func (s *Source) CheckServer(ctx context.Context) (fault.Problems, error) { return s.check(ctx, false) }

// Each table takes round trips of its own, so a long list is shared among some connections.
const (
	mostShares = 4
	leastShare = 100
)

// inShares reads something about each share of some tables, all at once, and returns the results in the tables' order.
func inShares[T any](
	ctx context.Context, tables []surveyedTable, read func(context.Context, []surveyedTable) ([]T, error),
) ([]T, error) {
	shares := slices.Collect(slices.Chunk(tables, max(len(tables)/mostShares+1, leastShare)))
	results := make([][]T, len(shares))
	readers, ctx := fault.NewGroup(ctx)
	for i, share := range shares {
		readers.Go(func() (err error) {
			results[i], err = read(ctx, share)
			return err
		})
	}
	err := readers.Wait()
	return slices.Concat(results...), err
}

// List implements source.Lister.
func (s *Source) List(ctx context.Context) ([]source.Listing, error) {
	var found survey
	if err := s.withSession(ctx, func(s *session) (err error) {
		found, err = s.survey(ctx, s.conn)
		return err
	}); err != nil {
		return nil, err
	}
	return inShares(ctx, found.captured(), func(ctx context.Context, share []surveyedTable) (listings []source.Listing, err error) {
		err = s.withSession(ctx, func(s *session) (err error) {
			listings, err = s.list(ctx, share)
			return err
		})
		return listings, err
	})
}

func (s *session) list(ctx context.Context, tables []surveyedTable) (listings []source.Listing, err error) {
	account, err := currentAccount(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	looking := &scan{session: s, shown: map[catalog.Name]*shownTable{}}
	for _, table := range tables {
		listing := source.Listing{Table: &change.Table{Database: table.name.Database, Name: table.name.Table}, Rows: table.rows}
		r := &review{session: s, account: account}
		switch shown, err := looking.show(ctx, table.name); {
		case isGone(err), err == nil && shown.structure.Sequence:
			continue
		case err == nil:
			listing.Table = shown.table
			if err := r.reviewEngines([]surveyedTable{table}); err != nil {
				return nil, err
			}
		case isDenied(err):
			r.blockUnreadable(table.name)
		case fault.ClassOf(err) == fault.Transient || ctx.Err() != nil:
			return nil, err
		default:
			r.block("table.include.list", "%v", err)
		}
		listing.Problems = r.problems
		listings = append(listings, listing)
	}
	return listings, nil
}

// Tables returns the tables that would be delivered, as they are now.
func (s *Source) Tables(ctx context.Context) (tables []*change.Table, err error) {
	err = s.withSession(ctx, func(s *session) error {
		today, err := s.readCatalog(ctx)
		if err != nil {
			return err
		}
		for _, table := range today.Tables() {
			if captured, err := s.captures(table.Name); err != nil {
				return err
			} else if !captured || table.Sequence {
				continue
			}
			relation, err := s.newRelation(table)
			if err != nil {
				return err
			}
			tables = append(tables, relation.table)
		}
		return nil
	})
	return tables, err
}
