package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// Peek implements source.Peeker. It reads a temporary slot, which the server drops with the connection.
func (s *Source) Peek(ctx context.Context, after change.Checkpoint, out source.Output) error {
	at, err := parsePosition(after)
	if err != nil {
		return err
	}
	if at.amidSnapshot() {
		return fault.Operator.Errorf("the snapshot has not finished; let the pipeline run until it has")
	}
	at.history = history{}
	settings := s.settings
	settings.HeartbeatInterval, settings.HeartbeatQuery, settings.Slot.Hold, settings.Slot.Trust = 0, "", false, true
	settings.Tenure = nil
	peeker := New(settings, s.log)
	peeker.fences = s.fences
	peeker.stored.Store(&position{})
	return peeker.withSession(ctx, func(s *session) error {
		s.serverRun.Store(s.server.Run)
		s.at, s.out, s.peeking = at, acknowledging{out, peeker}, true
		return s.peek(ctx)
	})
}

// acknowledging is an output that lets a source's slot follow whatever was sent.
type acknowledging struct {
	source.Output
	source *Source
}

func (a acknowledging) Send(ctx context.Context, batch *change.Batch) error {
	a.source.Acknowledge(batch.Checkpoint)
	return a.Output.Send(ctx, batch)
}

func (s *session) peek(ctx context.Context) error {
	found, err := s.survey(ctx)
	if err == nil && found.publication == nil && !s.at.stored() {
		found, err = s.borrowPublication(ctx)
	}
	if err != nil {
		return err
	}
	if found.publication == nil {
		return fault.Operator.Errorf("the log cannot be followed without publication %s; set publication.name to the pipeline's", s.server.Publication)
	}
	sender, err := s.dialReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(sender)
	if s.at.stored() {
		err = s.copySlot(ctx, sender, found)
	} else {
		_, err = s.createSlot(ctx, sender, true)
	}
	if err != nil {
		return err
	}
	s.settings.Slot.Name = temporarySlot(sender)
	slot, err := s.findSlot(ctx)
	if err != nil || slot == nil {
		return cmp.Or(err, fault.Transient.Errorf("the server has dropped the temporary slot %s", s.settings.Slot.Name))
	}
	if slot.Confirmed > s.at.commit {
		s.at.commit, s.at.partial = slot.Confirmed, partial{}
	}
	return s.stream(ctx, sender, 0, false)
}

// borrowPublication turns to any publication that sends every change of the captured tables, such as that of the connector
// which feeds a copy through Kafka. The survey has none if there is none.
func (s *session) borrowPublication(ctx context.Context) (survey, error) {
	rows, _ := s.conn.Query(ctx, "SELECT pubname::text FROM pg_publication WHERE pubinsert AND pubupdate AND pubdelete ORDER BY 1")
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, name := range names {
		s.settings.Publication.Name = name
		found, err := s.survey(ctx)
		lacks := func(t *table) bool { return !found.sends(t) || found.publication.sends[t.OID].filter != "" }
		if err != nil || !slices.ContainsFunc(found.wanted(), lacks) {
			s.server.Publication = quoteName(name)
			return found, err
		}
	}
	return survey{}, err
}

func (s *session) copySlot(ctx context.Context, sender *pgconn.PgConn, found survey) error {
	name := s.settings.Slot.Name
	if s.server.Version < sinceSlotCopies {
		return fault.HistoryLost.Errorf("the log that slot %s holds cannot be read a second time: only PostgreSQL 12 and later can copy a slot", name)
	}
	slot, err := s.findSlot(ctx)
	if err != nil {
		return err
	}
	if err := s.requireContinuity(ctx, sender, slot, found); err != nil {
		return err
	}
	statement := fmt.Sprintf("SELECT pg_copy_logical_replication_slot(%s, %s, true)", quoteText(name), quoteText(temporarySlot(sender)))
	if err := sender.Exec(ctx, statement).Close(); err != nil {
		return fmt.Errorf("making a temporary copy of slot %s: %w", name, err)
	}
	return nil
}
