package backfill

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// owe takes over the tables that the source has left to the backfill.
func (s *session) owe(owed []change.Debt) {
	debts := make([]*debt, len(owed))
	for i, each := range owed {
		debts[i] = &debt{Table: each.Table, TableID: each.ID, From: each.From}
	}
	s.add("", debts)
}

// add puts debts in the ledger. One that is there already starts afresh.
func (s *session) add(id string, debts []*debt) {
	if len(s.Debts) == 0 {
		s.speed = speed{since: time.Now()}
	}
	for _, added := range debts {
		index := slices.IndexFunc(s.Debts, func(d *debt) bool { return d.Table == added.Table && d.Filter == added.Filter })
		if index < 0 {
			s.Debts = append(s.Debts, added)
			continue
		}
		if index == 0 {
			s.abandonPass()
		}
		added.Asked = added.Asked && s.Debts[index].Asked
		s.Debts[index] = added
	}
	s.debtsChanged()
	s.settings.Log.Info("backfill started", "tables", s.tables())
	s.tell(Event{Kind: Started, ID: id, Tables: s.tables()})
}

func (s *session) debtsChanged() {
	clear(s.debtsOf)
	s.stale, s.Paused = true, s.Paused && len(s.Debts) > 0
	s.changed.Broadcast()
}

// restart reads a table again from its start, which leaves no key to be read by itself.
func (s *session) restart(debt *debt) {
	if s.pass != nil && s.pass.debt == debt {
		s.abandonPass()
	}
	if debt.begun() {
		s.settings.Log.Info("the backfill starts a table again, since rows may have moved past it", "table", debt.Table)
	}
	debt.From, debt.Scanned, debt.Keys, debt.Rows = change.Cursor{}, false, keySet{}, 0
	s.stale = true
}

// follow finds a debt's table among those that there are now.
func (s *session) follow(debt *debt, tables []source.Extent) error {
	index := slices.IndexFunc(tables, func(t source.Extent) bool { return debt.TableID != 0 && t.Table.ID == debt.TableID })
	named := slices.IndexFunc(tables, func(t source.Extent) bool { return t.Table.String() == debt.Table })
	switch {
	case index < 0:
		index = named
	case named >= 0 && named != index:
		// One table has its ID and another its name. Either may be the one that the sink lacks rows of.
		s.restart(debt)
		namesake := *debt
		namesake.TableID = tables[named].Table.ID
		s.Debts = append(s.Debts, &namesake)
	}
	if index < 0 {
		s.close(debt, Unknown, "it does not exist, or is not captured")
		return nil
	}
	table := tables[index].Table
	if len(table.Key) == 0 && debt.Order == "" {
		return s.fail(debt, Keyless, errKeyless)
	}
	if !sameID(table.ID, debt.TableID) {
		s.restart(debt) // Another table has taken its name.
	}
	debt.failed = debt.failed && debt.Table == table.String()
	debt.Table, debt.TableID, debt.estimate, debt.located = table.String(), cmp.Or(table.ID, debt.TableID), tables[index].Rows, true
	s.debtsChanged()
	return nil
}

var errKeyless = errors.New("it has no key; give it one, or ask for a blocking snapshot")

// fail gives up a debt that was asked for. It returns the error if the debt has to be paid all the same.
func (s *session) fail(debt *debt, outcome Outcome, err error) error {
	if !blamesRequest(err) {
		return err
	}
	if !debt.Asked {
		return fault.Operator.Errorf("table %s is not copied in full, and the rest cannot be read: %w", debt.Table, err)
	}
	s.close(debt, outcome, err.Error())
	return nil
}

func (s *session) finish(debt *debt) {
	if debt.Rows == 0 {
		s.close(debt, Empty, "")
	} else {
		s.close(debt, Succeeded, "")
	}
}

// close ends a debt, well or not.
func (s *session) close(debt *debt, outcome Outcome, reason string) {
	s.tell(Event{Kind: TableEnded, ID: debt.ID, Tables: s.tables(), Table: debt.Table, Rows: debt.Rows, Outcome: outcome, Reason: reason})
	s.remove(debt, outcome, reason)
	if len(s.Debts) == 0 {
		s.tell(Event{Kind: Completed, ID: debt.ID})
	}
}

func (s *session) remove(ended *debt, outcome Outcome, reason string) {
	if ended == s.Debts[0] {
		s.abandonPass()
		s.pieceRows, s.spoilings = s.limits.firstRows, 0
		s.notices.SetFindings(nil)
	}
	s.Debts = slices.DeleteFunc(s.Debts, func(d *debt) bool { return d == ended })
	s.debtsChanged()
	status := ended.status()
	status.Outcome, status.Reason = outcome, reason
	s.report(status)
}

// report tells the operator how a table ended.
func (s *session) report(table TableStatus) {
	if table.Reason != "" {
		s.notices.NoteEvent(fmt.Sprintf("the snapshot of %s was given up: %s", table.Table, table.Reason))
	} else {
		s.settings.Log.Info("backfill ended", "table", table.Table, "rows", table.Rows, "outcome", table.Outcome)
	}
	s.ended = append(s.ended, table)
}

func (s *session) tell(event Event) { s.events = append(s.events, event) }

// speed measures a backfill since it last started or resumed.
type speed struct {
	since time.Time
	rows  int64
}

func (s *session) status() Status {
	status := Status{Paused: s.Paused, Copying: len(s.Copies) > 0}
	var left int64
	for _, debt := range s.Debts {
		status.Tables = append(status.Tables, debt.status())
		left += max(debt.estimate-debt.Rows, 0)
	}
	if s.speed.rows > 0 && !s.Paused {
		status.Remaining = time.Duration(float64(time.Since(s.speed.since)) * float64(left) / float64(s.speed.rows))
	}
	return status
}
