package couchbase

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// CheckServer implements source.Lister.
func (s *Source) CheckServer(ctx context.Context) (fault.Problems, error) { return s.Check(ctx) }

// List implements source.Lister. It has no estimates, for which the user would need another role.
func (s *Source) List(ctx context.Context) (listings []source.Listing, err error) {
	tables, err := s.Tables(ctx)
	for _, table := range tables {
		listings = append(listings, source.Listing{Table: table, Rows: -1})
	}
	return listings, err
}

// Tables returns the collections that are read.
func (s *Source) Tables(ctx context.Context) (tables []*change.Table, err error) {
	looking, err := s.inspect(ctx)
	if err != nil {
		return nil, err
	}
	defer looking.cluster.close()
	for _, id := range looking.ids() {
		tables = append(tables, looking.tables[id])
	}
	return tables, nil
}
