package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// progressInterval is how often a position is stored while there are no changes to deliver.
const progressInterval = time.Second

var errStreamEnded = errors.New("the stream has ended")

// stream feeds a decoder from a dump of the log, and decides when its batches are due.
type stream struct {
	*decoder
	reader  *binlog.Reader
	reading *assembler
	// until is where to stop, unless it is zero. A final stream also stops once a table is due for a copy.
	until binlog.Position
	final bool
	// opened is set once the server has said which file it is sending.
	opened bool
	// lastFlush and lastHeartbeat are zero at first, so that a stream opens with both.
	lastFlush, lastHeartbeat time.Time
	lastPulse                time.Time
	// flushed is the position's place at lastFlush.
	flushed binlog.Position
}

// stream delivers the changes after the session's position.
func (s *session) stream(ctx context.Context, until binlog.Position, final bool) error {
	if err := s.watchCascades(ctx); err != nil {
		return err
	}
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := s.takeDump(ctx, conn); err != nil {
		return err
	}
	group, streaming := fault.NewGroup(ctx)
	stream := &stream{decoder: newDecoder(s), until: until, final: final}
	stream.reading = stream.newReading(nil)
	stream.reading.take = stream.reading.hold

	request := s.remainder()
	request.ServerID = cmp.Or(s.settings.ServerID, randomServerID())
	request.Heartbeat = min(progressInterval/2, cmp.Or(s.settings.HeartbeatInterval, progressInterval))
	s.log.Info("streaming", "position", s.at.place, "byGTID", s.byGTID())
	group.Go(func() (err error) {
		if stream.reader, err = binlog.Dump(streaming, conn, request); err != nil {
			return err
		}
		return stream.receive(ctx)
	})
	if s.settings.HeartbeatQuery != "" && s.settings.HeartbeatInterval > 0 {
		group.Go(func() error { return s.runHeartbeatQuery(streaming) })
	}
	err = group.Wait()

	// What came before a failure is delivered, so that the position is held right at its cause.
	if stream.opened && !stream.broken && stream.current == nil {
		if err := stream.flush(ctx, true); err != nil {
			return err
		}
	}
	if errors.Is(err, errStreamEnded) {
		return nil
	}
	return err
}

func randomServerID() uint32 { return rand.Uint32() | 1<<31 }

func (s *Source) runHeartbeatQuery(ctx context.Context) error {
	conn, err := s.settings.Connection.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for beats := time.Tick(s.settings.HeartbeatInterval); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-beats:
			if err := conn.Exec(ctx, s.settings.HeartbeatQuery); err != nil {
				return fmt.Errorf("running heartbeat.action.query: %w", err)
			}
		}
	}
}

func (s *stream) receive(ctx context.Context) error {
	for {
		event, err := s.reader.Next()
		if err == nil {
			err = s.handle(ctx, event)
		}
		if err == nil && s.opened {
			err = s.pace(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) handle(ctx context.Context, event *binlog.Event) error {
	end := binlog.Position{File: event.File, Offset: event.End}
	switch body := event.Body.(type) {
	case *binlog.Incident:
		return fault.HistoryLost.Errorf("the server made changes that it could not log, as an incident before %v says: %s", end, body.Message)
	case *binlog.Preceding:
		s.learnGTIDs(body.GTIDs)
	case *binlog.Progress:
		if body.Describes {
			return s.enterFile(end, event.Timestamp)
		}
	}
	ended, err := s.reading.add(event)
	if err == nil && ended {
		// After DDL, Debezium's place is past the statement, but its GTIDs are not.
		if end == s.handedOver && !s.reading.explicit {
			s.at.within = mark{events: 1}
		}
		err = s.finish(ctx, s.reading)
	}
	if err == nil && s.opened && !s.reading.open {
		s.advance(end)
	}
	return err
}

// learnGTIDs takes those that came before a file. An offset that Debezium or a user wrote may have had none, or too few.
func (s *stream) learnGTIDs(earlier *binlog.GTIDSet) {
	switch {
	case !s.identity.GTIDs || s.byGTID():
	case s.at.gtids == nil:
		s.at.gtids = earlier.Clone()
	case !s.conn.Server.MariaDB:
		s.at.gtids.Merge(earlier)
	}
}

// enterFile checks, for the file of the position, that it is the one that was read before.
func (s *stream) enterFile(at binlog.Position, created uint32) error {
	if !s.opened && s.byGTID() {
		s.at.place, s.at.created = at, 0
	}
	// A transaction that its file leaves unfinished was never committed.
	s.reading.open = false
	s.advance(at)
	if s.at.created != 0 && s.at.created != created {
		return s.replacedLog()
	}
	s.opened, s.moved, s.at.created = true, s.moved || s.at.created == 0, created
	return nil
}

// advance moves the position to a place between transactions.
func (s *stream) advance(to binlog.Position) {
	if to.Compare(s.at.place) > 0 {
		if to.File != s.at.place.File {
			s.at.created = 0
		}
		s.at.place = to
	}
	// Whatever was delivered from another server was here when the session began, and so has been passed.
	if s.byGTID() && s.caughtUp() {
		s.at.server, s.moved = s.serverName(), true
	}
}

func (s *stream) caughtUp() bool { return s.at.place.Compare(s.end) >= 0 }

// pace follows each event. It ends the stream or sends the batch, if either is due.
func (s *stream) pace(ctx context.Context) error {
	drained := s.reader.Drained()
	if s.reading.open && !drained {
		return nil
	}
	if len(s.unmet) > 0 && s.caughtUp() {
		if err := s.joinUnmet(ctx); err != nil {
			return err
		}
	}
	if s.final && s.awaitsCopies() || s.until.File != "" && s.at.place.Compare(s.until) >= 0 {
		return errStreamEnded
	}

	now := time.Now()
	if now.Sub(s.lastPulse) >= progressInterval {
		source.Pulse(ctx)
		s.lastPulse = now
	}
	if interval := s.settings.HeartbeatInterval; interval > 0 && now.Sub(s.lastHeartbeat) >= interval {
		s.heartbeat()
		s.lastHeartbeat = now
	}
	// In a backlog the server is at times the slower, and that is no reason to commit.
	idle := drained && !s.reading.open && s.caughtUp()
	overdue := now.Sub(s.lastFlush) >= progressInterval && (s.moved || s.unannounced)
	awaited := drained && !s.reading.open && s.at.place != s.flushed && (s.peeking || s.lookout.awaits(s.flushed))
	if !s.due() && !overdue && !awaited && (!idle || !s.unannounced) {
		return nil
	}
	err := s.flush(ctx, idle && (s.unannounced || overdue))
	s.lastFlush, s.flushed = time.Now(), s.at.place
	return err
}

func (s *stream) heartbeat() {
	if !s.settings.Skips(change.Heartbeat) {
		s.batch.Changes, s.unannounced = append(s.batch.Changes, change.Change{Op: change.Heartbeat}), true
	}
}
