package mongodb

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// CheckServer implements source.Lister.
func (s *Source) CheckServer(ctx context.Context) (problems fault.Problems, err error) {
	err = s.withServer(ctx, func(server *server) (err error) {
		_, problems, err = s.review(ctx, server)
		return err
	})
	s.SetFindings(nil) // They are about single collections.
	return problems, err
}

// List implements source.Lister.
func (s *Source) List(ctx context.Context) (listings []source.Listing, err error) {
	err = s.withServer(ctx, func(server *server) error {
		found, err := s.survey(ctx, server)
		if err != nil {
			return err
		}
		for _, collection := range found.captured {
			listing := source.Listing{Table: s.tableOf(collection.namespace)}
			if listing.Rows, err = server.estimate(ctx, collection.namespace); err != nil {
				return err
			}
			if collection.unrecorded && s.settings.images.needRecording() {
				listing.Problems = problem(modeProperty, "%s", imagesRemedy([]surveyed{collection}))
			}
			listings = append(listings, listing)
		}
		for _, name := range found.eventless {
			listings = append(listings, source.Listing{Table: s.tableOf(name), Rows: -1, Problems: problem("collection.include.list",
				"a change stream tells nothing of %s, which is a view or a time series; leave it out", name)})
		}
		return nil
	})
	return listings, err
}

// Tables returns those of the captured collections that exist.
func (s *Source) Tables(ctx context.Context) (tables []*change.Table, err error) {
	err = s.withServer(ctx, func(server *server) error {
		found, err := s.survey(ctx, server)
		for _, collection := range found.captured {
			tables = append(tables, s.tableOf(collection.namespace))
		}
		return err
	})
	return tables, err
}

func (s *Source) tableOf(name namespace) *change.Table {
	return s.settings.documents.Collection(name.Database, name.Collection).Table
}
