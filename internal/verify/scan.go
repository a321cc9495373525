package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

// pieceRows keeps each read of the source short.
const pieceRows = 50_000

// chooseTables finds the targets, and returns the tables that are wanted or that may share a target with one.
func (r *run) chooseTables(ctx context.Context) (chosen []*change.Table, err error) {
	extents, err := r.scan.Tables(ctx)
	if err != nil {
		return nil, err
	}
	extents = slices.DeleteFunc(extents, func(extent source.Extent) bool { return slices.Contains(r.Uncopied, extent.Table.String()) })
	for _, name := range r.Tables {
		if !slices.ContainsFunc(extents, func(extent source.Extent) bool { return isNamed(extent.Table, name) }) {
			return nil, fault.Operator.Errorf("the source captures no table %s; name one as its events do, such as public.orders", name)
		}
	}
	if len(extents) == 0 {
		return nil, fault.Operator.Errorf("the source captures no table; check its database and its include lists")
	}
	for _, extent := range extents {
		r.sources = append(r.sources, extent.Table.String())
		if r.landmark == nil || len(r.landmark.Key) == 0 {
			r.landmark = extent.Table
		}
		if err := r.reader.announce(extent.Table); err != nil {
			return nil, err
		}
	}
	for _, extent := range extents {
		targets := r.targetsOf(extent.Table.String())
		if len(targets) == 0 || slices.ContainsFunc(targets, func(t *target) bool { return t.wanted && t.obstacle == "" }) {
			chosen = append(chosen, extent.Table)
		}
	}
	return chosen, nil
}

func isNamed(table *change.Table, name string) bool {
	return name == table.String() || name == table.Name
}

func (r *run) targetsOf(table string) []*target {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(r.targets), func(t *target) bool { return !slices.Contains(t.sources, table) })
}

// bindWhole returns the step of the rows that are read from the source's tables.
func (r *run) bindWhole(b *binding) plan.Step {
	t := b.target
	if !slices.Contains(t.sources, b.from.String()) {
		rows, _ := r.catalog.Mapping()
		t.sources = append(t.sources, b.from.String())
		t.wanted = t.wanted || len(r.Tables) == 0 || slices.ContainsFunc(r.Tables, func(name string) bool { return isNamed(b.from, name) })
		t.keepsDeleted = t.keepsDeleted || keepsDeleted(r.Planner, rows, b.from)
	}
	if t.layout == nil {
		t.layout = b.layout
		t.noteOmissions()
	}
	switch {
	case b.refusal != nil:
		t.obstacle = b.refusal.Error()
	case !t.matches(b.layout):
		t.obstacle = reshaped
	}
	if t.obstacle != "" || b.write.Op == change.Copy {
		return pass
	}
	return func(env *plan.Env) error {
		if err := b.fill(env, b.write.Values, nil); err != nil {
			return err
		}
		return r.reader.take(b)
	}
}

func (t *target) noteOmissions() {
	if t.keepsDeleted {
		t.note("the pipeline does not delete rows, so those that only the copy has are not counted")
	}
	if t.columns != nil && !t.findsRows() && len(t.lacks()) == 0 {
		t.obstacle = "the pipeline does not write the columns by which its rows are found"
	}
	for i, column := range t.columns {
		if column.Presence != sink.Stored || slices.Contains(t.compared, i) {
			continue
		}
		t.note(fmt.Sprintf("column %s describes a change rather than a row, and is not compared", column.Name))
		if t.keyless() || slices.Contains(t.key(), i) {
			t.obstacle = "its rows have no key that the source can give again"
		}
	}
}

// compare reads both ends, and settles the keys on which they disagree.
func (r *run) compare(ctx context.Context, tables []*change.Table) error {
	expected, found := &spill{seed: r.seed}, &spill{seed: r.seed}
	defer expected.close()
	defer found.close()

	announced := r.unreadTargets()
	group, groupCtx := fault.NewGroup(ctx)
	group.Go(func() error { return r.scanSource(groupCtx, tables, expected) })
	group.Go(func() error { return r.scanCopy(groupCtx, announced, found) })
	if err := group.Wait(); err != nil {
		return err
	}
	// Some targets are known only once a row has been led to them.
	if err := r.scanCopy(ctx, r.unreadTargets(), found); err != nil {
		return err
	}
	return r.match(ctx, expected, found)
}

func (r *run) unreadTargets() []*target {
	return slices.DeleteFunc(r.wantedTargets(), func(t *target) bool { return t.held != nil || t.obstacle != "" || !t.findsRows() })
}

func (r *run) scanSource(ctx context.Context, tables []*change.Table, into *spill) error {
	digests, origin := digester{seed: r.seed}, []byte{}
	for _, table := range tables {
		number := slices.Index(r.sources, table.String())
		r.reader.take = func(b *binding) error {
			if b.target.Rows++; b.columns == nil {
				return nil
			}
			origin = r.reader.appendOrigin(origin[:0], number, false)
			return into.add(entry{key: digests.key(b.target, b.layout, b.cells), origin: origin, number: digests.row(b.layout, b.cells)})
		}
		piece := source.Piece{Table: table.String(), Rows: pieceRows}
		for last := false; !last; {
			piece.Sees, _ = r.watch.position()
			reach, err := r.scan.Read(ctx, piece, r.reader)
			if err != nil {
				return fmt.Errorf("read table %s of the source: %w", table, err)
			}
			piece.From, last = reach.Next, reach.Last
		}
	}
	return nil
}

func (r *run) scanCopy(ctx context.Context, targets []*target, into *spill) (err error) {
	digests := digester{seed: r.seed}
	for _, t := range targets {
		if t.held, err = r.audit.Find(ctx, t.write); err != nil {
			return err
		}
		if !sameColumns(t.held.Columns(), t.columns) {
			return fault.Transient.Errorf("table %s of the copy was altered meanwhile; verify again", t.Copy)
		}
		if err := t.held.Scan(ctx, func(cells sink.Cells) error {
			return into.add(entry{key: digests.key(t, t.layout, cells), number: digests.row(t.layout, cells)})
		}); err != nil {
			return fmt.Errorf("read table %s of the copy: %w", t.Copy, err)
		}
	}
	return nil
}
