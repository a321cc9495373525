//go:build integration

package mysql_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

// findings returns the problems and then the warnings of a check.
func (c *capture) findings() (messages []string) {
	problems, err := c.open().Check(c.Context())
	servers.Must(c, err)
	for _, problem := range problems {
		messages = append(messages, problem.Message)
	}
	return append(messages, c.source.Warnings()...)
}

func (c *capture) wantFindings(parts ...string) []string {
	c.Helper()
	found := c.findings()
	for i, part := range parts {
		if len(found) == len(parts) && strings.Contains(found[i], part) {
			continue
		}
		c.Fatalf("got %q, want %q", found, parts)
	}
	return found
}

var remedy = regexp.MustCompile(`run: (.*;)$`)

// mend requires some findings, and that their remedies leave none.
func (c *capture) mend(parts ...string) {
	c.Helper()
	for _, message := range c.wantFindings(parts...) {
		c.exec(remedy.FindStringSubmatch(message)[1])
	}
	c.want("the findings", c.findings(), nil)
}

func TestGrantsThatPreflightPrintsAreEnough(t *testing.T) {
	captureBoth(t, func(c *capture) {
		c.exec("CREATE TABLE seen (id int); CREATE TABLE hidden (id int); INSERT INTO hidden VALUES (1)")
		c.logInWith("SELECT ON DB.seen")
		c.mend("REPLICATION CLIENT", "REPLICATION SLAVE", "may not read them all")
		c.catchUp()
		c.exec("INSERT INTO hidden VALUES (2)")
		c.catchUp()
		c.wantEachRowOnce("hidden")
	})
}

func TestListedTableThatTheLoginCannotReadIsNamed(t *testing.T) {
	captureBoth(t, func(c *capture) {
		c.exec("CREATE TABLE a (id int); CREATE TABLE b (id int, c int); CREATE TABLE c (id int); CREATE TABLE unlisted (id int)")
		c.logInWith("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT (id) ON DB.b", "INSERT ON DB.c")
		c.values["table.include.list"] = c.db.Name + `\.a,` + c.db.Name + ".[bc]"
		c.mend(".a;", ".b;", ".c;")
		c.catchUp()
	})
}

func TestPrivilegesMayComeThroughARole(t *testing.T) {
	captureBoth(t, func(c *capture) {
		role := "r" + strings.Split(c.db.Name, "_")[0]
		c.exec("CREATE TABLE t (id int); CREATE ROLE " + role + "; GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + role)
		c.logInWith(role)
		c.exec("SET DEFAULT ROLE " + role + map[bool]string{true: " FOR ", false: " TO "}[c.db.Server.MariaDB] + c.values["database.user"])
		c.want("the findings", c.findings(), nil)
		c.catchUp()
	})
}

func TestServerSettingsAreRefusedWithTheirRemedies(t *testing.T) {
	captureBoth(t, func(c *capture) {
		c.exec("CREATE TABLE t (id int); SET GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = MINIMAL, GLOBAL binlog_expire_logs_seconds = 600")
		defer c.exec("SET GLOBAL binlog_format = ROW, GLOBAL binlog_row_image = FULL, GLOBAL binlog_expire_logs_seconds = DEFAULT")
		if err := c.read(); err == nil || !strings.Contains(err.Error(), "binlog_format = ROW") {
			c.Errorf("a start gave %v", err)
		}
		c.mend("binlog_format = ROW", "binlog_row_image = FULL", "only 10m0s")

		c.values["database.server.id"] = c.stored("SELECT @@server_id")[0]
		c.wantFindings("is the server's own")
	})
}

func TestLogThatIsFilteredOrOffIsRefused(t *testing.T) {
	newServersOfBoth(t, func(t *testing.T, mariaDB bool) {
		server := servers.NewMySQL(t, servers.MySQLOptions{MariaDB: mariaDB, Settings: servers.Properties{"binlog-do-db": "elsewhere"}})
		c := newCapture(t, server)
		c.exec("CREATE TABLE t (id int); FLUSH LOGS")
		c.wantFindings("add binlog-do-db = "+c.db.Name, "default database")

		// Both read the same columns and variables, so one more start of each will do.
		settings, findings := servers.Properties{"skip-log-bin": ""}, []string{"log_bin = binlog"}
		if mariaDB {
			settings, findings = servers.Properties{"binlog-ignore-db": c.db.Name}, []string{"remove binlog-ignore-db = " + c.db.Name, "default database"}
		}
		servers.Must(t, server.Kill())
		server.Settings = settings
		servers.Must(t, server.Start(t.Context()))
		c.wantFindings(findings...)
	})
}

func TestLargeTableWithoutTransactionsIsRefused(t *testing.T) {
	c := newCapture(t, servers.SharedMariaDB(t))
	c.numbers(5)
	c.exec("CREATE TABLE big ENGINE = MyISAM SELECT n, REPEAT('x', 600000) AS filler FROM numbers")
	c.mend("uses MyISAM")
}

func TestWrongPasswordIsAProblem(t *testing.T) {
	c := newCapture(t, servers.SharedMySQL(t))
	c.values["database.password"] = "wrong"
	c.wantFindings("check database.user and database.password")
}

func TestCascadeFromOutsideTheDatabaseOfAURLIsRefused(t *testing.T) {
	captureBoth(t, func(c *capture) {
		other := c.db.Server.NewDatabase(c)
		other.Exec(c, "CREATE TABLE customers (id int PRIMARY KEY)")
		c.exec("CREATE TABLE orders (id int PRIMARY KEY, customer int, " +
			"FOREIGN KEY (customer) REFERENCES " + other.Name + ".customers (id) ON DELETE CASCADE)")
		delete(c.values, "database.include.list")
		c.values["rowtide.database"], c.delivery.Replica, c.delivery.Mirror = c.db.Name, true, true
		c.wantFindings("customers is in a database that is not captured")
	})
}
