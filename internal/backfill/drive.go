package backfill

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// drive runs the wrapped source: its Read, and its Copy whenever one is due.
func (s *session) drive(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for first := true; ; first = false {
		copying := len(s.Copies) > 0 && s.position != nil
		if !first || copying {
			// A source takes the place where it starts as stored.
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
		if copying {
			if err := s.copy(ctx, s.Copies[0]); err != nil {
				return err
			}
			continue
		}
		exhausted, err := s.stream(ctx)
		if err != nil {
			return err
		}
		if !exhausted {
			continue
		}
		if paid, err := s.linger(ctx); paid || err != nil {
			return err
		}
		s.overtime = true
	}
}

// unlocked lets the others have the session while work runs.
func (s *session) unlocked(work func() error) error {
	s.mutex.Unlock()
	defer s.mutex.Lock()
	return work()
}

// resumption returns the position as a sink would.
func (s *session) resumption() change.Checkpoint {
	position, _ := s.position.Split()
	return position.With(s.attachment)
}

// flush waits until all that was sent is stored.
func (s *session) flush(ctx context.Context) error {
	stored := make(chan struct{})
	s.due = append(s.due, func() { close(stored) })
	if s.store(true); s.failure != nil {
		return s.failure
	}
	return s.unlocked(func() error {
		select {
		case <-stored:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// stream runs the source's Read until that ends or is interrupted.
func (s *session) stream(ctx context.Context) (exhausted bool, err error) {
	ctx, s.interrupt = context.WithCancel(ctx)
	defer s.interrupt()
	// A Read that ended as soon as it had caught up would have to connect again for every few windows, while the reader waits.
	if s.overtime = s.overtime && !s.idle(); s.overtime {
		ctx = source.Endless(ctx)
	}
	var read []*window
	if s.pass != nil {
		read = slices.DeleteFunc(slices.Clone(s.pass.windows), func(w *window) bool { return !w.read })
	}
	after := s.resumption()
	err = s.unlocked(func() error { return s.database.Read(ctx, after, s) })
	halted := s.halted
	s.interrupt, s.halted = nil, false
	if halted {
		return false, s.failure
	}
	if err != nil {
		return false, err
	}
	// The source has delivered all that was committed at its start, and these views were taken before that.
	for _, window := range read {
		window.reach.Passed = func(change.Checkpoint) bool { return true }
	}
	return true, nil
}

// linger follows the end of the stream. It returns once all is paid, or once the source has to run again for more to be.
func (s *session) linger(ctx context.Context) (paid bool, err error) {
	if s.between = s.position != nil; !s.between {
		return true, nil
	}
	if err := s.advance(); err != nil {
		return false, err
	}
	err = s.await(ctx, func() bool {
		stalled := s.pass != nil && s.pass.stalled(s.limits)
		return stalled || len(s.Copies) > 0 || s.idle()
	})
	if err == nil && s.Paused && len(s.Copies) == 0 {
		err = fault.Operator.Errorf("the stream has caught up, but the backfill of %s is paused; resume or cancel it", s.Debts[0].Table)
	}
	return !s.owes(), err
}

// idle reports whether no command is waiting, and no piece will be read without one.
func (s *session) idle() bool {
	return len(s.Signals) == 0 && s.control.next() == nil && (s.Paused || len(s.Debts) == 0)
}

// end makes sure that nothing is sent after Read has said that there is no more.
func (s *session) end() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.between = false
	return s.failure
}

// copy makes a blocking copy. It stays in the ledger until it is whole, so a crash makes it again.
func (s *session) copy(ctx context.Context, due *blockingCopy) error {
	s.abandonPass()
	tables := slices.Sorted(maps.Keys(due.Queries))
	s.settings.Log.Info("copying while the stream waits", "tables", tables, "resync", due.Resync)
	s.tell(Event{Kind: Started, ID: due.ID, Blocking: true, Tables: tables})
	s.store(true)
	after, request := s.resumption(), source.CopyRequest{Queries: due.Queries, Resync: due.Resync}
	paid := slices.DeleteFunc(slices.Clone(s.Debts), func(d *debt) bool {
		query, copied := due.Queries[d.Table]
		return d.Asked || !copied || query != ""
	})
	s.between = false
	err := s.unlocked(func() error { return s.database.Copy(ctx, after, request, s) })
	if err != nil {
		if due.Resync || ctx.Err() != nil || !blamesRequest(err) {
			return err
		}
		if due.Mends {
			return fault.Operator.Errorf("a cascade went through a table that was not copied in full, and %s cannot be copied again: %w; "+
				"if that cannot be put right, use `rowtide resync NAME` or `rowtide run --resync`", strings.Join(tables, ", "), err)
		}
		// A request must not stop the stream. The sink may hold a part of the copy, which the pipeline's retry discards.
		s.failedCopy = err
		return fault.Transient.Errorf("giving up a blocking snapshot: %w", err)
	}
	s.Copies, s.stale = slices.DeleteFunc(s.Copies, func(other *blockingCopy) bool { return other == due }), true
	s.tell(Event{Kind: Completed, ID: due.ID, Blocking: true, Tables: tables})
	for _, debt := range paid {
		if slices.Contains(s.Debts, debt) {
			s.close(debt, Succeeded, "")
		}
	}
	return nil
}

// prepare deals with what has to precede the stream: a copy that the last session failed at, and a resync.
func (s *session) prepare() {
	if cause := s.failedCopy; cause != nil && len(s.Copies) > 0 {
		failed := s.Copies[0]
		s.Copies = s.Copies[1:]
		tables := slices.Sorted(maps.Keys(failed.Queries))
		for _, table := range tables {
			s.report(TableStatus{Table: table, ID: failed.ID, Outcome: Failed, Reason: cause.Error()})
		}
		s.tell(Event{Kind: Aborted, ID: failed.ID, Blocking: true, Tables: tables})
	}
	s.failedCopy = nil
	for _, ticket := range s.control.restart() {
		if ticket.command.Action == Resync {
			s.resync(ticket.command)
			s.conclude(ticket, ticket.command, nil)
		}
	}
}

// blamesRequest reports whether an error may be the fault of what was asked for, so that the stream can go on without it.
func blamesRequest(err error) bool {
	class := fault.ClassOf(err)
	return class == fault.BadRecord || class == fault.Operator
}
