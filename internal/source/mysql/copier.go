package mysql

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// copier holds one view of the tables on several connections, and knows its place in the log and its structure.
//
// The structure is that of the cut because metadata locks span both. The guard takes them as it reads the structure, before
// the cut, and each reader has its own before the guard lets go. They hold up DDL, and no reads or writes.
type copier struct {
	*session
	// cut lies between two transactions, and gtids holds those before it. The views see them all, and no other.
	cut   binlog.Position
	gtids *binlog.GTIDSet
	// amidCommits says that some were under way at the cut, which MySQL's gtids then lacks.
	amidCommits bool
	time        time.Time
	definitions
	found  survey
	tables []*tableCopy

	// locker is set while it holds writers up. planner finds the bounds of ranges.
	guard, locker, planner *myconnect.Conn
	checking               sync.Mutex // Guards locker among the readers.
	readers                []*myconnect.Conn
}

// tableCopy is a table whose rows are wanted.
type tableCopy struct {
	surveyedTable
	// atCut is set for a table that has no read views, whose rows are therefore read at the cut and held.
	atCut bool
	held  heldRows
}

// beginCopy readies a copy of the wanted ones among the captured tables. Between attempts it holds nothing.
func (s *session) beginCopy(ctx context.Context, wanted func(catalog.Name) (bool, error)) (*copier, error) {
	const pause = 2 * time.Second // Gives writers most of the time.
	for deadline := time.Now().Add(s.settings.Snapshot.LockTimeout); ; {
		c := &copier{session: s}
		err := c.prepare(ctx, wanted)
		if err == nil {
			return c, nil
		}
		c.close()
		if myconnect.Code(err) == codeLockTimeout {
			err = fmt.Errorf("%w: DDL or LOCK TABLES holds a captured table: %w", errBusy, err)
		}
		if !errors.Is(err, errBusy) {
			return nil, fmt.Errorf("starting the snapshot: %w", err)
		}
		if time.Now().After(deadline) {
			return nil, fault.Transient.Errorf("the snapshot cannot start yet, because %w", err)
		}
		s.log.Info("the snapshot waits", "cause", err)
		if err := source.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *copier) prepare(ctx context.Context, wanted func(catalog.Name) (bool, error)) (err error) {
	if c.guard, err = c.dialBriefly(ctx); err != nil {
		return err
	}
	if c.found, err = c.survey(ctx, c.guard); err != nil {
		return err
	}
	if err := c.choose(wanted); err != nil {
		return err
	}
	if err := c.dialReaders(ctx); err != nil {
		return err
	}
	if err := c.guard.Exec(ctx, "START TRANSACTION READ ONLY"); err != nil {
		return err
	}
	tables, err := readCreations(ctx, c.guard, c.found.tables)
	if err != nil {
		return err
	}
	c.definitions = c.definitionsOf(c.found, tables)
	for _, table := range c.found.captured() {
		if c.catalog.Table(table.name) == nil {
			return fmt.Errorf("%w: table %s was dropped meanwhile", errBusy, table.name)
		}
	}
	if err := c.findCut(ctx); err != nil {
		return err
	}
	c.time = time.Now()

	// No lock keeps a table from being created.
	again, err := c.survey(ctx, c.conn)
	if err != nil {
		return err
	}
	if !c.found.sameTables(again) {
		return fmt.Errorf("%w: captured tables were created or dropped meanwhile", errBusy)
	}
	if err := c.handOver(ctx); err != nil || !c.conn.Server.MariaDB {
		return err
	}
	c.gtids, err = binlog.GTIDsAt(ctx, c.conn, c.cut)
	return err
}

// handOver gives the locks on the copied tables to those who will read them, and frees the other tables.
func (c *copier) handOver(ctx context.Context) (err error) {
	if c.planner, err = c.dialBriefly(ctx); err != nil {
		return err
	}
	if err := c.planner.Exec(ctx, "START TRANSACTION READ ONLY"); err != nil {
		return err
	}
	defer c.guard.Close()
	if err := onEach(ctx, append([]*myconnect.Conn{c.planner}, c.readers...), c.pin); err != nil {
		return err
	}
	// A busy server may be slow to notice that a connection has closed.
	return c.guard.Exec(ctx, "ROLLBACK")
}

func (c *copier) choose(wanted func(catalog.Name) (bool, error)) error {
	var chosen []surveyedTable
	for _, table := range c.found.captured() {
		if copied, err := wanted(table.name); err != nil {
			return err
		} else if copied {
			chosen = append(chosen, table)
		}
	}
	problems := c.settings.checkEngines(chosen)
	holds := c.settings.Locking != LockExtended && bytesWithoutViews(chosen) <= mostBytesAtCut
	for _, table := range chosen {
		c.tables = append(c.tables, &tableCopy{surveyedTable: table, atCut: holds && !table.hasReadViews()})
	}
	return problems.Err()
}

func (c *copier) dialReaders(ctx context.Context) error {
	var ranges int64
	for _, table := range c.tables {
		ranges += 1 + table.rows/rowsPerRange(&table.surveyedTable, 1)
	}
	for range min(int64(c.settings.Snapshot.MostReaders()), ranges) {
		conn, err := c.dialBriefly(ctx)
		if err != nil {
			return err
		}
		c.readers = append(c.readers, conn)
	}
	return nil
}

// pin takes the metadata lock of each copied table. A reader that asked later could queue behind an ALTER TABLE that
// waits for the other readers.
func (c *copier) pin(ctx context.Context, _ int, conn *myconnect.Conn) error {
	for _, table := range c.tables {
		if err := touch(ctx, conn, table.name); err != nil {
			return fmt.Errorf("opening table %s: %w", table.name, err)
		}
	}
	return conn.Exec(ctx, "SET SESSION "+c.lockTimeout())
}

func (c *copier) close() {
	for _, conn := range append([]*myconnect.Conn{c.locker, c.guard, c.planner}, c.readers...) {
		if conn != nil {
			conn.Close()
		}
	}
}
