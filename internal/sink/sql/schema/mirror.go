package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// planMirror finds the table that mirrors the request's, or a name for a new one.
func (p *planner) planMirror(ctx context.Context) error {
	known, err := p.recall(ctx)
	if err != nil {
		return err
	}
	if known == nil {
		return p.begin(ctx, &entry{id: digest(p.Pipeline, p.Source, p.sourceID()), pipeline: p.Pipeline})
	}
	found, err := p.settle(ctx, known)
	if err != nil {
		return err
	}
	if !found.exists {
		if p.Op != change.Copy && p.Op != change.Truncate {
			return stop(fmt.Sprintf("the table that mirrors %s is gone; restore it, or start a new pipeline to copy it again. "+
				"To keep only the changes from now on", p.Source), known.forget())
		}
		return p.begin(ctx, known)
	}

	p.plan.table, p.plan.name, p.plan.before = found, found.name, known.clone()
	f := &follower{planner: p, entry: known, table: found}
	// A replaced table's changes come in a replay, or after a copy with which it takes its name back.
	returns := p.Op == change.Copy && !f.replaying()
	if p.removes() || slices.Contains(known.FormerIDs, p.Table.ID) && !returns {
		return f.mapOnly()
	}
	p.plan.entry = known
	if p.Table.ID != 0 && p.Table.ID != known.SourceID {
		known.replace(p.Table.ID)
	}
	if err := f.followName(ctx); err != nil {
		return err
	}
	return f.follow(ctx)
}

func (p *planner) sourceID() string { return strconv.FormatUint(p.Table.ID, 10) }

// recall finds the request's entry by the table's ID, or else by its name.
func (p *planner) recall(ctx context.Context) (*entry, error) {
	entries, err := p.entries(ctx, "pipeline = ? AND (source = ? OR source_id = ? AND source_id <> '0')", p.Pipeline, p.Source, p.sourceID())
	if err != nil {
		return nil, err
	}
	var named *entry
	for _, candidate := range entries {
		switch {
		case candidate.pipeline != p.Pipeline:
		case p.Table.ID != 0 && candidate.SourceID == p.Table.ID:
			return candidate, nil
		case candidate.Source == p.Source && (named == nil || named.Target == tableName{}):
			named = candidate
		}
	}
	if named != nil || p.Table.ID == 0 || p.Op == change.Copy {
		return named, nil
	}
	return nil, p.refuseReplaced(ctx)
}

// refuseReplaced stops a renamed table whose rows were given up when a newcomer took its name.
func (p *planner) refuseReplaced(ctx context.Context) error {
	entries, err := p.entries(ctx, "pipeline = ? AND state LIKE ?", p.Pipeline, `%"formerIds"%`)
	for _, replaced := range entries {
		if slices.Contains(replaced.FormerIDs, p.Table.ID) {
			return fault.Operator.Errorf("%s was once named %s, and its rows in the mirror were replaced by those of the table "+
				"that took that name; start a new pipeline to copy it again", p.Source, replaced.Source)
		}
	}
	return err
}

// replace passes the entry to another source table of the same name, whose column IDs mean nothing to it.
func (e *entry) replace(id uint64) {
	if e.SourceID != 0 {
		e.FormerIDs = append(slices.DeleteFunc(slices.Clone(e.FormerIDs), func(former uint64) bool { return former == id }), e.SourceID)
		e.Columns = nil
	}
	e.SourceID = id
}

// begin creates a table, or adopts an empty one.
func (p *planner) begin(ctx context.Context, e *entry) error {
	found, err := p.choose(ctx, e)
	if err != nil {
		return err
	}
	if err := p.refuseForeign(ctx, found, e); err != nil {
		return err
	}
	p.plan.table, p.plan.name = found, found.name
	e.state = state{Source: p.Source, SourceID: p.Table.ID, Created: !found.exists}
	f := &follower{planner: p, entry: e, table: found, adopting: found.exists}
	if p.removes() {
		return f.mapOnly()
	}
	p.plan.entry = e
	return f.follow(ctx)
}

// mirrorName is the name that a table gets unless another has it.
func (d Dialect) mirrorName(source *change.Table) tableName {
	name := tableName{source.Schema, source.Name}
	if d != PostgreSQL {
		name = name.flatten()
	}
	if strings.HasPrefix(d.fold(name.Table), "_rowtide") {
		name.Table = d.distinct(name.Table, source.String())
	}
	return tableName{d.legal(name.Schema), d.legal(name.Table)}
}

// choose returns the table at the request's own name, or at a marked one if that mirrors a table whose name only
// folds to the same.
func (p *planner) choose(ctx context.Context, e *entry) (*table, error) {
	found, err := p.inspect(ctx, p.Dialect.mirrorName(p.Table))
	if err != nil {
		return nil, err
	}
	writers, err := p.writersOf(ctx, found.name)
	clashes := func(w *entry) bool { return w.pipeline == p.Pipeline && w.id != e.id && w.Source != p.Source }
	if err != nil || !slices.ContainsFunc(writers, clashes) {
		return found, err
	}
	return p.inspect(ctx, tableName{found.name.Schema, p.Dialect.distinct(found.name.Table, p.Source)})
}

// refuseForeign stops a mirror from taking a table that holds, or will get, somebody else's rows.
func (p *planner) refuseForeign(ctx context.Context, found *table, e *entry) error {
	if !found.exists {
		return nil
	}
	if err := p.refuseFilled(ctx, found, p.Source); err != nil {
		return err
	}
	writers, err := p.writersOf(ctx, found.name)
	for _, writer := range writers {
		if writer.id != e.id {
			return stop(fmt.Sprintf("table %s is written by pipeline %s, so %s cannot be mirrored into it. If that pipeline is gone",
				p.Dialect.qualify(found.name), writer.pipeline, p.Source), writer.forget())
		}
	}
	return err
}

// errFilled marks the refusal to overwrite a table.
var errFilled = errors.New("holds rows that this pipeline did not write")

func (c *Catalog) refuseFilled(ctx context.Context, found *table, source string) error {
	filled, err := c.filled(ctx, found)
	if !filled {
		return err
	}
	return fault.Operator.Errorf("table %s %w, so %s cannot be mirrored into it; empty it, or to keep them run: %s",
		c.Dialect.qualify(found.name), errFilled, source, script(c.Dialect.setAside(found)...))
}

func (d Dialect) setAside(t *table) []string { return d.alter(t, d.asideName(t)) }

func (d Dialect) asideName(t *table) tableName {
	const suffix = "_old"
	return tableName{t.name.Schema, d.clip(t.name.Table, len(suffix)) + suffix}
}

// followName renames the target after its source.
func (f *follower) followName(ctx context.Context) error {
	if f.entry.Source == f.Source {
		return nil
	}
	found, err := f.choose(ctx, f.entry)
	if err != nil {
		return err
	}
	taken := found.exists && found.name != f.table.name
	if f.nameIsOutdated(taken) {
		return nil
	}
	if taken {
		return stop(fmt.Sprintf("%s was renamed to %s, but table %s exists already", f.entry.Source, f.Source,
			f.Dialect.qualify(found.name)), f.Dialect.setAside(found)...)
	}
	f.entry.FormerSources = append(missing(f.entry.FormerSources, []string{f.Source}), f.entry.Source)
	f.entry.Source, f.plan.name = f.Source, found.name
	f.renames = append(missing(f.renames, []string{f.entry.id}), f.entry.id)
	return f.provideSchema(ctx, found.name.Schema)
}

// nameIsOutdated tells a name that the table has given up since the request from one that it has taken back. Another table
// may have taken it in the mirror.
func (f *follower) nameIsOutdated(taken bool) bool {
	switch {
	case !slices.Contains(f.entry.FormerSources, f.Source):
		return false
	case !f.Table.FromMySQL():
		// PostgreSQL's rows may bear one at any time, but its notices come from the catalog as it is now.
		return f.replaying() || taken && f.Op != change.Describe && f.Op != change.Copy
	case f.Op == change.Describe && f.Settled:
		// MySQL describes a table at each rename, and a replay follows those one by one, except where it finds them done.
		return f.replaying() && taken && !slices.Contains(f.renames, f.entry.id)
	default:
		return f.replaying() // To follow it would start the replay again.
	}
}

// replaying reports whether the table may have been changed for rows that were never committed.
func (f *follower) replaying() bool { return f.entry.ChangedAt == digest(string(f.Checkpoint)) }

// observe completes a mirror's entry with what its table has become.
func (c *Catalog) observe(plan *Plan, result *table) {
	plan.entry.Layout = result.columnNames()
	if plan.creates {
		plan.entry.DeferredKey = plan.deferredKey
	}
	for _, known := range plan.entry.Columns {
		if found := c.Dialect.find(result, known.Target); found != nil && known.TargetType == "" {
			known.TargetType = found.SQL
		}
	}
}
