package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// receive keeps a command that came in the stream, which must not wait for the database's answers.
func (s *session) receive(command Command) {
	if err := command.checkSize(); err != nil {
		s.warn(command, err)
		return
	}
	s.Signals, s.stale = append(s.Signals, command), true
	source.Signal(s.control.arrived)
}

func (s *session) warn(command Command, err error) {
	if command.ID != "" {
		err = fmt.Errorf("%.100q: %w", command.ID, err)
	}
	s.notices.NoteEvent(fmt.Sprintf("%s %v", command.Action, err))
}

// serveCommands is the clerk. It acts on commands one at a time.
func (s *session) serveCommands(ctx context.Context) error {
	for {
		ticket, command, found := s.nextCommand()
		if !found {
			select {
			case <-s.control.arrived:
				continue
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		var debts []*debt
		err := command.checkSize()
		if err == nil && command.Action == Snapshot {
			debts, err = s.vet(ctx, command, ticket == nil || command.Offset != "")
		}
		if err != nil && !errors.Is(err, ErrRefused) && (ctx.Err() != nil || fault.ClassOf(err) == fault.Transient) {
			s.settings.Log.Debug("a request for a snapshot is waiting", "cause", err)
			err = source.Sleep(ctx, s.limits.retryDelay)
		} else {
			err = s.edit(func() error {
				s.conclude(ticket, command, s.carryOut(command, debts, err))
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
}

// nextCommand returns the first of the ledger's signals, or else that of a ticket.
func (s *session) nextCommand() (*Ticket, Command, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.Signals) > 0 {
		return nil, s.Signals[0], true
	}
	ticket := s.control.next()
	switch {
	case ticket == nil:
		return nil, Command{}, false
	case ticket.command.Offset != "" && ticket.command.Offset == s.Offset:
		// It was stored, by a commit whose reply was lost.
		return ticket, Command{Offset: s.Offset}, true
	default:
		return ticket, ticket.command, true
	}
}

// conclude accounts for a command, which is a signal of the ledger if it has no ticket.
func (s *session) conclude(ticket *Ticket, command Command, err error) {
	if command.Offset != "" {
		s.Offset = command.Offset
	}
	if ticket == nil {
		s.Signals = s.Signals[1:]
	} else {
		s.control.take(ticket)
	}
	if err != nil {
		s.warn(command, err)
		s.control.answer(ticket, err)
	}
	s.stale = true
	s.due = append(s.due, func() { s.control.answer(ticket, nil) })
}

// carryOut changes the ledger, unless vetting has failed.
func (s *session) carryOut(command Command, debts []*debt, vetted error) error {
	switch {
	case errors.Is(vetted, ErrRefused):
		return vetted
	case vetted != nil:
		return refusal("%w", vetted)
	}
	switch command.Action {
	case Nothing:
		return nil
	case Snapshot:
		s.snapshot(command, debts)
		return nil
	case Cancel:
		return s.cancel(command)
	case Pause, Resume:
		return s.pause(command.Action == Pause)
	case Resync:
		s.resync(command)
		return nil
	default:
		return refusal("there is no such action")
	}
}

func (s *session) snapshot(command Command, debts []*debt) {
	if !command.Blocking {
		s.add(command.ID, debts)
		return
	}
	queries := map[string]string{}
	for _, debt := range debts {
		queries[debt.Table] = debt.Filter
	}
	s.Copies = append(s.Copies, &blockingCopy{ID: command.ID, Queries: queries})
}

func (s *session) cancel(command Command) error {
	if len(s.Debts) == 0 {
		return errIdle
	}
	names := s.tables()
	if len(command.Tables) > 0 {
		var err error
		if names, _, err = pick(command.Tables, names); err != nil {
			return err
		}
	}
	if len(names) == 0 {
		return refusal("none of those tables is being backfilled")
	}
	id := s.Debts[0].ID
	for _, debt := range slices.Clone(s.Debts) {
		switch {
		case !slices.Contains(names, debt.Table):
		case debt.Asked:
			s.remove(debt, Cancelled, "")
		default:
			s.remove(debt, Cancelled, "it was cancelled, so the sink lacks some rows; rowtide snapshot copies them")
		}
	}
	s.tell(Event{Kind: Aborted, ID: id, Tables: names})
	return nil
}

var errIdle = refusal("no backfill is running")

func (s *session) pause(paused bool) error {
	if len(s.Debts) == 0 {
		return errIdle
	}
	if s.Paused == paused {
		return nil
	}
	s.abandonPass()
	s.Paused, s.speed = paused, speed{since: time.Now()}
	event := Event{Kind: Resumed, ID: s.Debts[0].ID, Tables: s.tables()}
	if paused {
		event.Kind = Paused
	}
	s.tell(event)
	return nil
}

// resync puts a copy of everything in the place of all that is owed.
func (s *session) resync(command Command) {
	if s.position == nil {
		return // The first snapshot is yet to come.
	}
	for len(s.Debts) > 0 {
		s.remove(s.Debts[0], Cancelled, "")
	}
	s.Copies = []*blockingCopy{{ID: command.ID, Resync: true}}
}
