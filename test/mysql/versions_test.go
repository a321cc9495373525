//go:build integration

package mysql

import (
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func snapshotStreamAndResume(t *testing.T, c *capture) {
	c.begin(`CREATE TABLE t (id int unsigned PRIMARY KEY, name varchar(9) CHARSET latin1, at datetime(3));
		INSERT INTO t VALUES (1, 'é', '1970-01-01 00:00:01.5')`, `t r {"id":1,"name":"é","at":1500}`)
	c.exec("UPDATE t SET name = 'è'; FLUSH BINARY LOGS; ALTER TABLE t ADD size enum('s', 'l') FIRST; INSERT INTO t VALUES ('l', 2, '', NULL)")
	c.want(`t u {"id":1,"name":"è","at":1500}`, `t c {"size":"l","id":2,"name":"","at":null}`)

	servers.Must(t, c.Server.Kill())
	servers.Must(t, c.Server.Start(t.Context()))
	c.exec("DELETE FROM t WHERE id = 2; TRUNCATE t")
	c.want(`t d {"size":"l","id":2,"name":"","at":null}`, "t t null")
}

func TestSoakEachReleaseSnapshotsStreamsAndResumes(t *testing.T) {
	setups{
		"5.7":               fresh(servers.MySQLOptions{Version: servers.MySQL57}),
		"5.7 without GTIDs": fresh(servers.MySQLOptions{Version: servers.MySQL57, NoGTIDs: true}),
		"8.0":               fresh(servers.MySQLOptions{Version: servers.MySQL80}),
		"8.4 without GTIDs": withoutGTIDsLoan.take,
		"9":                 fresh(servers.MySQLOptions{Version: servers.MySQL9}),
	}.each(t, snapshotStreamAndResume)
}

func TestEitherClassWorksOnEitherServer(t *testing.T) {
	flavors.each(t, func(t *testing.T, c *capture) {
		c.config["connector.class"] = servers.MariaDBConnector
		if c.Server.MariaDB {
			c.config["connector.class"] = servers.MySQLConnector
		}
		snapshotStreamAndResume(t, c)
	})
}
