package sql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

const (
	// fewRows is the number below which a bulk path saves nothing.
	fewRows = 16
	// doubtSpan is how many buffers are upserted after created rows turned out to be there. Flattened records all
	// look created.
	doubtSpan = 64

	savepoint = "SAVEPOINT _rowtide"
)

// applier writes buffers in the open transaction.
type applier struct {
	conn server.Conn
	mode insertMode
	// tolerant has a rejected record from a topic set aside, rather than end the work.
	tolerant bool

	journal  journal
	guesses  sink.Guesses
	text     text
	doubt    int
	rejected []rejection
}

// rejection is a record that the server would not take.
type rejection struct {
	record change.Record
	cause  error
}

func (a *applier) apply(ctx context.Context, b *buffer) error {
	a.text = b.text
	mayBeNew := func(o operation) bool { return o.verb == upsert && o.created }
	if a.doubt > 0 || len(b.operations) < fewRows || !slices.ContainsFunc(b.operations, mayBeNew) {
		a.doubt = max(a.doubt-1, 0)
		return a.isolate(ctx, b.operations)
	}
	err := a.attempt(ctx, b.operations, true)
	if fault.ClassOf(err) != fault.BadRecord {
		return err
	}
	a.doubt = doubtSpan
	return a.isolate(ctx, b.operations)
}

// isolate applies operations, and halves them until it has each one that is rejected.
func (a *applier) isolate(ctx context.Context, operations []operation) error {
	err := a.attempt(ctx, operations, false)
	if fault.ClassOf(err) != fault.BadRecord {
		return err
	}
	if half := len(operations) / 2; half > 0 {
		if err := a.isolate(ctx, operations[:half]); err != nil {
			return err
		}
		return a.isolate(ctx, operations[half:])
	}
	o := &operations[0]
	err = fmt.Errorf("%s: %w", a.text.describe(o), err)
	if !a.tolerant || o.record.Topic == "" {
		return err
	}
	a.rejected = append(a.rejected, rejection{o.record, err})
	return nil
}

// attempt applies all of the operations or, if a row is rejected, none.
func (a *applier) attempt(ctx context.Context, operations []operation, hopeful bool) error {
	if err := a.conn.Send(ctx, savepoint, nil); err != nil {
		return err
	}
	guesses := maps.Clone(a.guesses)
	refusal := a.runAll(ctx, schedule(operations, a.text, hopeful))
	if fault.ClassOf(refusal) != fault.BadRecord {
		return refusal
	}
	a.guesses = guesses
	if err := a.conn.Exec(ctx, "ROLLBACK TO "+savepoint); err != nil {
		if a.conn.Dialect() == schema.SQLite {
			return fault.Operator.Errorf("a trigger or a constraint ended the transaction: %w", refusal)
		}
		return err
	}
	if err := a.conn.Send(ctx, "RELEASE "+savepoint, nil); err != nil {
		return err
	}
	if errors.Is(refusal, errAnotherWay) {
		return a.attempt(ctx, operations, hopeful)
	}
	return refusal
}

// runAll runs the steps. Only the release of the savepoint is left to go with whatever comes next.
func (a *applier) runAll(ctx context.Context, steps []*step) error {
	for _, s := range steps {
		if err := a.run(ctx, s); err != nil {
			return err
		}
	}
	if err := a.conn.Wait(ctx); err != nil {
		return err
	}
	return a.conn.Send(ctx, "RELEASE "+savepoint, nil)
}

func (a *applier) run(ctx context.Context, s *step) error {
	if len(a.guesses) > 0 {
		a.overwriteGuesses(s.rows)
	}
	if s.rows[0].half != nil {
		return a.runHalf(ctx, s.rows[0])
	}
	oneByOne := s.verb == update && !s.anyOrder || s.verb == remove && s.rows[0].layout.keyless
	if a.conn.Dialect() == schema.PostgreSQL && len(s.rows) >= fewRows && !oneByOne {
		if done, err := a.runInBulk(ctx, s); done || err != nil {
			return err
		}
	}
	for rows := s.rows; len(rows) > 0; {
		taken, err := a.runSome(ctx, s.verb, rows)
		if err != nil {
			return err
		}
		rows = rows[taken:]
	}
	return nil
}

// runSome writes as many rows as suit one statement, and returns how many that was.
func (a *applier) runSome(ctx context.Context, verb verb, rows []*operation) (taken int, err error) {
	s := a.statement(rows[0].layout)
	switch verb {
	case update:
		return 1, a.update(ctx, rows[0])
	case remove:
		taken = s.delete(rows)
	default:
		taken = s.insert(rows, verb)
	}
	return taken, s.send(ctx, a.conn)
}

func (a *applier) update(ctx context.Context, o *operation) error {
	s := a.statement(o.layout)
	s.update(o)
	found, err := s.run(ctx, a.conn)
	switch {
	case err != nil || found > 0:
		return err
	case o.old != nil && !o.layout.keyless:
		// The row may have its new key already, as after the target's own ON UPDATE CASCADE.
		moved := *o
		moved.old = nil
		return a.update(ctx, &moved)
	case a.mode == alwaysUpdate, o.dispensable():
		return nil
	case o.layout.keyless && len(o.layout.target.References) > 0:
		return nil // A cascade has made the same change.
	case o.unchanged() >= 0:
		return unrecoverable(o)
	default:
		_, err := a.runSome(ctx, insert, []*operation{o})
		return err
	}
}

func (a *applier) statement(l *layout) *statement {
	return &statement{dialect: a.conn.Dialect(), layout: l, cells: a.text}
}
