package connector

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source/mysql"
	"github.com/rowtide/rowtide/internal/source/mysql/myvalue"
)

// Either class reads either server. They differ in the name that their events give the connector.
var (
	mysqlClass   = newMySQLClass("io.debezium.connector.mysql.MySqlConnector", "mysql")
	mariaDBClass = newMySQLClass("io.debezium.connector.mariadb.MariaDbConnector", "mariadb")
)

func newMySQLClass(name, flavour string) Class {
	return Class{
		Name: name, Type: Source,
		schemes:    []string{flavour},
		newCapture: asDebezium(func() database { return &mysqlDatabase{flavour: flavour} }),
		fromURL:    mysqlValues,
	}
}

type mysqlDatabase struct {
	mysql.Settings
	flavour string
}

func (m *mysqlDatabase) properties() config.Declarations { return m.Properties() }

func (*mysqlDatabase) columnProperties(columns *column.Settings, values config.Values) config.Declarations {
	return columns.MySQLProperties(values)
}

func (m *mysqlDatabase) place() place { return m.placeOf(m.Selection.Only) }

func (m *mysqlDatabase) placeOf(database string) place {
	server := net.JoinHostPort(strings.ToLower(m.Connection.Host), strconv.Itoa(int(m.Connection.Port)))
	return placeAt("mysql://"+server+"/"+database, "database.hostname")
}

func (m *mysqlDatabase) reads(other place) bool {
	database, sameServer := strings.CutPrefix(other.url, m.placeOf("").url)
	return sameServer && m.Tracks(database) && m.Selection.Tables.Include.Empty()
}

func (m *mysqlDatabase) origin() envelope.Origin { return mysql.Origin(m.flavour) }

func (m *mysqlDatabase) source(r run, events *envelope.Settings) databaseOrigin {
	settings := m.Settings
	settings.Skipped, settings.UntilCaughtUp = events.Skipped, r.untilCaughtUp
	settings.Replica, settings.Mirror = r.sink.HoldsTables, r.sink.Mirrors
	settings.Snapshot.Whole, settings.Tenure = r.wholeCopies, r.tenure()
	settings.Cascades.Sink = r.sink.Cascading
	settings.Values = myvalue.Settings{OnFailure: events.Columns.OnFailure, ExactJSON: r.sink.HoldsTables, Log: r.Log}
	return mysql.New(settings, r.Log)
}

func (m *mysqlDatabase) captureSignals(names []string) (unlisted []string, err error) {
	m.Snapshot.Omitted, err = m.Selection.CaptureSignals(names)
	return m.Snapshot.Omitted, err
}

func (m *mysqlDatabase) copies(table string) (bool, error) { return m.Snapshot.Copies(table) }

func (*mysqlDatabase) checkOffset(offset change.Checkpoint) error { return mysql.CheckOffset(offset) }

func (m *mysqlDatabase) log() keptLog {
	return keptLog{kind: retention.KindBinlog, unused: m.Snapshot.Mode == snapshot.InitialOnly}
}

// claim names the server id, since the server drops a reader of its log when another arrives with the same.
func (*mysqlDatabase) claim(values config.Values) string {
	id := strings.TrimSpace(values["database.server.id"])
	if id == "" {
		return ""
	}
	return fmt.Sprintf("database.server.id %s on %s", id, claimedServer(values, "3306"))
}

func (*mysqlDatabase) ownNames(string) config.Values { return nil }

// mysqlParameters holds the properties of those URL parameters that the command-line client has other names for.
var mysqlParameters = map[string]string{
	"ssl-mode": "database.ssl.mode", "sslmode": "database.ssl.mode",
	"ssl-ca": "database.ssl.truststore", "sslrootcert": "database.ssl.truststore",
}

// mysqlValues reads a URL. One that names no database captures them all.
func mysqlValues(address *url.URL, parameters config.Values) config.Values {
	values := serverValues(address, parameters, mysql.DatabaseProperty, mysqlParameters, address.Scheme)
	if strings.Contains(address.Host, ",") {
		return values
	}
	values["database.hostname"] = cmp.Or(address.Hostname(), "localhost")
	values["database.port"] = cmp.Or(address.Port(), values["database.port"])
	return values
}
