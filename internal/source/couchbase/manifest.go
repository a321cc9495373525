package couchbase

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/handler"
)

// followManifest acts on the first word of a change to the collections. Every vBucket repeats it, in its own time.
func (s *session) followManifest(next *event) error {
	if next.manifest > s.manifest {
		s.manifest, s.opening = next.manifest, nil
	}
	switch next.kind {
	case scopeCreated:
		s.scopes[next.scope] = string(next.Key)
	case collectionCreated:
		return s.create(next.collection, s.scopes[next.scope], string(next.Key))
	case collectionDropped:
		return s.drop(next.collection)
	default:
	}
	return nil
}

func (s *session) create(id uint32, scope, name string) error {
	if s.tables[id] != nil || s.gone[id] || scope == "" || !s.selection.takes(scope, name) {
		return nil
	}
	for other, table := range s.tables {
		if table.Schema != scope || table.Name != name {
			continue
		}
		if other > id { // Ids only rise, so this one has been replaced since.
			return nil
		}
		if err := s.drop(other); err != nil {
			return err
		}
	}
	s.tables[id], s.opening = handler.NewTable(s.Bucket, scope, name), nil
	return nil
}

func (s *session) drop(id uint32) error {
	table := s.tables[id]
	if s.gone[id] = true; table == nil {
		return nil
	}
	if s.sharesTopic(table, s.tables) {
		return errSelectionChanged // The next session starts over.
	}
	s.announce(change.Truncate, table)
	delete(s.tables, id)
	s.opening = nil
	return nil
}

func (s *session) readCatalog(ctx context.Context) (catalog, error) {
	manifest, err := s.cluster.manifest(ctx)
	return s.catalogOf(manifest, s.cluster.dcp.HasCollectionsSupport()), err
}
