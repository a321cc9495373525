package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres/pgvalue"
)

// session is a connection with what is known through it. It serves one piece of work, or one unbroken spell of reading.
type session struct {
	*Source
	conn   *pgx.Conn
	server server
	types  *pgvalue.Types
	// spellings remembers how built-in types are declared.
	spellings map[modifiedType]string

	out source.Output
	// at is the position after the last change that was added to a batch.
	at position
	// known is the position's tables, decoded.
	known versions
	// departed is set if a table has left the position since the session began.
	departed bool
	// stale, late and withheld hold the OIDs of those tables of the last drift.
	stale, late, withheld []uint32
	// request is set if the session is to make a copy and end. first is set if the sink has nothing yet.
	request *source.CopyRequest
	first   bool
	// peeking is set if the session only reads the log, and leaves the tables to another.
	peeking bool
}

func (s *Source) connect(ctx context.Context) (*session, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	opened := &session{Source: s, conn: conn, types: pgvalue.NewTypes(conn, s.settings.Values), spellings: map[modifiedType]string{}}
	if opened.server, err = inspectServer(ctx, conn, s.settings.Publication.Name); err != nil {
		opened.close()
		return nil, err
	}
	return opened, nil
}

// withSession does one piece of work on a connection of its own.
func (s *Source) withSession(ctx context.Context, work func(*session) error) error {
	opened, err := s.connect(ctx)
	if err != nil {
		return s.classify(err)
	}
	defer opened.close()
	return s.classify(work(opened))
}

func (s *session) close() { hangUp(s.conn.PgConn()) }

// announce sends the position with no changes.
func (s *session) announce(ctx context.Context) error {
	batch := change.NewBatch()
	batch.Checkpoint, batch.Urgent, batch.Blocking = s.at.checkpoint(), true, true
	batch.Unfinished = s.at.partial.xid != 0
	return s.out.Send(ctx, batch)
}

// store announces the position and waits until the sink has committed it.
func (s *session) store(ctx context.Context) error {
	if err := s.announce(ctx); err != nil {
		return err
	}
	for !slices.Equal(s.stored.Load().checkpoint(), s.at.checkpoint()) {
		select {
		case <-s.progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
