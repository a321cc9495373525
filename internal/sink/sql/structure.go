package sql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// structure is what a writer knows of the target's tables.
type structure struct {
	catalog *schema.Catalog
	// side is the catalog's own connection on MySQL, where DDL would commit the writer's transaction.
	side    server.Conn
	layouts map[string]*layout
	// generation rises whenever bindings go out of date.
	generation int
}

func (s *structure) forget() {
	s.generation++
	clear(s.layouts)
}

func (s *Settings) destination(conn server.Conn, column schema.Column) convert.Destination {
	return convert.Destination{Column: column, Dialect: conn.Dialect(), Zone: s.zone}
}

func (s *Settings) catalog(conn server.Conn) *schema.Catalog {
	return &schema.Catalog{
		Settings: s.tables, Dialect: conn.Dialect(), Conn: conn, Pipeline: s.Name,
		Literal: func(value change.Value, from change.Type, to schema.Column) (string, error) {
			return literal(s.destination(conn, to), from, value)
		},
		Converts: func(from change.Type, to schema.Column) bool { return s.destination(conn, to).Takes(from) },
	}
}

func (w *writer) openCatalog(ctx context.Context, committed change.Checkpoint) (err error) {
	conn := w.conn
	if conn.Dialect().IsMySQL() {
		if w.side, err = w.settings.address.Connect(ctx, server.Writing); err != nil {
			return err
		}
		if err := w.side.Mark(ctx, w.claim.sideMark()); err != nil {
			return err
		}
		conn = w.side
	}
	w.catalog, w.layouts = w.settings.catalog(conn), map[string]*layout{}
	w.catalog.Checkpoint = committed
	if err := w.catalog.Open(ctx); err != nil {
		return err
	}
	// A topic that is read again from its start sends no copy, so its rows would be added to those from last time.
	if committed == nil && w.settings.tables.Mirror && !w.settings.Direct {
		return w.catalog.Disown(ctx)
	}
	return nil
}

// prepare makes a write's table ready, with an index on any columns that are given. Its errors are never bad records,
// since the transaction may not have survived.
func (w *writer) prepare(write *row.Write, indexed ...int) (*schema.Target, error) {
	sameTable := func(l *load) bool {
		return l.write.Source == write.Source || write.Table.ID != 0 && l.write.Table.ID == write.Table.ID
	}
	if len(w.orphaning) > 0 || slices.ContainsFunc(w.loads, sameTable) {
		if err := w.settle(); err != nil {
			return nil, err
		}
	}
	if err := w.acquire(); err != nil {
		return nil, err
	}
	target, err := w.meet(schema.Request{
		Table: write.Table, Source: write.Source, Op: write.Op, Indexed: indexed,
		DeferKey:   write.Op == change.Copy && w.settings.tables.Mirror && len(w.loads) < tablesAtOnce,
		UpdateOnly: w.settings.mode == alwaysUpdate, Settled: !w.dirty || w.boundary != nil,
	})
	if fault.ClassOf(err) == fault.BadRecord {
		err = fault.Operator.Errorf("%w", err)
	}
	if err != nil || w.side == nil || target.Missing || target.Created {
		return target, err
	}
	return target, w.requireTransactions(target)
}

var engineWithoutTransactions = regexp.MustCompile(`(?m)^\) ENGINE=(MyISAM|MRG_MyISAM|Aria|MEMORY|CSV|ARCHIVE)\b`)

// requireTransactions refuses a MySQL table whose rows could outlive a rollback.
func (w *writer) requireTransactions(target *schema.Target) error {
	definition, err := w.side.Query(w.ctx, "SHOW CREATE TABLE "+target.Name)
	if err != nil {
		return err
	}
	if engine := engineWithoutTransactions.FindStringSubmatch(definition[0][1]); engine != nil {
		return fault.Operator.Errorf("table %s is stored by %s, which has no transactions; run: ALTER TABLE %[1]s ENGINE = InnoDB",
			target.Name, engine[1])
	}
	return nil
}

func (w *writer) meet(request schema.Request) (*schema.Target, error) {
	plan, err := w.catalog.Plan(w.ctx, request)
	if err != nil {
		if fault.ClassOf(err) == fault.Operator && w.dirty && w.boundary != nil {
			// Somebody is about to alter the table, and what came before may no longer fit it then.
			if err := w.commit(w.boundary); err != nil {
				w.settings.Log.Warn("the changes before the one that stopped the sink were not committed", "cause", err)
			}
		}
		return nil, err
	}
	alters := slices.ContainsFunc(plan.DDL, func(statement string) bool { return !strings.HasPrefix(statement, "CREATE ") })
	switch {
	case plan.CommitAfter || alters && w.conn.Dialect().IsMySQL():
		return w.alterAlone(request)
	case alters:
		return w.alterWithin(plan)
	default:
		return w.apply(plan)
	}
}

func (w *writer) apply(plan *schema.Plan) (*schema.Target, error) {
	for _, statement := range plan.DDL {
		w.settings.Log.Debug("changing the target", "statement", statement)
	}
	return w.catalog.Apply(w.ctx, plan)
}

// alterWithin changes a table as part of the transaction.
func (w *writer) alterWithin(plan *schema.Plan) (*schema.Target, error) {
	if len(w.truncated) > 0 {
		if err := w.settle(); err != nil {
			return nil, err
		}
	}
	if err := w.drain(); err != nil {
		return nil, err
	}
	if w.conn.Dialect() == schema.PostgreSQL {
		// A table cannot be altered while checks on it are pending.
		if err := w.conn.Exec(w.ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
			return nil, err
		}
	}
	w.forget()
	w.creations = notOnlyCreations
	target, err := w.apply(plan)
	if err != nil {
		return nil, err
	}
	return target, w.deferConstraints()
}

// alterAlone makes a change that cannot be part of a transaction with rows. Those that the writer holds are
// committed if a checkpoint covers just them. Otherwise they are dropped, and the pipeline sends them again.
func (w *writer) alterAlone(request schema.Request) (target *schema.Target, err error) {
	again := w.dirty && w.boundary == nil
	if again {
		err = w.end("ROLLBACK")
	} else if w.dirty {
		err = w.commit(w.boundary)
	}
	if err != nil {
		return nil, err
	}
	if err := w.acquire(); err != nil {
		return nil, err
	}
	if err := w.ledger().confirm(w.ctx, w.claim); err != nil {
		return nil, err
	}
	plan, err := w.catalog.Plan(w.ctx, request)
	if err != nil {
		return nil, err
	}
	w.forget()
	if target, err = w.apply(plan); err != nil {
		return nil, err
	}
	if err := w.end("COMMIT"); err != nil || !again {
		return target, err
	}
	w.failure = fault.Transient.Errorf("table %s was altered outside the transaction, which therefore starts again", target.Name)
	return nil, w.failure
}
