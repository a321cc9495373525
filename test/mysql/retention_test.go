//go:build integration

package mysql

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestBinlogIsMeasuredFromTheStoredPosition(t *testing.T) {
	flavors.each(t, func(t *testing.T, c *capture) {
		before := c.Rows(t, "SELECT @@global.binlog_expire_logs_seconds")[0][0]
		c.exec("SET GLOBAL binlog_expire_logs_seconds = 172800; " + createItems)
		defer c.exec("SET GLOBAL binlog_expire_logs_seconds = " + before)
		sink := "sqlite:" + filepath.Join(t.TempDir(), "mirror.db")
		servers.NewCommand(t, "run", "--until-caught-up", "--name", c.Name, c.CaptureURL(), sink).WantExit(t, servers.ExitSucceeded)
		worker := servers.NewWorker(t, nil, servers.WorkerOptions{})
		servers.Must(t, worker.Register(t.Context(), c.Name, c.config.With(servers.Properties{"sink.url": sink})))
		if slot := rig.AwaitSlot(t, worker, c.Name, "ok"); slot.Kind != "binlog" || !slot.Active {
			t.Errorf("while it is read: %+v", slot)
		}

		servers.Must(t, worker.Control(t.Context(), c.Name, "stop"))
		end, err := c.Server.BinlogEnd(t.Context())
		servers.Must(t, err)
		// A file takes its date from the session that begins it.
		closed := time.Now().Add(-36 * time.Hour)
		c.exec(fmt.Sprintf("SET timestamp = %d; FLUSH BINARY LOGS; SET timestamp = DEFAULT;", closed.Unix()) +
			"CREATE TABLE padding (text longtext); INSERT INTO padding VALUES (repeat('x', 100000))")
		slot := rig.AwaitSlot(t, worker, c.Name, "at_risk")
		left := time.Duration(slot.UntilMs) * time.Millisecond
		if slot.Name != end.File || slot.Retained < 100_000 || slot.Retained > 110_000 || left > 12*time.Hour || left < 11*time.Hour {
			t.Errorf("36 hours into 48: %+v", slot)
		}
		rig.WantMentions(t, slot.Advice, "binlog_expire_logs_seconds")

		c.Server.PurgeBinlogs(t)
		rig.WantMentions(t, rig.AwaitSlot(t, worker, c.Name, "lost").Advice, "purged", "rowtide resync "+c.Name)
		rig.WantMentions(t, rig.Slots(t, rig.ExitEndangered, "--name", c.Name, c.CaptureURL(), sink)[0].Advice, "purged", "--resync")

		c.exec(fmt.Sprintf("CREATE USER clerk IDENTIFIED BY '%s'; GRANT SELECT ON %s.* TO clerk", servers.MySQLPassword, c.Name))
		defer c.exec("DROP USER clerk")
		unprivileged := strings.Replace(c.CaptureURL(), servers.MySQLCaptureUser+":", "clerk:", 1)
		rig.WantMentions(t, rig.Slots(t, rig.ExitUnmeasured, unprivileged)[0].Advice, "GRANT REPLICATION CLIENT")
	})
}
