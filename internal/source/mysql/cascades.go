package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/cascade"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/internal/source/mysql/myvalue"
)

// parent is how the rows of one table map set off the foreign keys that the sink follows, as of a revision of the structure.
type parent struct {
	revision uint64
	// referenced is empty if they set off none. The rest is planned with the first rows.
	referenced []int
	table      *change.Table
	reader     *myvalue.LogReader
	// missing is set if keys refer to a table that the catalog lacks, as after its database joins the capture.
	missing bool
	// beyond lists the tables that the keys reach only through one that is out of step, since it awaits a copy.
	beyond []catalog.Name
}

func (s *session) foreignKeys() cascade.Keys {
	return cascade.Keys{Settings: s.settings.Cascades, Selection: &s.settings.Selection, Catalog: s.tables.catalog}
}

// watchCascades starts a stream. The structure may be older than the one that preflight saw.
func (s *session) watchCascades(ctx context.Context) (err error) {
	if s.cascadesLogged, err = cascade.Logged(ctx, s.conn); err != nil {
		return err
	}
	return s.refuseGaps()
}

func (s *session) refuseGaps() error {
	if s.cascadesLogged {
		return nil
	}
	gaps, err := s.foreignKeys().Gaps()
	if err != nil {
		return err
	}
	return gaps.Err()
}

// refuseNewGaps follows DDL. A parent that it leaves unknown is no gap if today's structure will do.
func (d *decoder) refuseNewGaps(ctx context.Context, changes []catalog.Change) error {
	for _, c := range changes {
		if c.After != nil && c.After.Unknown != "" && d.hasDescendants(c.After.Name) {
			if _, err := d.structureOf(ctx, c.After.Name, d.current.start); err != nil {
				return err
			}
		}
	}
	linked := func(c catalog.Change) bool {
		return c.After != nil && len(c.After.ForeignKeys)+len(d.tables.catalog.Children(c.After.Name)) > 0
	}
	if !slices.ContainsFunc(changes, linked) {
		return nil
	}
	return d.refuseGaps()
}

// withDescendants adds to some tables those in which the sink would follow a change to them.
func (s *session) withDescendants(names []catalog.Name) []catalog.Name {
	if s.cascadesLogged || s.settings.Cascades.Sink == change.NoCascades {
		return names
	}
	return s.foreignKeys().WithDescendants(names)
}

func (s *session) hasDescendants(name catalog.Name) bool {
	return len(s.withDescendants([]catalog.Name{name})) > 1
}

// parentOf returns nil for a table whose rows set off no key.
func (d *decoder) parentOf(l *layout) (_ *parent, err error) {
	if l.parent == nil || l.parent.revision != d.tables.revision {
		l.parent = &parent{revision: d.tables.revision}
		if table := d.tables.known(l.name); table != nil && !d.cascadesLogged {
			l.parent.referenced, err = d.foreignKeys().Referenced(table)
		}
		l.parent.missing = d.tables.catalog.Table(l.name) == nil && d.settings.Tracks(l.name.Database) && d.hasDescendants(l.name)
	}
	if err != nil || len(l.parent.referenced) == 0 && !l.parent.missing {
		return nil, err
	}
	return l.parent, nil
}

// recoverParent finds the structure of a missing parent. Failing that, only a copy shows what became of its descendants.
func (d *decoder) recoverParent(ctx context.Context, l *layout) (*parent, error) {
	table, err := d.structureOf(ctx, l.name, d.current.start)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, d.copyAgain(d.withDescendants([]catalog.Name{l.name})[1:], "a foreign key reaches it from a table whose structure is not known")
	}
	if err := d.refuseGaps(); err != nil {
		return nil, err
	}
	return d.parentOf(l)
}

func (s *session) copyAgain(names []catalog.Name, because string) error {
	for _, name := range names {
		if _, met := s.tables.standings[name]; met {
			if err := s.rewritten(name, because); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) planParent(p *parent, structure *catalog.Table, logged *binlog.TableMap) (err error) {
	p.table = &change.Table{Database: structure.Name.Database, Name: structure.Name.Table}
	columns := make([]*myvalue.Column, len(structure.Columns))
	for _, index := range p.referenced {
		if columns[index], err = d.settings.Values.Column(&structure.Columns[index]); err != nil {
			return err
		}
		p.table.Columns = append(p.table.Columns, columns[index].Column)
	}
	err = d.foreignKeys().Link(structure, p.table, func(child *catalog.Table) (*change.Table, error) {
		if standing, met := d.tables.standings[child.Name]; standing.Need == awaitsCopy || !met && d.hasJoined(child.Name) {
			p.beyond = append(p.beyond, d.withDescendants([]catalog.Name{child.Name})[1:]...)
			return nil, nil
		}
		relation, err := d.relationOf(child)
		if err != nil {
			return nil, err
		}
		return relation.table, nil
	})
	if err == nil {
		p.reader, err = myvalue.NewLogReader(structure, columns, logged)
	}
	return err
}

// cascade follows a rows event with what it set off. No action reaches a row that the same event goes on to change by
// its key, so they can all wait until then, and the sink can carry them out together.
func (d *decoder) cascade(ctx context.Context, from *entry) error {
	rows := &from.rows
	if rows.Action == binlog.Insert || rows.SkipsForeignKeys || d.settings.Skips(opOf[rows.Action]) {
		return nil
	}
	l, err := d.layoutOf(rows.Table)
	if err != nil {
		return err
	}
	p, err := d.parentOf(l)
	if p != nil && p.missing {
		p, err = d.recoverParent(ctx, l)
	}
	if p == nil {
		return err
	}
	if p.reader == nil {
		if err := d.planParent(p, d.tables.known(l.name), rows.Table); err != nil {
			return fmt.Errorf("table %s, to which a cascading foreign key refers: %w", l.text, err)
		}
	}
	if err := d.copyAgain(p.beyond, "a foreign key reaches it through a table that is being copied"); err != nil {
		return err
	}
	for images := rows.Images; len(images) > 0; {
		next := change.Change{Op: change.Cascade, Table: p.table}
		if next.Before, next.After, images, err = readRow(p.reader, d.batch, rows, images); err != nil {
			return fmt.Errorf("table %s: %w", l.text, err)
		}
		if setsOff, err := cascade.SetsOff(d.batch, &next); err != nil {
			return err
		} else if setsOff {
			d.deliver(next, from)
		}
	}
	if !d.batch.Full() {
		return nil
	}
	return d.flushWithin(ctx, mark{from.number + 1, 0})
}
