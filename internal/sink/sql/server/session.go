package server

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// mostPrepared bounds the statements that a session keeps prepared.
const mostPrepared = 256

// session is one connection of a database/sql driver. It is never replaced by another, which would have lost the
// transaction.
type session struct {
	dialect  schema.Dialect
	pool     *sql.DB
	conn     *sql.Conn
	classify func(error) error
	// prepared is nil unless the statements of Run recur.
	prepared map[string]*sql.Stmt
}

// open takes the pool's one connection, and sets it up. If that fails, it closes the pool.
func (s *session) open(ctx context.Context, setup ...string) (err error) {
	if s.conn, err = s.pool.Conn(ctx); err != nil {
		s.pool.Close()
		return s.classify(err)
	}
	for _, statement := range setup {
		if err := s.Exec(ctx, statement); err != nil {
			s.Close()
			return err
		}
	}
	return nil
}

func (s *session) Dialect() schema.Dialect { return s.dialect }

func (s *session) Close() {
	s.forget()
	s.conn.Close()
	s.pool.Close()
}

func (s *session) forget() {
	for _, statement := range s.prepared {
		statement.Close()
	}
	clear(s.prepared)
}

func (s *session) Exec(ctx context.Context, statement string, arguments ...string) error {
	_, err := s.conn.ExecContext(ctx, statement, variadic(arguments)...)
	return s.classify(err)
}

func (s *session) Query(ctx context.Context, query string, arguments ...string) ([][]string, error) {
	rows, err := s.conn.QueryContext(ctx, query, variadic(arguments)...)
	if err != nil {
		return nil, s.classify(err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, s.classify(err)
	}
	var all [][]string
	for rows.Next() {
		row, into := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return nil, s.classify(err)
		}
		all = append(all, row)
	}
	return all, s.classify(rows.Err())
}

func (s *session) Run(ctx context.Context, statement string, arguments []driver.Value) (int64, error) {
	result, err := s.run(ctx, statement, variadic(arguments))
	if err != nil {
		return 0, s.classify(err)
	}
	return result.RowsAffected()
}

func (s *session) Send(ctx context.Context, statement string, arguments []driver.Value) error {
	_, err := s.Run(ctx, statement, arguments)
	return err
}

func (*session) Wait(context.Context) error { return nil }

func (s *session) run(ctx context.Context, text string, arguments []any) (sql.Result, error) {
	if s.prepared == nil || len(arguments) == 0 {
		return s.conn.ExecContext(ctx, text, arguments...)
	}
	statement, found := s.prepared[text]
	if !found {
		if len(s.prepared) == mostPrepared {
			s.forget()
		}
		var err error
		if statement, err = s.conn.PrepareContext(ctx, text); err != nil {
			return nil, err
		}
		s.prepared[text] = statement
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// To watch a context takes a goroutine, which costs more than one row does.
	return statement.ExecContext(context.WithoutCancel(ctx), arguments...)
}

func variadic[T any](arguments []T) []any {
	all := make([]any, len(arguments))
	for i, argument := range arguments {
		all[i] = argument
	}
	return all
}

func asValues(arguments []string) []driver.Value {
	values := make([]driver.Value, len(arguments))
	for i, argument := range arguments {
		values[i] = argument
	}
	return values
}
