package mongodb

import (
	"context"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// copyDue copies what the position says is due. Some of it may stay so, for after the stream has had a turn.
func (s *session) copyDue(ctx context.Context) error {
	if !s.at.progress.begun() {
		if err := s.copyWhole(ctx); err != nil || !s.at.progress.begun() {
			return err
		}
	}
	return s.resumeSnapshot(ctx)
}

func (s *session) copyWhole(ctx context.Context) error {
	if s.at.snapshotDue {
		if err := source.Delay(ctx, s.settings.snapshot.Delay); err != nil {
			return err
		}
		s.at.due = nil
	}
	c := newCopier(s)
	c.inParts = s.at.progress != nil
	err := s.eachCopied(ctx, func(collection surveyed) error {
		if !s.at.snapshotDue && !slices.Contains(s.at.due, collection.namespace) {
			return nil
		}
		return c.add(ctx, collectionCopy{surveyed: collection, announced: true})
	})
	if err != nil {
		return err
	}
	return c.runSnapshot(ctx, nil)
}

// resumeSnapshot announces nothing, since a replica has committed the notices with the first part.
func (s *session) resumeSnapshot(ctx context.Context) error {
	c := newCopier(s)
	c.inParts = true
	err := s.eachCopied(ctx, func(collection surveyed) error {
		from, left := s.at.progress.remainder(collection.namespace)
		if !left {
			return nil
		}
		return c.add(ctx, collectionCopy{surveyed: collection, from: from, owed: s.mayOwe(collection.namespace)})
	})
	if err != nil {
		return err
	}
	return c.runSnapshot(ctx, s.at.due)
}

// runSnapshot ends at a position that has no snapshot due.
func (c *copier) runSnapshot(ctx context.Context, stillDue []namespace) error {
	done := c.at
	done.snapshotDue, done.progress, done.due = false, nil, stillDue
	err := c.run(ctx, done)
	c.snapshotTaken = c.snapshotTaken || !c.at.snapshotDue
	return err
}

// mayOwe reports whether a backfill can stand in for a copy. On a sharded cluster, each of its pieces might wait ten
// seconds for a quiet shard.
func (s *session) mayOwe(name namespace) bool {
	return s.settings.snapshot.Resumable() && s.settings.snapshot.Mode != snapshot.InitialOnly && !s.server.sharded() &&
		s.settings.snapshotFilters[name.String()] == nil
}

// eachCopied visits the collections that the snapshot's settings include.
func (s *session) eachCopied(ctx context.Context, visit func(surveyed) error) (err error) {
	if s.found, err = s.survey(ctx, s.server); err != nil {
		return err
	}
	for _, collection := range s.copyable() {
		copied, err := s.settings.snapshot.Copies(collection.String())
		if copied {
			err = visit(collection)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyable lists, in order, the captured collections and the mirrored ones that do not exist. A copy finds each of
// those empty, and so empties its table.
func (s *session) copyable() []surveyed {
	all := slices.Clone(s.found.captured)
	for _, name := range s.at.mirrored.Names {
		if !slices.ContainsFunc(s.found.captured, func(collection surveyed) bool { return collection.namespace == name }) {
			all = append(all, surveyed{namespace: name})
		}
	}
	slices.SortFunc(all, func(a, b surveyed) int { return a.compare(b.namespace) })
	return all
}

// resync copies every collection at a new position, which reaches the sink no sooner than the order to empty them.
func (s *session) resync(ctx context.Context) error {
	c := newCopier(s)
	c.truncates, s.at.selection = !s.settings.Mirror && !s.settings.Skips(change.Truncate), s.settings.selection.String()
	// The first survey is older than the position, so it may lack a collection of which the stream says nothing.
	var err error
	if s.found, err = s.survey(ctx, s.server); err != nil {
		return err
	}
	for _, collection := range s.copyable() {
		if slices.Contains(s.settings.filter.signals, collection.namespace) {
			continue
		}
		if err := c.add(ctx, collectionCopy{surveyed: collection, announced: true}); err != nil {
			return err
		}
	}
	return c.runSnapshot(ctx, nil)
}

// copyRequested leaves no trace in the position, since whoever asked will ask again after a crash.
func (s *session) copyRequested(ctx context.Context) error {
	var copies []collectionCopy
	var filtered bool
	for _, name := range slices.Sorted(maps.Keys(s.request.Queries)) {
		index := slices.IndexFunc(s.found.captured, func(collection surveyed) bool { return collection.String() == name })
		if index < 0 {
			return notCaptured(name)
		}
		filter, err := parseFilter(name, s.request.Queries[name])
		if err != nil {
			return err
		}
		copies = append(copies, collectionCopy{surveyed: s.found.captured[index], filter: filter, announced: true})
		filtered = filtered || filter != nil
	}
	if err := newStream(s).run(ctx); err != nil {
		return err
	}
	c := newCopier(s)
	for _, next := range copies {
		if err := c.add(ctx, next); err != nil {
			return err
		}
	}
	return blameFilter(c.run(ctx, s.at), filtered)
}
