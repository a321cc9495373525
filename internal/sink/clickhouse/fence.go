package clickhouse

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

const (
	// A query that was killed while it wrote a part ends well within killPatience. One that takes longer is waiting
	// for a client that has frozen, and will write no more.
	killPatience = 3 * time.Second
	killPoll     = 50 * time.Millisecond
)

// fence has the server refuse rows below a version, and ends the inserts that began before it did.
func (w *writer) fence(table string, least uint64) error {
	if err := w.ledger.confirm(w.ctx); err != nil {
		return err
	}
	standing, err := w.readFence(w.ctx, table)
	if err == nil && standing < least {
		err = w.conn.Exec(w.ctx, fmt.Sprintf("ALTER TABLE %s%s DROP CONSTRAINT IF EXISTS %s, ADD CONSTRAINT %[3]s CHECK %s >= %d",
			table, w.settings.tables.OnCluster(), schema.FenceConstraint, schema.VersionColumn, least))
	}
	if err != nil {
		return err
	}
	err = w.endOtherInserts()
	if err != nil && fault.ClassOf(err) != fault.Transient {
		w.settings.Log.Warn("inserts that an earlier writer may still have under way could not be ended; "+
			"grant SELECT ON system.processes", "cause", err)
		return nil
	}
	return err
}

// readFence returns the least version that a table takes.
func (n *inserter) readFence(ctx context.Context, table string) (uint64, error) {
	rows, err := n.conn.Strings(ctx, "SHOW CREATE TABLE "+table)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	match := schema.FencePattern.FindStringSubmatch(rows[0][0])
	if match == nil {
		return 0, nil
	}
	return strconv.ParseUint(match[1], 10, 64)
}

func (w *writer) endOtherInserts() error {
	// The other shares of the same division write other tables.
	others := fmt.Sprintf("startsWith(query_id, '%s') AND NOT startsWith(query_id, '%s') OR "+
		"startsWith(query_id, '%s') AND NOT startsWith(query_id, '%[3]s%s')", w.queryPrefix(), w.divisionPrefix(), w.sharePrefix(), w.session)
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); time.Sleep(killPoll) {
		if running, err := w.conn.Strings(w.ctx, "SELECT query_id FROM system.processes WHERE "+others); len(running) == 0 {
			return err
		}
		if err := w.conn.Exec(w.ctx, "KILL QUERY WHERE "+others+" ASYNC"); err != nil {
			return err
		}
	}
	return nil
}

// named gives a query an id by which a later writer can end it.
func (n *inserter) named(ctx context.Context) context.Context {
	return server.WithQueryID(ctx, n.sharePrefix()+n.session+"-"+rand.Text())
}

func (n *inserter) divisionPrefix() string {
	return n.queryPrefix() + "(" + n.settings.Share.Division + ")"
}

func (n *inserter) sharePrefix() string {
	return fmt.Sprintf("%s%d-", n.divisionPrefix(), n.settings.Share.Index)
}

func (n *inserter) queryPrefix() string {
	return fmt.Sprintf("rowtide-%.8x-", sha256.Sum256([]byte(n.settings.qualified(n.settings.Name))))
}
