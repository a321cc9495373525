package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

const (
	// quietPatience is how long to look for a cut that needs no lock.
	quietPatience = 500 * time.Millisecond
	pollInterval  = 2 * time.Millisecond
)

// errBusy says that one attempt at a cut failed, and that another may succeed.
var errBusy = errors.New("the server is busy")

// findCut starts every reader's transaction at one place in the log, by the least intrusive means that works.
func (c *copier) findCut(ctx context.Context) error {
	mode := c.settings.Locking
	if len(c.tables) == 0 && c.guard.Server.MariaDB {
		return c.markCut(ctx)
	}
	if len(c.tables) > 0 && mode == LockExtended {
		return c.cutUnderLock(ctx)
	}
	try := c.cutWhileQuiet
	if c.guard.Server.MariaDB {
		try = c.cutWhereReported
	}
	for deadline := time.Now().Add(quietPatience); ; {
		last := time.Now().After(deadline)
		if found, err := try(ctx, last); found || err != nil {
			return err
		}
		if last {
			break
		}
		if err := source.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	switch {
	case len(c.tables) == 0:
		c.amidCommits = true
		return c.markCut(ctx) // With no rows to match, any place will do.
	case mode == LockNone:
		c.amidCommits = true
		return c.cutEarly(ctx)
	}
	return c.cutUnderLock(ctx)
}

// markCut leaves MariaDB's GTIDs for later, since the server has to read a file of its log to find them.
func (c *copier) markCut(ctx context.Context) (err error) {
	if c.guard.Server.MariaDB {
		c.cut, err = binlog.End(ctx, c.guard)
		return err
	}
	c.cut, c.gtids, err = binlog.Current(ctx, c.guard)
	return err
}

// openViews starts the readers' transactions, all at once.
func (c *copier) openViews(ctx context.Context) error {
	return onEach(ctx, c.readers, func(ctx context.Context, _ int, conn *myconnect.Conn) error {
		return conn.Exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	})
}

// cutWhereReported needs no quiet, unless a table has no views.
func (c *copier) cutWhereReported(ctx context.Context, last bool) (bool, error) {
	if agree, err := c.openReportedViews(ctx, last); !agree || err != nil || !c.readsAtCut() {
		return agree, err
	}
	return c.readWhileAt(ctx, c.cut)
}

// openReportedViews asks MariaDB where each reader's view is. At the last try it keeps those that agree with the first.
func (c *copier) openReportedViews(ctx context.Context, last bool) (bool, error) {
	if err := c.openViews(ctx); err != nil {
		return false, err
	}
	positions := make([]binlog.Position, len(c.readers))
	for i, conn := range c.readers {
		var err error
		if positions[i], err = openedView(ctx, conn); err != nil {
			return false, err
		}
	}
	for i := len(positions) - 1; i > 0; i-- {
		if positions[i] == positions[0] {
			continue
		}
		if !last {
			return false, nil
		}
		c.readers[i].Close()
		c.readers = slices.Delete(c.readers, i, i+1)
	}
	c.cut = positions[0]
	return true, nil
}

// openedView returns where in MariaDB's log a session's open view is. A session's own answer never changes, so one that
// comes several times running is not another's.
func openedView(ctx context.Context, conn *myconnect.Conn) (binlog.Position, error) {
	const convincing = 5
	var view binlog.Position
	for times := 0; times < convincing; times++ {
		reported, err := reportedView(ctx, conn)
		if err != nil {
			return view, err
		}
		if reported != view {
			view, times = reported, 0
		}
	}
	return view, nil
}

// reportedView returns where in MariaDB's log a session's view is, or where a new one would be. The server passes the
// answer through a variable that all sessions share, so it may be that of one which shows its status at the same moment.
func reportedView(ctx context.Context, conn *myconnect.Conn) (binlog.Position, error) {
	status, err := showValues(ctx, conn, "SHOW STATUS LIKE 'binlog_snapshot_%'")
	return binlog.Position{File: status["binlog_snapshot_file"], Offset: uint64(numberOrZero(status["binlog_snapshot_position"]))}, err
}

// cutWhileQuiet succeeds if the log did not move while the views were opened.
func (c *copier) cutWhileQuiet(ctx context.Context, _ bool) (bool, error) {
	if err := c.markCut(ctx); err != nil {
		return false, err
	}
	if commits, err := commitsUnderWay(ctx, c.guard); len(commits) > 0 || err != nil {
		return false, err
	}
	if err := c.openViews(ctx); err != nil {
		return false, err
	}
	return c.readWhileAt(ctx, c.cut)
}

// readWhileAt reads the tables that have no views, and reports whether the log still ends at a position. A write to one
// of them is logged before it lets a reader in.
func (c *copier) readWhileAt(ctx context.Context, position binlog.Position) (bool, error) {
	if err := c.readAtCut(ctx, c.guard); err != nil {
		return false, err
	}
	err := c.markCut(ctx)
	return c.cut == position, err
}

// ownedGTID matches a transaction's number and its session's in gtid_owned.
var ownedGTID = regexp.MustCompile(`\d+#\d+`)

// commitsUnderWay includes every transaction that MySQL has logged and that a new view would not see. Each owns its GTID
// from before the one moment until after the other. Those that have none cannot be told apart.
func commitsUnderWay(ctx context.Context, conn *myconnect.Conn) ([]string, error) {
	owned, err := conn.Query(ctx, "SELECT @@GLOBAL.gtid_owned")
	if err != nil {
		return nil, err
	}
	status, err := showValues(ctx, conn, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
	anonymous := slices.Repeat([]string{"anonymous"}, int(numberOrZero(status["ongoing_anonymous_transaction_count"])))
	return append(ownedGTID.FindAllString(owned[0][0], -1), anonymous...), err
}

// cutEarly settles for a place that precedes the views. The stream then repeats a few changes that the snapshot has,
// which does no harm where a key says which row they are for.
func (c *copier) cutEarly(ctx context.Context) error {
	for _, table := range c.tables {
		if len(c.catalog.Table(table.name).Key()) == 0 {
			return fmt.Errorf("%w: it never stopped writing, and with no lock the rows of table %s, which has no key, could arrive "+
				"twice; set snapshot.locking.mode=minimal", errBusy, table.name)
		}
	}
	if err := c.openViewsAfterCut(ctx); err != nil {
		return err
	}
	c.log.Info("the snapshot takes no lock on a busy server, so the stream may repeat its last few changes")
	return c.readAtCut(ctx, c.guard)
}

func (c *copier) openViewsAfterCut(ctx context.Context) error {
	if c.guard.Server.MariaDB {
		_, err := c.openReportedViews(ctx, true)
		return err
	}
	if err := c.markCut(ctx); err != nil {
		return err
	}
	commits := func(ctx context.Context) ([]string, error) { return commitsUnderWay(ctx, c.guard) }
	switch lasting, err := outlast(ctx, c.settings.Snapshot.LockTimeout, commits); {
	case err != nil:
		return err
	case len(lasting) > 0:
		return fmt.Errorf("%w: some commit was always under way; set snapshot.locking.mode=minimal", errBusy)
	}
	return c.openViews(ctx)
}

// outlast returns the items that stay on a list for the whole of a duration. It returns as soon as none can.
func outlast(ctx context.Context, duration time.Duration, list func(context.Context) ([]string, error)) ([]string, error) {
	lasting, err := list(ctx)
	for deadline := time.Now().Add(duration); err == nil && len(lasting) > 0 && time.Now().Before(deadline); {
		if err := source.Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
		var now []string
		now, err = list(ctx)
		lasting = slices.DeleteFunc(lasting, func(item string) bool { return !slices.Contains(now, item) })
	}
	return lasting, err
}
