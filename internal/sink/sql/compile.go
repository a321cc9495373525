package sql

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// Compile implements sink.Tables.
func (w *writer) Compile(write row.Write) (plan.Step, error) {
	switch write.Op {
	case change.Describe:
		return func(*plan.Env) error { return w.describe(&write) }, nil
	case change.Copy:
		return func(*plan.Env) error { return w.announceCopy(&write) }, nil
	case change.Truncate:
		return func(*plan.Env) error { return w.truncate(&write) }, nil
	}
	var bound *binding
	var generation int
	return func(env *plan.Env) (err error) {
		copied := write.Op == change.Read && env.Change.Marker != change.Backfilled
		if len(w.truncated)+len(w.orphaning) > 0 || len(w.loads) > 0 && !copied {
			if err := w.settle(); err != nil {
				return err
			}
		}
		if bound == nil || generation != w.generation {
			// A delete from a table that does not exist has no binding.
			if bound, err = w.bind(&write); bound == nil {
				return err
			}
			generation = w.generation
		}
		w.touch()
		return bound.add(env, w.filling)
	}, nil
}

// touch notes that the transaction is to change rows.
func (w *writer) touch() { w.dirty, w.boundary, w.creations = true, nil, notOnlyCreations }

func (w *writer) describe(write *row.Write) error {
	if w.loadOf(write) != nil {
		return nil
	}
	_, err := w.prepare(write)
	return err
}

func (w *writer) bind(write *row.Write) (*binding, error) {
	if load := w.loadOf(write); load != nil {
		return bind(write, load.into, load.places, alwaysInsert)
	}
	target, err := w.prepare(write)
	if err != nil || target.Missing {
		return nil, err
	}
	layout, places, err := w.layoutOf(write, target)
	if err != nil {
		return nil, err
	}
	bound, err := bind(write, layout, places, w.settings.mode)
	if err == nil {
		err = w.bindMove(bound, write)
	}
	if err != nil {
		return nil, err
	}
	return bound, nil
}

// layoutOf gives the same layout to all writes that have the same columns.
func (w *writer) layoutOf(write *row.Write, target *schema.Target) (*layout, []int, error) {
	l, places, err := w.settings.newLayout(w.conn, target, write.Table, write.Op == change.Delete)
	if err != nil {
		return nil, nil, err
	}
	if known := w.layouts[l.signature()]; known != nil {
		return known, places, nil
	}
	w.layouts[l.signature()] = l
	return l, places, nil
}
