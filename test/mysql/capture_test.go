//go:build integration

package mysql

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m, mysqlLoan, withoutGTIDsLoan, mariaDBLoan) }

// A loan is a server that one test at a time has to itself. It may restart it or purge its log, but leaves its settings as they were.
type loan struct {
	options servers.MySQLOptions
	mutex   sync.Mutex
	server  *servers.MySQL
}

func (l *loan) take(t *testing.T) *servers.MySQL {
	l.mutex.Lock()
	t.Cleanup(l.mutex.Unlock)
	if l.server == nil {
		var err error
		l.server, err = servers.StartMySQL(t.Context(), l.options)
		servers.Must(t, err)
	}
	return l.server
}

func (l *loan) Close() error {
	if l.server == nil {
		return nil
	}
	return l.server.Close()
}

// setups holds ways to get a server that no other test is using.
type setups map[string]func(*testing.T) *servers.MySQL

var (
	mysqlLoan        = &loan{}
	withoutGTIDsLoan = &loan{options: servers.MySQLOptions{NoGTIDs: true}}
	mariaDBLoan      = &loan{options: servers.MySQLOptions{MariaDB: true}}

	flavors = setups{"mysql": mysqlLoan.take, "mariadb": mariaDBLoan.take}
	// positionings has each way in which a server names a place in its log.
	positionings = setups{"mysql": mysqlLoan.take, "mysql without GTIDs": withoutGTIDsLoan.take, "mariadb": mariaDBLoan.take}
)

// fresh starts a server that has no history.
func fresh(options servers.MySQLOptions) func(*testing.T) *servers.MySQL {
	return func(t *testing.T) *servers.MySQL { return servers.NewMySQL(t, options) }
}

// each runs a parallel subtest on a server of each setup in a sample.
func (s setups) each(t *testing.T, test func(*testing.T, *capture)) {
	t.Helper()
	t.Parallel()
	for _, name := range servers.SampleKeys(t, 1, s) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newCapture(t, s[name](t)))
		})
	}
}

// eachShared runs a parallel subtest on the shared MySQL and on the shared MariaDB.
func eachShared(t *testing.T, test func(*testing.T, *capture)) {
	t.Helper()
	t.Parallel()
	for name, server := range map[string]func(testing.TB) *servers.MySQL{"mysql": servers.SharedMySQL, "mariadb": servers.SharedMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newCapture(t, server(t)))
		})
	}
}

// A capture is a new database and a pipeline from it.
type capture struct {
	*servers.MySQLDatabase
	t      *testing.T
	config servers.Properties
	// sink is a URL. If it is empty at the first run, the pipeline prints.
	sink    string
	command rig.Direct
}

func newCapture(t *testing.T, server *servers.MySQL) *capture {
	t.Helper()
	database := server.NewDatabase(t)
	config := database.Connector().With(servers.Properties{"name": database.Name})
	return &capture{MySQLDatabase: database, t: t, config: config}
}

// exec runs a script in one session.
func (c *capture) exec(script string) {
	c.t.Helper()
	c.Exec(c.t, script)
}

// begin runs a script, and then the pipeline for the first time.
func (c *capture) begin(script string, snapshot ...string) {
	c.t.Helper()
	c.exec(script)
	c.want(snapshot...)
}

// moveTo points the pipeline, and later scripts, at another server.
func (c *capture) moveTo(server *servers.MySQL) {
	c.MySQLDatabase = &servers.MySQLDatabase{Server: server, Name: c.Name}
	c.config["database.port"] = c.Connector()["database.port"]
}

// start runs the pipeline with the config as it is now.
func (c *capture) start() {
	c.t.Helper()
	c.command.Launch(c.t, c.Name, c.config, c.sink)
}

// run runs the pipeline until it exits with a status, and returns what it printed.
func (c *capture) run(status int) string {
	c.t.Helper()
	c.start()
	return c.command.WantExit(c.t, status)
}

// want lets the pipeline catch up, and requires it to print exactly these events.
func (c *capture) want(events ...string) {
	c.t.Helper()
	c.wantPrinted(c.run(servers.ExitSucceeded), events...)
}

// wantStop requires the pipeline to stop with a message, having printed nothing. It must
// then do so again, which shows that it held its position.
func (c *capture) wantStop(status int, mentions ...string) {
	c.t.Helper()
	for range 2 {
		output := c.run(status)
		rig.WantMentions(c.t, output, mentions...)
		c.wantPrinted(output)
	}
	c.t.Log(c.command.Output())
}

// wantPrinted compares events by their table, operation and row, which is the old one for a delete.
func (c *capture) wantPrinted(output string, want ...string) {
	c.t.Helper()
	var got []string
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "{") {
			continue
		}
		var event rig.Event
		servers.Must(c.t, json.Unmarshal([]byte(line), &event))
		row := event.After
		if event.Op == "d" {
			row = event.Before
		}
		if event.Op != "" { // A change of structure has none.
			got = append(got, fmt.Sprintf("%s %s %s", event.Source.Table, event.Op, row))
		}
	}
	if err := rig.Compare(want, got); err != nil {
		c.t.Fatalf("%v\nof:\n%s", err, strings.Join(got, "\n"))
	}
}

// The table of the tests that need only one, and its snapshot.
const (
	createItems = "CREATE TABLE items (id int PRIMARY KEY, n int); INSERT INTO items VALUES (1, 1);"
	firstItem   = `items r {"id":1,"n":1}`
)
