package mysql

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
)

// LockingMode says how a snapshot may hold up writers.
type LockingMode string

// The values of snapshot.locking.mode.
const (
	// LockMinimal locks for a moment, and only if there is no other way to an exact cut.
	LockMinimal LockingMode = "minimal"
	// LockGlobalOnly is LockMinimal with no recourse to table locks.
	LockGlobalOnly LockingMode = "minimal_percona_no_table_locks"
	// LockExtended keeps writers out until the snapshot ends.
	LockExtended LockingMode = "extended"
	LockNone     LockingMode = "none"
)

const (
	// lockPatience is how long a lock may be waited for, since writers queue behind the request.
	lockPatience = 500 * time.Millisecond
	// longQuery is how long a table must stay in use for the global lock to be avoided.
	longQuery = time.Second
)

// cutUnderLock opens the views while no captured table can be written.
func (c *copier) cutUnderLock(ctx context.Context) (err error) {
	if c.locker, err = c.dialBriefly(ctx); err != nil {
		return err
	}
	extended := c.settings.Locking == LockExtended
	if !extended {
		// The server then ends the lock by itself if this process freezes or the network fails.
		if err := c.locker.Exec(ctx, "SET SESSION wait_timeout = 3, net_write_timeout = 3"); err != nil {
			return err
		}
	}
	if err := c.lock(ctx); err != nil {
		return err
	}
	if err := c.openViews(ctx); err != nil {
		return err
	}
	if err := c.markCut(ctx); err != nil {
		return err
	}
	if err := c.readAtCut(ctx, c.locker); err != nil || extended {
		return err
	}
	return c.unlock(ctx)
}

// unlock fails if the lock did not last until now.
func (c *copier) unlock(ctx context.Context) error {
	err := c.locker.Exec(ctx, "UNLOCK TABLES")
	c.locker.Close()
	c.locker = nil
	return err
}

// checkLock fails if an extended lock has been lost, which alone keeps a table that has no views as it was at the cut.
func (c *copier) checkLock(ctx context.Context) error {
	if c.locker == nil {
		return nil
	}
	c.checking.Lock()
	defer c.checking.Unlock()
	return c.locker.Exec(ctx, "DO 0")
}

// lock prefers the global lock, which waits only for running statements. Table locks wait for whole transactions, and can
// make the server roll one back as a deadlock.
func (c *copier) lock(ctx context.Context) error {
	inUse, err := c.findLongQuery(ctx)
	if err != nil {
		return err
	}
	if inUse == "" {
		// Amazon RDS refuses it as if the login had failed.
		if err := c.request(ctx, "FLUSH TABLES WITH READ LOCK"); !isDenied(err) && myconnect.Code(err) != codeLoginRefused {
			return err
		}
	}
	if c.settings.Locking != LockGlobalOnly {
		names := make([]string, len(c.tables))
		for i, table := range c.tables {
			names[i] = table.name.Quoted() + " READ"
		}
		if err := c.request(ctx, "LOCK TABLES "+strings.Join(names, ", ")); !isDenied(err) {
			c.amidCommits = true
			return err
		}
	}
	if inUse != "" {
		return fmt.Errorf("%w: a long query on table %s would make a global lock stall other sessions", errBusy, inUse)
	}
	account, err := currentAccount(ctx, c.guard)
	if err != nil {
		return err
	}
	return fault.Operator.Errorf("the server is being written to, so the snapshot needs a lock for a moment, and %s may take none; "+
		"set snapshot.locking.mode=none, or run: GRANT RELOAD, LOCK TABLES ON *.* TO %[1]s;", account)
}

// request asks for a lock, and withdraws the request if it is not granted soon. The server's own timeout would apply to
// each table in turn.
func (c *copier) request(ctx context.Context, statement string) error {
	withdrawn := make(chan error, 1)
	timer := time.AfterFunc(lockPatience+time.Duration(len(c.tables))*time.Millisecond/4, func() {
		withdrawn <- c.guard.Exec(ctx, fmt.Sprintf("KILL %d", c.locker.ID))
	})
	err := c.locker.Exec(ctx, statement)
	if timer.Stop() {
		return err
	}
	if err := <-withdrawn; err != nil && myconnect.Code(err) != codeNoSuchSession {
		return err
	}
	return fmt.Errorf("%w: a long write or an open transaction keeps the snapshot from its lock; "+
		"wait for it to end, or set snapshot.locking.mode=none", errBusy)
}

// findLongQuery names a table that a long query may be reading, or returns "". The global lock first closes every table, and
// all who want one that is in use then wait until that query ends, even if the request is withdrawn.
func (c *copier) findLongQuery(ctx context.Context) (string, error) {
	suspects, err := outlast(ctx, longQuery, c.tablesInUse)
	if err != nil || len(suspects) == 0 {
		return "", err
	}
	// Many short queries keep a table in use too. The performance schema can tell, where it is on and may be read.
	ages, err := c.guard.Query(ctx, "SELECT MAX(PROCESSLIST_TIME) FROM performance_schema.threads "+
		"WHERE PROCESSLIST_COMMAND IN ('Query', 'Execute') AND NAME LIKE '%connection'")
	if isDenied(err) {
		return suspects[0], nil
	}
	if err != nil || ages[0][0] == "0" || ages[0][0] == "1" {
		return "", err
	}
	return suspects[0], nil
}

func (c *copier) tablesInUse(ctx context.Context) ([]string, error) {
	rows, err := c.guard.Query(ctx, "SHOW OPEN TABLES WHERE In_use > 0")
	tables := make([]string, len(rows))
	for i, row := range rows {
		tables[i] = row[0] + "." + row[1]
	}
	return tables, err
}
