package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	stillCopied = "the pipeline has yet to finish copying it; verify again when it has"
	behind      = "the copy is behind the source; verify again once its pipeline has caught up"
	unsettled   = "some rows could not be pinned down, because they kept changing or were not found again; verify again"
	sharedKey   = "several rows of the source have one key in the copy, which cannot hold them all; give it a key that is unique"
	unplaced    = "the copy stores no position of this source under the pipeline's name, so changes that are held up on their way " +
		"count as differences; for a direct pipeline, give the same arguments or --name as it has"
)

// settle reads suspects again and again, until each is found equal, proven different or given up.
func (r *run) settle(ctx context.Context, suspects []*suspect) error {
	for paused := false; len(suspects) > 0; {
		if err := r.readRound(ctx, suspects); err != nil {
			return err
		}
		before := len(suspects)
		if suspects = slices.DeleteFunc(suspects, r.acquit); paused && len(suspects) < before {
			r.stalled, r.fruitless = 0, 0
		}
		proven, err := r.prove(ctx, suspects)
		if err != nil {
			return err
		}
		closed, err := r.sentence(ctx, proven)
		if err != nil {
			return err
		}
		suspects = slices.DeleteFunc(suspects, func(s *suspect) bool { return closed[s] })
		switch paused = false; {
		case len(suspects) == 0, len(closed) < len(proven): // A repair is checked at once.
		case r.exhausted():
			r.giveUp(suspects)
			return nil
		default:
			if err := r.pause(ctx); err != nil {
				return err
			}
			paused = true
		}
	}
	return nil
}

// readRound reads suspects at both ends, and then their histories up to that moment.
func (r *run) readRound(ctx context.Context, suspects []*suspect) error {
	if err := r.locateCopy(ctx); err != nil {
		return err
	}
	if err := r.consult(suspects); err != nil { // The log may know an origin by now.
		return err
	}
	keyed := map[string]*suspect{}
	for _, s := range suspects {
		if s.source, s.copy = nil, nil; !s.keyless() {
			keyed[s.id] = s
		}
	}
	if err := r.fetchCopy(ctx, suspects, keyed); err != nil {
		return err
	}
	if err := r.fetchSource(ctx, keyed); err != nil {
		return err
	}
	if err := r.fence(ctx); err != nil {
		return err
	}
	return r.consult(suspects)
}

func (r *run) fetchCopy(ctx context.Context, suspects []*suspect, keyed map[string]*suspect) error {
	digests := digester{seed: r.seed}
	for t, group := range byTarget(suspects) {
		var keys []sink.Cells
		asked := map[string]*suspect{}
		for _, s := range group {
			if key := t.keyCells(s.id); keyed[s.id] != nil && allKnown(key) {
				keys, asked[s.id] = append(keys, key), s
			}
		}
		if len(keys) == 0 {
			continue
		}
		if err := t.held.Fetch(ctx, keys, func(cells sink.Cells) error {
			if s := asked[string(digests.key(t, t.layout, cells))]; s != nil {
				s.copy = append(s.copy, cloneCells(cells))
			}
			return nil
		}); err != nil {
			return fmt.Errorf("read table %s of the copy: %w", t.Copy, err)
		}
	}
	return nil
}

func (r *run) fetchSource(ctx context.Context, keyed map[string]*suspect) error {
	keys := map[int64][][]change.Value{}
	for _, s := range keyed {
		if s.asked = len(s.origin) > 0; !s.asked {
			continue
		}
		table, list := change.CutItem(s.origin)
		// The source's table has no key if the sink's settings choose one. It is then read whole.
		if key := change.Items(list); key != nil {
			keys[table.Number] = append(keys[table.Number], key)
		} else {
			keys[table.Number] = nil
		}
	}
	digests := digester{seed: r.seed}
	r.reader.take = func(b *binding) error {
		if s := keyed[string(digests.key(b.target, b.layout, b.cells))]; s != nil {
			s.source = append(s.source, cloneCells(b.cells))
		}
		return nil
	}
	for table, some := range keys {
		piece := source.Piece{Table: r.sources[table], Keys: some}
		piece.Sees, _ = r.watch.position()
		if _, err := r.scan.Read(ctx, piece, r.reader); err != nil {
			return fmt.Errorf("read table %s of the source: %w", piece.Table, err)
		}
	}
	return nil
}

// consult brings the histories of suspects up to date.
func (r *run) consult(suspects []*suspect) error {
	for t, group := range byTarget(suspects) {
		shaken, owed := r.watch.historyOf(t).shaken, r.isOwed(t)
		for _, s := range group {
			s.history, s.changes, s.shown = history{last: shaken, shaken: shaken, owed: owed}, 0, false
		}
	}
	digests := digester{seed: r.seed}
	return r.watch.replay(suspects, func(s *suspect, e entry) {
		s.last, s.origin, s.shown = max(s.last, e.number), append(s.origin[:0], e.origin...), s.shown || s.holds(e.version, &digests)
		s.changes++
	})
}

// quiet reports whether the source held one version of a key throughout the latest round, which the copy should have had.
func (r *run) quiet(s *suspect) bool {
	if s.keyless() {
		return s.sourceKnown() && s.changes < max(s.lacking, -s.lacking)
	}
	return s.sourceKnown() && s.last <= r.applied
}

// acquit reports whether a suspect needs no further round, since nothing can be proven against it.
func (r *run) acquit(s *suspect) bool {
	switch following := r.caughtUp || !r.positioned && !s.keyless(); {
	case s.obstacle != "":
	case len(s.source) > 1:
		s.leaveOpen(sharedKey)
	case s.agrees() && r.positioned && len(s.origin) == 0 && s.last == 0 && !s.mended && !s.owed:
		// Nothing has removed this row from the copy, so it may be that its key does not find it.
		s.leaveOpen(unsettled)
	case s.agrees():
	case s.owed:
		s.leaveOpen(stillCopied)
	case r.quiet(s), !following, s.keyless() && !s.sourceKnown(), !s.keyless() && !s.shown:
		return false
	}
	if s.mended {
		s.proof.Mended = true
		s.add(*s.proof)
	}
	return true
}

// prove returns the suspects that are different.
func (r *run) prove(ctx context.Context, suspects []*suspect) ([]*suspect, error) {
	proven := slices.DeleteFunc(slices.Clone(suspects), func(s *suspect) bool { return !r.quiet(s) })
	if !r.positioned && (!r.exhausted() || len(proven) < len(suspects)) {
		return nil, nil
	}
	for t := range byTarget(proven) {
		if err := r.checkStructure(ctx, t); err != nil {
			return nil, err
		}
		if !r.positioned {
			t.note(unplaced)
		}
	}
	return slices.DeleteFunc(proven, func(s *suspect) bool { return s.obstacle != "" }), nil
}

func (r *run) giveUp(suspects []*suspect) {
	for _, s := range suspects {
		if r.caughtUp && r.stalled < pausesInPatience {
			s.leaveOpen(unsettled)
		} else {
			s.leaveOpen(behind)
		}
	}
}
