package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// Check implements sink.Sink.
func (s *Sink) Check(ctx context.Context) (fault.Problems, error) {
	conn, err := s.settings.address.Connect(ctx, server.Looking)
	if err != nil {
		return s.refused(err)
	}
	defer conn.Close()
	ledger := s.ledger(conn)
	exists, err := ledger.exists(ctx, ledgerTable)
	if err != nil {
		return s.refused(err)
	}
	problems, err := conn.Check(ctx, !exists || s.settings.tables.Mirror || s.settings.tables.Create)
	if err != nil || !exists {
		return problems, err
	}
	if _, _, err := ledger.read(ctx); err != nil {
		return s.refused(fmt.Errorf("%w; the user needs SELECT, INSERT and UPDATE on %s", err, ledgerTable))
	}
	return problems, nil
}

func (s *Sink) refused(err error) (fault.Problems, error) {
	return sink.Refused(s.settings.Destination(), err, errors.Is(err, server.ErrLogin))
}

// CheckTables implements sink.TableChecker.
func (s *Sink) CheckTables(ctx context.Context, tables []*change.Table) (fault.Problems, error) {
	writes, problems, complete := sink.Foresee(&s.settings.rows, s.settings.Planner, tables)
	conn, err := s.settings.address.Connect(ctx, server.Looking)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	destinations := make([]*change.Table, len(writes))
	for i, write := range writes {
		destinations[i] = write.Table
	}
	catalog := s.settings.catalog(conn)
	filled, err := catalog.Check(ctx, destinations)
	if err != nil {
		return nil, err
	}
	if complete {
		problems = append(problems, catalog.UnusedTypes(writes)...)
	}
	unfit, err := catalog.CheckTypes(ctx, writes)
	return slices.Concat(problems, filled, unfit), err
}

// Outline implements sink.Outliner.
func (s *Sink) Outline(ctx context.Context, tables []*change.Table) ([]sink.Outline, error) {
	conn, err := s.settings.address.Connect(ctx, server.Looking)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	catalog := s.settings.catalog(conn)
	return sink.Outlines(&s.settings.rows, s.settings.Planner, tables, func(write *row.Write) (sink.Outline, error) {
		return catalog.Outline(ctx, write)
	})
}
