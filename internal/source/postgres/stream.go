package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	// behindAfter is the age from which a transaction counts as backlog, when throughput matters more than delay.
	behindAfter = 250 * time.Millisecond
	// quietAfter is how long a silence must last to end a backlog.
	quietAfter = 20 * time.Millisecond
	// progressInterval is how often a position is stored while there are no changes to deliver.
	progressInterval = time.Second
	// longestWait outlasts the time between the server's answers to our reports, so that an idle stream wakes only for those.
	longestWait = time.Minute
)

var errReachedEnd = errors.New("the stream reached its end")

// stream delivers the changes after the session's position: up to an LSN, or for ever if that is zero.
func (s *session) stream(ctx context.Context, sender *pgconn.PgConn, until LSN, final bool) error {
	socket := socketOf(sender)
	if err := socket.narrowWindow(ctx, sender); err != nil {
		return err
	}
	if err := s.streamed.start(ctx, s.conn); err != nil {
		return err
	}
	defer s.streamed.stop()
	err := pglogrepl.StartReplication(ctx, sender, quoteName(s.settings.Slot.Name), s.at.commit,
		pglogrepl.StartReplicationOptions{Mode: pglogrepl.LogicalReplication, PluginArgs: s.pluginArguments()})
	if err != nil {
		return fmt.Errorf("starting to read slot %s: %w", s.settings.Slot.Name, err)
	}
	if err := s.requireSlotBehind(ctx); err != nil {
		return err
	}
	s.log.Info("streaming", "slot", s.settings.Slot.Name, "lsn", s.at.commit)

	stream := &stream{decoder: newDecoder(s, until), sender: sender, socket: socket, final: final, replyWanted: make(chan struct{}, 1)}
	group, streaming := fault.NewGroup(ctx)
	defer context.AfterFunc(streaming, func() { _ = sender.Conn().Close() })()
	group.Go(func() error { return stream.report(streaming) })
	if !s.peeking {
		group.Go(func() error { return stream.wakeForFences(streaming) })
	}
	if until == 0 {
		watcher := &watcher{source: s.Source, start: s.at, offer: stream.offer, peeks: s.peeking}
		group.Go(func() error { return watcher.run(streaming) })
	}
	// From here on, the position is the receiver's alone.
	group.Go(func() error {
		err := stream.receive(streaming, ctx)
		if errors.Is(err, errReachedEnd) {
			return stream.finish(ctx)
		}
		return err
	})
	switch err = group.Wait(); {
	case errors.Is(err, errReachedEnd):
		return nil
	case errors.Is(err, errTablesChanged):
		// The next session goes on from the position, so what led up to that must not be dropped.
		return cmp.Or(stream.flush(ctx, true), err)
	default:
		return err
	}
}

// finish delivers the last batch of a stream that has an end. If reading stops there, it also sees the slot advance,
// or else the server would hold that log until the next run.
func (s *stream) finish(ctx context.Context) error {
	s.at.commit, s.batch.Blocking = max(s.at.commit, s.until), s.final
	if err := s.flush(ctx, true); err != nil {
		return err
	}
	for s.final && !s.settings.Slot.Hold {
		slot, err := s.findSlot(ctx)
		if err != nil {
			return err
		}
		if slot == nil || slot.Holder == 0 || slot.Confirmed >= s.at.commit {
			break
		}
		if err := source.Sleep(ctx, reportPause/5); err != nil {
			return err
		}
	}
	return errReachedEnd
}

// stream feeds a decoder from a WAL sender, and decides when its batches are due.
type stream struct {
	*decoder
	sender      *pgconn.PgConn
	socket      *socket
	replyWanted chan struct{}
	// tables is where the watcher leaves a list for the position, when the tables change and nothing else is due.
	tables atomic.Pointer[tableSet]

	// final is set if nothing follows this stream.
	final  bool
	behind bool
	// lastFlush and lastHeartbeat are zero at first, so that a stream opens with both.
	lastFlush, lastHeartbeat time.Time
}

// receive runs until streaming ends. Work on a message uses the session's context, so that it is never left half done.
func (s *stream) receive(streaming, ctx context.Context) error {
	frontend := s.sender.Frontend()
	for {
		if drained := frontend.ReadBufferLen() == 0 && s.socket.drained.Load(); drained || s.due() {
			if err := s.pace(ctx, drained); err != nil {
				return err
			}
		}
		message, err := frontend.Receive()
		switch {
		case streaming.Err() != nil:
			return streaming.Err()
		case errors.Is(err, os.ErrDeadlineExceeded):
			s.behind = false
			err = s.pace(ctx, true)
		case err == nil:
			err = s.handle(ctx, message)
		}
		if err != nil {
			return err
		}
	}
}

// pace sends the batch if it is due, and sets how long to wait for the next message.
func (s *stream) pace(ctx context.Context, drained bool) error {
	now := time.Now()
	if interval := s.settings.HeartbeatInterval; interval > 0 && now.Sub(s.lastHeartbeat) >= interval {
		s.heartbeat()
		s.lastHeartbeat = now
	}
	if tables := s.tables.Swap(nil); tables != nil {
		s.at.tables, s.moved = *tables, true
	}

	idle := drained && !s.behind && !s.inTransaction()
	overdue := now.Sub(s.lastFlush) >= progressInterval && s.unsent()
	// A peek cannot know which fences its caller waits for.
	fence := s.fences.last()
	awaited := drained && !s.inTransaction() && s.moved && (s.announced < fence || s.peeking)
	if s.due() || overdue || awaited || idle && s.unannounced {
		if err := s.flush(ctx, idle); err != nil {
			return err
		}
		now = time.Now()
		s.lastFlush = now
	}
	s.socket.gathering.Store(s.behind)
	pending := idle && s.at.commit < max(fence, s.until)
	if pending { // Older releases tell how far they are only when asked.
		source.Signal(s.replyWanted)
	}

	err := s.sender.Conn().SetReadDeadline(now.Add(s.patience(now, pending)))
	if s.fences.last() != fence || s.tables.Load() != nil {
		s.wake() // The deadline that was meant to has just been overwritten.
	}
	return err
}

func (s *stream) unsent() bool { return s.moved || len(s.batch.Changes) > 0 }

// patience is how long the stream may wait for a message before it has something else to do.
func (s *stream) patience(now time.Time, pending bool) time.Duration {
	wait := longestWait
	switch {
	case s.behind:
		wait = quietAfter
	case pending || s.unsent():
		wait = progressInterval
	}
	if interval := s.settings.HeartbeatInterval; interval > 0 {
		wait = min(wait, interval-now.Sub(s.lastHeartbeat))
	}
	return wait
}

// wake ends the wait for a message. If the connection is broken, receiving says so.
func (s *stream) wake() { _ = s.sender.Conn().SetReadDeadline(time.Now()) }

// offer gives the position a newer list of tables. It is safe for concurrent use.
func (s *stream) offer(tables tableSet) {
	s.tables.Store(&tables)
	s.wake()
}

// wakeForFences wakes the stream whenever a scan sets a fence, which the position may have passed already.
func (s *stream) wakeForFences(ctx context.Context) error {
	for {
		select {
		case <-s.fences.raised:
			s.wake()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *stream) handle(ctx context.Context, message pgproto3.BackendMessage) error {
	switch message := message.(type) {
	case *pgproto3.CopyData:
		return s.handleData(ctx, message.Data)
	case *pgproto3.ErrorResponse:
		return fmt.Errorf("reading slot %s: %w", s.settings.Slot.Name, pgconn.ErrorResponseToPgError(message))
	case *pgproto3.NoticeResponse:
		// From PostgreSQL 18 on, this is all that tells of changes that were skipped for want of their publication.
		if message.Code == codeWrongState && message.Routine == "LoadPublications" {
			return s.historyLost("publication %s did not exist for a time after %s, so the changes made then are lost", s.server.Publication, s.at.commit)
		}
		return nil
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return fault.Transient.Errorf("PostgreSQL ended the stream, as it does when it shuts down")
	default:
		return nil
	}
}

func (s *stream) handleData(ctx context.Context, data []byte) error {
	switch {
	case len(data) > 0 && data[0] == pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return err
		}
		sent := record.ServerTime.UnixMicro()
		err = s.decode(ctx, record.WALStart, sent, record.WALData)
		s.behind = sent-s.time > behindAfter.Microseconds()
		return err
	case len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil {
			return err
		}
		source.Pulse(ctx)
		if keepalive.ReplyRequested {
			source.Signal(s.replyWanted)
		}
		return s.advance(keepalive.ServerWALEnd)
	default:
		return errors.New("PostgreSQL sent a replication message of an unknown kind")
	}
}

// report tells the server what is stored. It never waits for the sink, so a stalled sink does not time the stream out.
func (s *stream) report(ctx context.Context) error {
	ticker := time.NewTicker(s.server.statusInterval())
	defer ticker.Stop()
	// A server with nothing to send says so only when asked, and that answer is all that tells it from one that hangs.
	for ping := false; ; {
		// The library would take a zero flush position to mean the write position, so the two are never different.
		stored := s.stored.Load().commit
		status := pglogrepl.StandbyStatusUpdate{WALWritePosition: stored, ReplyRequested: ping || s.until != 0 || stored < s.fences.last()}
		if s.settings.Slot.Hold {
			status.WALWritePosition = 0
		}
		if err := pglogrepl.SendStandbyStatusUpdate(ctx, s.sender, status); err != nil {
			// The other half of the connection fails too, after any error message that explains why.
			<-ctx.Done()
		}
		rested := time.Now().Add(reportPause)
		ping = false
		select {
		case <-ticker.C:
			ping = true
		case <-s.progress:
		case <-s.replyWanted:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := source.Sleep(ctx, time.Until(rested)); err != nil {
			return err
		}
	}
}

// reportPause keeps a commit every few milliseconds from costing the server a report each.
const reportPause = 50 * time.Millisecond
