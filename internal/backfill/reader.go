package backfill

import (
	"context"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// reader reads the windows' pieces, one at a time. It has a connection only while there are some to read.
type reader struct {
	*session
	scan source.Scan
}

func (r *reader) run(ctx context.Context) error {
	defer r.disconnect()
	for {
		step, err := r.nextStep(ctx)
		if err != nil {
			return err
		}
		if err = step(); err == nil {
			continue
		}
		if ctx.Err() != nil || fault.ClassOf(err) != fault.Transient {
			return err
		}
		// The stream has a connection of its own, which need not suffer.
		r.notices.SetFindings([]string{"the backfill is waiting: " + err.Error()})
		if err := source.Sleep(ctx, r.limits.retryDelay); err != nil {
			return err
		}
	}
}

// nextStep waits for something to do, which is then done without the mutex.
func (r *reader) nextStep(ctx context.Context) (func() error, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for ctx.Err() == nil {
		if window := r.unread(); window != nil {
			ctx, cancel := context.WithCancel(ctx)
			window.cancel = cancel
			pass, rate := r.pass, r.pass.debt.Rate
			return func() error {
				defer cancel()
				return r.read(ctx, pass, window, rate)
			}, nil
		}
		if r.readerFree = false; r.paying() && r.pass == nil && !r.Debts[0].located {
			debts := slices.DeleteFunc(slices.Clone(r.Debts), func(d *debt) bool { return d.located })
			return func() error { return r.locate(ctx, debts) }, nil
		}
		if r.scan != nil && !r.paying() {
			return func() error { r.disconnect(); return ctx.Err() }, nil
		}
		r.readerFree = true
		if err := r.advance(); err != nil {
			return nil, err
		}
		if r.readerFree {
			r.changed.Wait()
		}
	}
	return nil, ctx.Err()
}

// unread returns the window that waits for the reader, or nil.
func (r *reader) unread() *window {
	if r.pass == nil || len(r.pass.windows) == 0 || r.pass.windows[len(r.pass.windows)-1].read {
		return nil
	}
	return r.pass.windows[len(r.pass.windows)-1]
}

// use runs work on the connection.
func (r *reader) use(ctx context.Context, work func(source.Scan) error) (err error) {
	if r.scan == nil {
		if r.scan, err = r.database.OpenScan(ctx); err != nil {
			r.scan = nil
			return err
		}
	}
	if err = work(r.scan); err != nil {
		r.disconnect()
	}
	return err
}

func (r *reader) disconnect() {
	if r.scan != nil {
		r.scan.Close()
		r.scan = nil
	}
}

func (r *reader) locate(ctx context.Context, debts []*debt) error {
	var tables []source.Extent
	err := r.use(ctx, func(scan source.Scan) (err error) {
		tables, err = scan.Tables(ctx)
		return err
	})
	return r.edit(func() error {
		for _, debt := range debts {
			var failure error
			switch {
			case ctx.Err() != nil || !slices.Contains(r.Debts, debt):
			case err != nil:
				failure = r.fail(debt, Failed, err)
			default:
				failure = r.follow(debt, tables)
			}
			if failure != nil {
				return failure
			}
		}
		return nil
	})
}

func (r *reader) read(ctx context.Context, pass *pass, w *window, rate int) error {
	began := time.Now()
	err := r.use(ctx, func(scan source.Scan) (err error) {
		w.reach, err = scan.Read(ctx, w.piece, w)
		return err
	})
	took := time.Since(began)
	var rest time.Duration
	if rate > 0 {
		rest = time.Duration(w.rows)*time.Second/time.Duration(rate) - took
	}
	failure := r.edit(func() error {
		switch {
		case r.pass != pass || ctx.Err() != nil:
			return nil
		case err != nil:
			return r.misread(w, err)
		case w.table != nil && !sameID(w.table.ID, pass.debt.TableID):
			r.spoil()
		}
		w.read, w.cancel, pass.debt.failed = true, nil, false
		if w.keys == nil {
			pass.from, pass.scanned = w.reach.Next, w.reach.Last
			r.resize(w, took)
		}
		return nil
	})
	if failure == nil {
		_ = source.Sleep(ctx, rest) // The next step notices the end.
	}
	return failure
}

// resize chooses the next piece's size by the last one's.
func (r *reader) resize(w *window, took time.Duration) {
	const fastestGrowth = 4
	if w.reach.Last || r.pass.spoiled {
		return
	}
	took = max(took, r.deliveryPerRow*time.Duration(w.rows))
	growth := min(fastestGrowth, float64(r.limits.pieceBytes)/float64(w.bytes+1), float64(r.limits.pieceTime)/float64(took+1))
	rows := int(float64(w.piece.Rows) * growth)
	if w.bytes < r.limits.pieceBytes {
		// A read may be slow for reasons that a smaller one would share.
		rows = max(rows, min(w.piece.Rows, r.limits.firstRows))
	}
	r.pieceRows = min(max(rows, 1), r.limits.pieceBytes/smallestRow)
}

// smallestRow is less than the bytes that any row takes in a batch.
const smallestRow = 64

// misread deals with a piece that could not be read.
func (r *reader) misread(w *window, err error) error {
	debt := r.pass.debt
	r.abandonPass()
	switch {
	case w.mostBytes > 0 && w.bytes > w.mostBytes:
		r.pieceRows = max(min(w.rows, r.pieceRows)/8, 1)
	case fault.ClassOf(err) == fault.Transient:
		return err
	case !debt.failed:
		// The table may just have been renamed or altered.
		debt.failed, debt.located = true, false
	case w.keys != nil:
		r.restart(debt)
	default:
		return r.fail(debt, Failed, err)
	}
	return nil
}
