package connector

import (
	"cmp"
	"fmt"
	"maps"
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
	"github.com/rowtide/rowtide/internal/source/postgres"
)

var postgresClass = Class{
	Name: "io.debezium.connector.postgresql.PostgresConnector", Type: Source,
	schemes:    []string{"postgres", "postgresql"},
	newCapture: asDebezium(func() database { return &postgresDatabase{} }),
	fromURL:    postgresValues,
}

type postgresDatabase struct{ postgres.Settings }

func (p *postgresDatabase) properties() config.Declarations { return p.Properties() }

func (*postgresDatabase) columnProperties(columns *column.Settings, _ config.Values) config.Declarations {
	return columns.Properties()
}

func (p *postgresDatabase) place() place {
	server := net.JoinHostPort(strings.ToLower(p.Connection.Host), strconv.Itoa(int(p.Connection.Port)))
	return placeAt("postgres://"+server+"/"+p.Connection.Database, "database.hostname")
}

func (p *postgresDatabase) reads(other place) bool { return p.place().url == other.url }

func (p *postgresDatabase) origin() envelope.Origin { return postgres.Origin(p.Connection.Database) }

func (p *postgresDatabase) source(r run, events *envelope.Settings) databaseOrigin {
	settings := p.Settings
	settings.Skipped, settings.UntilCaughtUp = events.Skipped, r.untilCaughtUp
	settings.Replica, settings.Mirror = r.sink.HoldsTables, r.sink.Mirrors
	settings.Snapshot.Whole, settings.Tenure = r.wholeCopies, r.tenure()
	return postgres.New(settings, r.Log)
}

func (p *postgresDatabase) captureSignals(names []string) (unlisted []string, err error) {
	p.Snapshot.Omitted, err = p.Selection.CaptureSignals(names)
	return p.Snapshot.Omitted, err
}

func (p *postgresDatabase) copies(table string) (bool, error) { return p.Snapshot.Copies(table) }

func (*postgresDatabase) checkOffset(offset change.Checkpoint) error {
	return postgres.CheckOffset(offset)
}

func (p *postgresDatabase) log() keptLog {
	return keptLog{kind: retention.KindSlot, slot: p.Slot.Name, unused: p.Snapshot.Mode == snapshot.InitialOnly, dropped: p.Slot.DropOnStop}
}

// slotOf reads the slot's name from a config whose properties have not been applied.
func slotOf(values config.Values) string {
	return cmp.Or(strings.TrimSpace(values["slot.name"]), "debezium")
}

// publicationOf names the database and the publication of a config whose properties have not been applied, or returns "".
func publicationOf(values config.Values) string {
	class, _ := Lookup(values[classProperty])
	if class.Name != postgresClass.Name {
		return ""
	}
	if isDirect(values) {
		values = withOwnNames(class, values)
	}
	return strings.TrimSpace(values["database.dbname"]) + "." + cmp.Or(strings.TrimSpace(values["publication.name"]), "dbz_publication")
}

// SharePublication reports whether two configs may stream one publication. It disregards their hosts, since a server can have
// several names.
func SharePublication(one, other config.Values) bool {
	publication := publicationOf(one)
	return publication != "" && publication == publicationOf(other)
}

// SparingPublication returns a copy of a config whose Task.Remove leaves the publication.
func SparingPublication(values config.Values) config.Values {
	values = maps.Clone(values)
	values["publication.autocreate.mode"] = "disabled"
	return values
}

// claim names the replication slot, which belongs to a whole server.
func (*postgresDatabase) claim(values config.Values) string {
	return fmt.Sprintf("slot.name %s on %s", slotOf(values), claimedServer(values, "5432"))
}

func (*postgresDatabase) ownNames(identifier string) config.Values {
	return config.Values{"slot.name": identifier, "publication.name": identifier}
}

// libpqParameters holds the properties of those URL parameters that the JDBC driver has other names for.
var libpqParameters = map[string]string{
	"host": "database.hostname", "connect_timeout": "database.connectTimeout",
	"application_name": "database.ApplicationName", "channel_binding": "database.channelBinding",
}

// postgresValues reads a URL as psql does.
func postgresValues(address *url.URL, parameters config.Values) config.Values {
	return serverValues(address, parameters, "database.dbname", libpqParameters, "postgres")
}
