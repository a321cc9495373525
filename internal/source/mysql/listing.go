package mysql

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// CheckServer implements source.Lister.
func (s *Source) CheckServer(ctx context.Context) (fault.Problems, error) { return s.check(ctx, false) }

// List implements source.Lister.
func (s *Source) List(ctx context.Context) (listings []source.Listing, err error) {
	err = s.withSession(ctx, func(s *session) (err error) {
		listings, err = s.list(ctx)
		return err
	})
	return listings, err
}

func (s *session) list(ctx context.Context) (listings []source.Listing, err error) {
	account, err := currentAccount(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	found, err := s.survey(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	looking := &scan{session: s, shown: map[catalog.Name]*shownTable{}}
	for _, table := range found.captured() {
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
