package backfill

import (
	"context"
	"errors"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/crash"
	"github.com/rowtide/rowtide/internal/source"
)

// limits bound a backfill's memory, and how long it holds up the stream.
type limits struct {
	// firstRows is the size of a table's first piece. Later ones aim for pieceBytes, or for pieceTime to read or to deliver.
	firstRows  int
	pieceBytes int
	pieceTime  time.Duration
	// windows is how many may be open, and heldBytes bounds the rows of one, and of all before the newest.
	windows   int
	heldBytes int
	// patchBytes bounds the changes that are retained, and keyBytes a debt's keys, which are in every checkpoint.
	patchBytes, keyBytes int
	// retryDelay follows an outage.
	retryDelay time.Duration
}

var defaultLimits = limits{
	firstRows: 1024, pieceBytes: 4 << 20, pieceTime: 150 * time.Millisecond, windows: 16, heldBytes: 24 << 20,
	patchBytes: 16 << 20, keyBytes: 32 << 10, retryDelay: time.Second,
}

// pass is a run of windows over one debt, each of which goes on from the one before.
type pass struct {
	debt *debt
	// windows are open, oldest first. The last may still be with the reader.
	windows []*window
	// from is where the next piece starts, unless scanned is set.
	from    change.Cursor
	scanned bool
	patches patches
	// spoiled is set if none of the windows may be delivered. They stay until the stream has passed them: another try
	// before that would be spoiled by the same stretch of log.
	spoiled bool
}

// window is one piece, from before it is read until it is delivered. Until read is set, the reader owns what follows that.
type window struct {
	// number counts from 1.
	number int
	piece  source.Piece
	// keys are those of the piece, as the debt has them.
	keys []string
	// cancel ends the read. It is set once the reader has the window.
	cancel func()

	read    bool
	reach   source.Reach
	table   *change.Table
	batches []*change.Batch
	rows    int
	bytes   int
	// mostBytes is zero for a piece that cannot be made smaller.
	mostBytes int
}

var errPieceTooLarge = errors.New("the piece is too large to hold")

// Send implements source.Output for the scan.
func (w *window) Send(_ context.Context, batch *change.Batch) error {
	if len(batch.Changes) > 0 {
		w.table = batch.Changes[0].Table
	}
	w.batches = append(w.batches, batch)
	w.rows += len(batch.Changes)
	if w.bytes += batch.Size(); w.mostBytes > 0 && w.bytes > w.mostBytes {
		return errPieceTooLarge
	}
	return nil
}

func (p *pass) retain(batch *change.Batch, next *change.Change, oldKey, newKey []byte, partial bool, now int, limits limits) bool {
	if p.spoiled || len(p.windows) == 0 {
		return true
	}
	return p.patches.add(batch, next, oldKey, newKey, partial, now) && p.patches.bytes <= limits.patchBytes
}

// next says whether the pass can take another window, and whether that is for keys.
func (p *pass) next(limits limits) (possible, forKeys bool) {
	held, readingKeys := 0, false
	for _, window := range p.windows {
		if !window.read {
			return false, false
		}
		held, readingKeys = held+window.bytes, readingKeys || window.keys != nil
	}
	if p.spoiled || len(p.windows) >= limits.windows || held >= limits.heldBytes {
		return false, false
	}
	if !readingKeys && !p.debt.Keys.IsZero() && (p.scanned || p.debt.Keys.bytes > limits.keyBytes/8) {
		return true, true
	}
	return !p.scanned && p.debt.Keys.bytes <= limits.keyBytes, false
}

// stalled reports whether only the stream can take the pass further.
func (p *pass) stalled(limits limits) bool {
	possible, _ := p.next(limits)
	return !possible && len(p.windows) > 0 && p.windows[len(p.windows)-1].read
}

// openWindow gives the reader its next piece, if it waits for one.
func (s *session) openWindow() {
	if !s.readerFree || !s.paying() || !s.Debts[0].located {
		return
	}
	debt := s.Debts[0]
	if s.pass == nil {
		s.pass = &pass{debt: debt, from: debt.From, scanned: debt.Scanned}
	}
	possible, forKeys := s.pass.next(s.limits)
	if !possible {
		return
	}
	rows := s.pieceRows
	if debt.Rate > 0 {
		rows = min(rows, max(debt.Rate/4, 1))
	}
	s.opened++
	opened := &window{number: s.opened, piece: source.Piece{Table: debt.Table, Filter: debt.Filter, Rows: rows, Sees: s.position}}
	if forKeys {
		keys := debt.Keys.sorted()
		opened.keys = keys[:min(len(keys), s.pieceRows)]
		for _, key := range opened.keys {
			opened.piece.Keys = append(opened.piece.Keys, change.Items([]byte(key)))
		}
	} else {
		opened.piece.From, opened.piece.Order = s.pass.from, debt.Order
	}
	if s.pieceRows > 1 {
		opened.mostBytes = s.limits.heldBytes
	}
	s.pass.windows, s.readerFree = append(s.pass.windows, opened), false
	s.changed.Broadcast()
}

// paying reports whether pieces are to be read.
func (s *session) paying() bool { return len(s.Debts) > 0 && !s.Paused && len(s.Copies) == 0 }

// deliverWindows closes those that the stream has passed.
func (s *session) deliverWindows() {
	for s.pass != nil && len(s.pass.windows) > 0 {
		pass, oldest := s.pass, s.pass.windows[0]
		if !oldest.read || !oldest.reach.Passed(s.position) {
			return
		}
		if !pass.spoiled {
			if again, sound := pass.patches.apply(oldest, pass.debt.Order); sound {
				pass.windows = pass.windows[1:]
				s.deliver(oldest, again)
			} else {
				s.spoil()
			}
		}
		switch {
		case pass.spoiled:
			if pass.windows = pass.windows[1:]; len(pass.windows) == 0 {
				s.abandonPass()
			}
		case len(pass.windows) == 0:
			pass.patches = patches{}
		default:
			pass.patches.forgetBefore(pass.windows[0].number)
		}
	}
}

// deliver sends a window's rows, and then the ledger that accounts for them.
func (s *session) deliver(w *window, again [][]byte) {
	debt, rows := s.pass.debt, 0
	if w.reach.Next.Physical && !debt.shifting() && !s.noteShifts() {
		return
	}
	began := time.Now()
	for _, batch := range w.batches {
		rows += len(batch.Changes)
		batch.Joined, batch.Unfinished, batch.Urgent, batch.Ballast = true, false, false, change.BulkBallast
		s.send(batch, nil)
	}
	s.deliveryPerRow = time.Since(began) / time.Duration(rows+1)
	for _, key := range w.keys {
		debt.Keys.settle(key, w.number)
	}
	for _, key := range again {
		debt.Keys.add(key, s.opened)
	}
	if w.keys == nil {
		debt.From, debt.Scanned = w.reach.Next, w.reach.Last
	}
	debt.Rows += int64(rows)
	s.speed.rows += int64(rows)
	s.stale, s.spoilings = true, 0
	s.notices.SetFindings(nil)
	if rows > 0 {
		s.tell(Event{Kind: Advanced, ID: debt.ID, Tables: s.tables(), Table: debt.Table, Rows: debt.Rows, Place: debt.From.Place})
	}
	if debt.Scanned && debt.Keys.IsZero() {
		s.finish(debt)
	}
	s.store(len(s.Debts) == 0)
	crash.WindowEmitted.Visit()
}

// noteShifts makes up for the updates that went by before the cursor was known to be physical. It reports whether the pass
// goes on.
func (s *session) noteShifts() bool {
	pass := s.pass
	for key, patch := range pass.patches.byKey {
		if patch.partial && s.pass == pass {
			s.readAgain(pass.debt, pass.patches.table, []byte(key))
		}
	}
	return s.pass == pass
}

// spoil keeps the open windows from being delivered.
func (s *session) spoil() {
	const worthAWarning = 10
	if s.pass == nil || s.pass.spoiled {
		return
	}
	// A smaller piece is open for a shorter time, and what spoiled this one may have been a rename.
	s.pass.spoiled, s.pass.patches, s.pass.debt.located = true, patches{}, false
	s.pieceRows = max(s.pieceRows/2, min(s.pieceRows, s.limits.firstRows))
	if s.spoilings++; s.spoilings >= worthAWarning {
		s.notices.SetFindings([]string{"the backfill of " + s.pass.debt.Table + " is held up: while each piece is read, the table " +
			"is truncated, altered or changed by a foreign key, or the stream falls far behind; it goes on when that lets up"})
	}
	if len(s.pass.windows) == 0 {
		s.abandonPass()
	}
	s.changed.Broadcast()
}

// abandonPass drops the open windows at once.
func (s *session) abandonPass() {
	if s.pass == nil {
		return
	}
	for _, window := range s.pass.windows {
		if window.cancel != nil {
			window.cancel()
		}
	}
	s.pass = nil
	s.changed.Broadcast()
}
