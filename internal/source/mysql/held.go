package mysql

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
)

// mostBytesAtCut bounds the tables that have no read views, such as MyISAM's. They are read into memory in the moment
// of the cut, since no later read could tell how they were then.
const mostBytesAtCut = 16 << 20

// heldRows is the result of a query.
type heldRows struct {
	types   []byte
	packets [][]byte
}

func (c *copier) readsAtCut() bool {
	return slices.ContainsFunc(c.tables, func(table *tableCopy) bool { return table.atCut })
}

func (c *copier) readAtCut(ctx context.Context, conn *myconnect.Conn) error {
	for _, table := range c.tables {
		if !table.atCut {
			continue
		}
		relation, err := c.newRelation(c.catalog.Table(table.name))
		if err != nil {
			return err
		}
		selected, err := c.selectFrom(ctx, conn, relation)
		if err != nil {
			return err
		}
		table.held = heldRows{}
		if err := conn.Select(ctx, selected.query(selected.from), table.held.describe, table.held.add); err != nil {
			return fmt.Errorf("copying table %s: %w", table.name, err)
		}
	}
	return nil
}

func (h *heldRows) describe(types []byte) error {
	h.types = bytes.Clone(types)
	return nil
}

func (h *heldRows) add(packet []byte) error {
	h.packets = append(h.packets, bytes.Clone(packet))
	return nil
}

// replay stands in for the query.
func (h *heldRows) replay(describe, use func([]byte) error) error {
	err := describe(h.types)
	for i := 0; i < len(h.packets) && err == nil; i++ {
		err = use(h.packets[i])
	}
	return err
}

func bytesWithoutViews(tables []surveyedTable) (total int64) {
	for _, table := range tables {
		if !table.hasReadViews() {
			total += table.bytes
		}
	}
	return total
}

// checkEngines refuses to copy tables that would come out right only if their writers were kept out for long.
func (s *Settings) checkEngines(copied []surveyedTable) fault.Problems {
	if s.Locking == LockExtended || s.Locking == LockNone || bytesWithoutViews(copied) <= mostBytesAtCut {
		return nil
	}
	var largest surveyedTable
	for _, table := range copied {
		if !table.hasReadViews() && table.bytes > largest.bytes {
			largest = table
		}
	}
	return fault.Problems{{Property: lockingProperty, Message: fmt.Sprintf(
		"table %s uses %s, which has no transactions, and such tables hold more than the %d MB that can be copied in a moment; "+
			"set snapshot.locking.mode to extended, which keeps writers out for the whole snapshot, or to none, which may "+
			"repeat changes, or run: ALTER TABLE %s ENGINE = InnoDB;", largest.name, largest.engine, mostBytesAtCut>>20, largest.name.Quoted())}}
}
