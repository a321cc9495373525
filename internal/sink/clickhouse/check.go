package clickhouse

import (
	"context"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// Check implements sink.Sink.
func (s *Sink) Check(ctx context.Context) (fault.Problems, error) {
	conn, err := s.settings.address.Connect(ctx)
	if err != nil {
		return s.refused(err)
	}
	defer conn.Close()
	problems, err := s.catalog(conn).CheckServer(ctx)
	if err != nil {
		return s.refused(err)
	}
	exists, err := s.ledger(conn).exists(ctx)
	if exists && len(problems) == 0 {
		_, err = s.ledger(conn).checkpoint(ctx)
	}
	if err != nil {
		return s.refused(err)
	}
	return problems, nil
}

// refused turns an error into a problem, unless it is an outage.
func (s *Sink) refused(err error) (fault.Problems, error) {
	if fault.ClassOf(err) == fault.Transient {
		return nil, err
	}
	property := sink.URLProperty
	if server.IsLoginFailure(err) {
		property = passwordProperty
	}
	return fault.Problems{{Property: property, Message: fmt.Sprintf("%s cannot be used: %v", s.settings.Destination(), err)}}, nil
}

// CheckTables finds what stands in the way of a source's tables, and changes nothing.
func (s *Sink) CheckTables(ctx context.Context, tables []*change.Table) (fault.Problems, error) {
	var problems fault.Problems
	var writes []*row.Write
	for _, table := range tables {
		found, err := s.settings.rows.Describe(s.settings.Planner, table)
		if err != nil {
			problems = append(problems, fault.Problem{Property: sink.URLProperty, Message: fmt.Sprintf("table %s: %v", table, err)})
		}
		writes = append(writes, found...)
	}
	conn, err := s.settings.address.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	catalog := s.catalog(conn)
	if catalog.Rules, err = s.rules(ctx, conn); err != nil {
		return nil, err
	}
	more, err := catalog.Check(ctx, writes)
	return append(problems, more...), err
}

// Outline implements sink.Outliner. It needs no connection.
func (s *Sink) Outline(_ context.Context, tables []*change.Table) ([]sink.Outline, error) {
	return sink.Outlines(&s.settings.rows, s.settings.Planner, tables, s.catalog(nil).Outline)
}
