//go:build integration

package mysql

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestSnapshotBehindALongQueryDoesNotStallWriters(t *testing.T) {
	flavors.each(t, func(t *testing.T, c *capture) {
		c.config["snapshot.locking.mode"] = "extended" // On a quiet server, no other mode would lock.
		c.exec(createItems + "CREATE TABLE ticks (id int PRIMARY KEY, n int); INSERT INTO ticks VALUES (1, 0)")
		c.config["table.include.list"] = c.Name + `\.items`
		go c.Run(t.Context(), "SELECT sleep(600) FROM items, ticks") //nolint:errcheck // It is killed below.
		query := c.awaitRows("SELECT id FROM information_schema.processlist WHERE state = 'User sleep'")[0][0]

		// A lock that waits for the query would hold each of these writes up for as long.
		c.start()
		servers.Eventually(t, func(ctx context.Context) error {
			if err := c.Run(ctx, "SET lock_wait_timeout = 10; UPDATE ticks SET n = n + 1"); err != nil {
				return servers.Final(err)
			}
			if c.command.Running() {
				return errors.New("the snapshot has not ended")
			}
			return nil
		})
		c.exec("SET lock_wait_timeout = 10; UPDATE ticks SET n = 0; KILL " + query)
		c.wantPrinted(c.command.WantExit(t, servers.ExitSucceeded), firstItem)
		c.exec("INSERT INTO items VALUES (2, 2)")
		c.want(`items c {"id":2,"n":2}`)
	})
}

func TestSnapshotThatGoesOnAsABackfillUnderWritesLeavesAnExactMirror(t *testing.T) {
	positionings.each(t, func(t *testing.T, c *capture) {
		c.exec("CREATE TABLE t (kind enum('z', 'a'), name varchar(32), n int, pad text, PRIMARY KEY (kind, name), KEY (n));" +
			"INSERT INTO t VALUES (1, 'first', 0, REPEAT('x', 1000))")
		for doubling := range 12 {
			c.exec(fmt.Sprintf("INSERT INTO t SELECT n %% 2 + 1, MD5(n + %d), n + %[1]d, pad FROM t", 1<<doubling))
		}
		c.exec("ANALYZE TABLE t")
		c.config["snapshot.consistent.max.ms"] = "1"
		mirror := c.mirror(targets.SQLite)
		mirror.start()
		for n := 0; mirror.command.Running() && n < 1000; n++ {
			c.exec(fmt.Sprintf(`UPDATE t SET name = UPPER(name) WHERE n = %d; DELETE FROM t WHERE n = %[1]d + 1000;
				UPDATE t SET kind = 'z', name = n WHERE n = %[1]d + 2000; UPDATE t SET n = -n WHERE n = %[1]d + 3000`, n))
		}
		rig.WantMentions(t, mirror.command.WantExit(t, servers.ExitSucceeded), "beside the stream")
		mirror.wantEqual("t", "kind", "name", "n")
	})
}
