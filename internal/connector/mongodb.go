package connector

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/mongoevent"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/source/mongodb"
)

var mongoDBClass = Class{
	Name: "io.debezium.connector.mongodb.MongoDbConnector", Type: Source,
	schemes:    []string{"mongodb", "mongodb+srv"},
	newCapture: asDebezium(func() database { return &mongoDatabase{} }),
	fromURL:    mongoDBValues,
}

type mongoDatabase struct{ mongodb.Settings }

func (m *mongoDatabase) properties() config.Declarations { return m.Properties() }

func (*mongoDatabase) columnProperties(*column.Settings, config.Values) config.Declarations {
	return nil
}

func (m *mongoDatabase) place() place { return placeAt(m.Address(), mongodb.ConnectionProperty) }

func (*mongoDatabase) reads(place) bool { return false }

func (*mongoDatabase) origin() envelope.Origin { return mongoevent.Origin() }

func (m *mongoDatabase) source(r run, events *envelope.Settings) databaseOrigin {
	settings := m.Settings
	settings.Skipped, settings.UntilCaughtUp = events.Skipped, r.untilCaughtUp
	settings.Replica, settings.Mirror = r.sink.HoldsTables, r.sink.Mirrors
	settings.KeysUnseen = r.sink.Prints
	settings.CopyWholeIf(r.wholeCopies)
	return mongodb.New(settings, r.Log)
}

func (m *mongoDatabase) captureSignals(names []string) ([]string, error) {
	return m.CaptureSignals(names)
}

func (m *mongoDatabase) copies(table string) (bool, error) { return m.Copies(table) }

func (*mongoDatabase) checkOffset(offset change.Checkpoint) error { return mongodb.CheckOffset(offset) }

func (m *mongoDatabase) log() keptLog {
	return keptLog{kind: retention.KindOplog, unused: m.OnlyCopies()}
}

func (*mongoDatabase) claim(config.Values) string { return "" }

func (*mongoDatabase) ownNames(string) config.Values { return nil }

// mongoDBValues reads a URL, whose other parameters stay with the driver. One that names no database captures them all.
func mongoDBValues(address *url.URL, parameters config.Values) config.Values {
	database := strings.TrimPrefix(address.Path, "/")
	values := config.Values{"topic.prefix": cmp.Or(TopicPrefix(database), "mongodb")}
	if database != "" {
		values[mongodb.ScopeProperty], values[mongodb.TargetProperty] = "database", database
	}
	for name, value := range parameters {
		if config.IsProperty(name) {
			values[name] = value
		}
	}
	driver := *address
	driver.Host, driver.Path = cmp.Or(address.Host, "localhost"), "/"+database
	driver.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return config.IsProperty(name)
	}), "&")
	values[mongodb.ConnectionProperty] = driver.String()
	return values
}
