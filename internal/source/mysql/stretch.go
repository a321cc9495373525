package mysql

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// readStretch reads some of the log on a connection of its own. It calls ended after each transaction, and stops when that
// returns false, or at the place until, or with the log.
func (s *session) readStretch(ctx context.Context, from binlog.Request, until binlog.Position, into *assembler, ended func() bool) error {
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	reader, err := binlog.Dump(ctx, conn, from)
	if err != nil {
		return err
	}
	for {
		event, err := reader.Next()
		if errors.Is(err, io.EOF) && !into.open && fault.ClassOf(err) != fault.Transient {
			return nil
		}
		if err != nil {
			return err
		}
		if !into.open && (binlog.Position{File: event.File, Offset: event.Start}).Compare(until) >= 0 {
			return nil
		}
		if done, err := into.add(event); err != nil || done && !ended() {
			return err
		}
	}
}

// patiently makes readStretch wait for its end. The log's end is reported before it is on disk, and is sent only after.
func patiently(from binlog.Request) binlog.Request {
	from.ServerID, from.Heartbeat = randomServerID(), 20*time.Millisecond
	return from
}
