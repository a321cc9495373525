package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
)

// ErrBehind is in the chain of an error about a reader that has yet to pass the start of the slot that is to succeed its own.
var ErrBehind = errors.New("changes from before the new slot are yet to be delivered")

// Reserve makes the publication and then the slot, unless they are there, and reads nothing.
func (s *Source) Reserve(ctx context.Context) error {
	return s.withSession(ctx, func(s *session) error {
		slot, err := s.awaitSlot(ctx)
		if err != nil {
			return err
		}
		review, err := s.requireFit(ctx, slot, false)
		if err != nil {
			return err
		}
		if err := s.prepare(ctx, review); err != nil || slot != nil {
			return err
		}
		sender, err := s.dialReplication(ctx)
		if err != nil {
			return err
		}
		defer hangUp(sender)
		_, err = s.createSlot(ctx, sender, false)
		return err
	})
}

// Succeed returns the checkpoint from which the source's slot delivers just what the stopped reader of a previous slot
// would have gone on with. The two slots may be one. A position means the same in every slot, whatever its plug-in, so
// the only question is whether the reader has got as far as this slot starts.
func (s *Source) Succeed(ctx context.Context, previous string, left change.Checkpoint) (first change.Checkpoint, err error) {
	at, err := parsePosition(left)
	if err != nil {
		return nil, err
	}
	err = s.withSession(ctx, func(s *session) error {
		slot, err := s.awaitSlot(ctx)
		if err != nil {
			return err
		}
		if slot == nil {
			return fmt.Errorf("slot %s is missing", s.settings.Slot.Name)
		}
		same := previous == s.settings.Slot.Name
		if first = left; at.commit >= slot.Confirmed || same && at.reach() >= slot.Confirmed {
			return nil
		}
		// A reader that is in a transaction which commits after the slot's start has passed every commit before it.
		ended := same
		if !same && at.partial.lsn < slot.Confirmed {
			ended, err = s.requireDelivered(ctx, previous, at, slot.Confirmed)
		}
		if ended {
			at.partial = partial{}
		}
		first = position{commit: slot.Confirmed, partial: at.partial, time: at.time}.checkpoint()
		return err
	})
	return first, err
}

// requireDelivered fails if a slot has a captured row after a position and up to an LSN. A reader stores no position while
// its tables are idle, so the log itself has to tell. It reports whether the position's transaction ends in that stretch.
func (s *session) requireDelivered(ctx context.Context, slot string, at position, end LSN) (ended bool, err error) {
	found, err := s.survey(ctx)
	if err != nil {
		return false, err
	}
	captured := map[string]bool{}
	for _, table := range found.delivered() {
		captured[table.SQL] = true
	}
	// The copy ends with the connection. Its plug-in comes with PostgreSQL, and prints each row's table.
	witness := temporarySlot(s.conn.PgConn())
	if _, err := s.conn.Exec(ctx, "SELECT pg_copy_logical_replication_slot($1, $2, true, 'test_decoding')", slot, witness); err != nil {
		return false, fmt.Errorf("%w, or may be: looking needs PostgreSQL 12, test_decoding and a free slot (%w)", ErrBehind, err)
	}
	rows, _ := s.conn.Query(ctx, `
		SELECT lsn::text, xid::text::bigint, coalesce(substring(data FROM '^COMMIT'), substring(data FROM '^table (.*?): (?:INSERT|UPDATE|DELETE):'), '')
		FROM pg_logical_slot_peek_changes($1, $2::text::pg_lsn, NULL)`, witness, end.String())
	var (
		lsn        LSN
		xid        uint32
		what, owed string
		place      partial
	)
	_, err = pgx.ForEachRow(rows, []any{&lsn, &xid, &what}, func() error {
		switch {
		case what == "COMMIT":
			if owed != "" && lsn > at.commit && lsn <= end {
				return fmt.Errorf("%w, such as one to table %s", ErrBehind, owed)
			}
			ended = ended || xid == at.partial.xid && lsn <= end
			owed, place = "", partial{}
		case captured[what]:
			place.xid = xid
			if place.step(lsn); !at.partial.covers(place) {
				owed = what
			}
		}
		return nil
	})
	return ended, err
}

// Retire drops a slot of another plug-in that the source's own has succeeded, if it is still there.
func (s *Source) Retire(ctx context.Context, previous string) error {
	return s.withSession(ctx, func(s *session) error {
		_, err := s.conn.Exec(ctx, `
			SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
			WHERE slot_name = $1 AND database = current_database() AND plugin <> 'pgoutput'`, previous)
		return err
	})
}

// TransactionStart reports whether a checkpoint is within a transaction, and returns the one just before that transaction.
// One that Debezium left is returned as it is, since that usually marks the last row of a transaction.
func TransactionStart(checkpoint change.Checkpoint) (start change.Checkpoint, within bool, err error) {
	at, err := parsePosition(checkpoint)
	if within = at.partial.xid != 0; !within || at.history.LastEnd == 0 {
		return checkpoint, within, err
	}
	at.partial = partial{}
	return at.checkpoint(), true, nil
}
