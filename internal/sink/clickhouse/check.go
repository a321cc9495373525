package clickhouse

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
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

func (s *Sink) refused(err error) (fault.Problems, error) {
	return sink.Refused(s.settings.Destination(), err, server.IsLoginFailure(err))
}

// CheckTables implements sink.TableChecker.
func (s *Sink) CheckTables(ctx context.Context, tables []*change.Table) (fault.Problems, error) {
	writes, problems, _ := sink.Foresee(&s.settings.rows, s.settings.Planner, tables)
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
