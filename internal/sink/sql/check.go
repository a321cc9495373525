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

// refused turns an error into a problem, unless it is an outage.
func (s *Sink) refused(err error) (fault.Problems, error) {
	if fault.ClassOf(err) == fault.Transient {
		return nil, err
	}
	property := sink.URLProperty
	if errors.Is(err, server.ErrLogin) {
		property = "connection.password"
	}
	return fault.Problems{{Property: property, Message: fmt.Sprintf("%s cannot be used: %v", s.settings.Destination(), err)}}, nil
}

// CheckTables finds what stands in the way of a source's tables, and changes nothing.
func (s *Sink) CheckTables(ctx context.Context, tables []*change.Table) (fault.Problems, error) {
	var problems fault.Problems
	var destinations []*change.Table
	var all []*row.Write
	foreseen := true
	for _, table := range tables {
		writes, err := s.settings.rows.Describe(s.settings.Planner, table)
		if err != nil {
			problems = append(problems, fault.Problem{Property: sink.URLProperty, Message: fmt.Sprintf("table %s: %v", table, err)})
		}
		all, foreseen = append(all, writes...), foreseen && len(writes) > 0
		for _, write := range writes {
			destinations = append(destinations, write.Table)
		}
	}
	conn, err := s.settings.address.Connect(ctx, server.Looking)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	catalog := s.settings.catalog(conn)
	filled, err := catalog.Check(ctx, destinations)
	if err != nil {
		return nil, err
	}
	if foreseen {
		problems = append(problems, catalog.UnusedTypes(all)...)
	}
	unfit, err := catalog.CheckTypes(ctx, all)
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
