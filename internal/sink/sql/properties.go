package sql

import (
	"time"
	_ "time/tzdata" // The binary may run where no zone files are installed.

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// Properties declares the JDBC sink's own properties. Those of every sink connector, such as topics, the converters
// and errors.*, are not among them.
func (s *Settings) Properties() config.Declarations {
	declared := append(config.Declarations{s.connectionProperties()}, s.rows.Properties()...)
	return append(append(declared, s.writingProperties(), s.tables.Properties()), s.MirrorProperties()...)
}

// MirrorProperties declares those that a mirror has too.
func (s *Settings) MirrorProperties() config.Declarations {
	return config.Declarations{s.tables.TypeProperties(), s.documents.Properties()}
}

func (s *Settings) connectionProperties() config.Group {
	const (
		pool    = "One connection does all the writing."
		retries = "An outage is retried until it ends."
	)
	var url string
	var login server.Login
	properties := sink.ConnectionProperties(config.Property{
		Name: sink.URLProperty, Prompt: "JDBC URL", Required: true, Value: config.Text.Into(&url),
		Help: "The JDBC URL of a PostgreSQL, MySQL, MariaDB or SQLite database, as in `jdbc:postgresql://host:5432/replica`.",
	}, &login.User, &login.Password)
	return config.Group{Title: "Connection", Properties: append(properties,
		config.NoEffect("connection.provider", config.Class, pool),
		config.NoEffect("connection.pool.min_size", config.Long, pool),
		config.NoEffect("connection.pool.max_size", config.Long, pool),
		config.NoEffect("connection.pool.acquire_increment", config.Long, pool),
		config.NoEffect("connection.pool.timeout", config.Long, pool),
		config.NoEffect("connection.restart.on.errors", config.Bool, retries),
		config.NoEffect("flush.max.retries", config.Long, retries),
		config.NoEffect("flush.retry.delay.ms", config.Long, retries),
		config.NoEffect("hibernate.<setting>", config.Text, "Rowtide writes its own SQL, for the server that it finds."),
	), Finish: func(report *config.Report) {
		address, warnings, err := server.Parse(url, login)
		if err != nil {
			report.Reject(sink.URLProperty, "%s: %v", sink.URLProperty, err)
		}
		s.address, report.Warnings = address, append(report.Warnings, warnings...)
	}}
}

func (s *Settings) writingProperties() config.Group {
	const bulk = "Rows are reduced and loaded in bulk wherever that has the same result."
	zones := config.NewParser(config.TypeString, "the name of a time zone, such as Europe/Paris, or an offset, such as +02:00", parseZone)
	return config.Group{Title: "Writing", Properties: []config.Property{{
		Name: "insert.mode", Default: string(alwaysInsert), Importance: config.High,
		Value: config.OneOf(alwaysInsert, alwaysUpdate, upsertMode).Into(&s.mode),
		Help: "`insert` adds a row for each record. `update` changes the row with the record's key, if there is one. " +
			"`upsert` changes that row or adds it.",
	}, {
		Name: "use.time.zone", OldNames: []string{"database.time_zone"}, Default: "UTC", Value: zones.Into(&s.zone),
		Help: "The zone whose clock is meant where a timestamp with a zone goes into a column without one, or the reverse.",
	},
		config.NoEffect("batch.size", config.Long, "Batches grow with the load."),
		config.NoEffect("use.reduction.buffer", config.Bool, bulk),
		config.NoEffect("dialect.postgres.unnest.insert.enabled", config.Bool, bulk),
		config.NoEffect("dialect.sqlserver.identity.insert", config.Bool, "SQL Server is not supported."),
	}, Finish: func(report *config.Report) {
		if s.mode == alwaysUpdate && s.rows.KeyMode == row.NoKey {
			report.Reject("primary.key.mode", "insert.mode=update needs a key to find each row by; set primary.key.mode")
		}
	}}
}

func parseZone(name string) (*time.Location, error) {
	for _, layout := range []string{"Z07:00", "GMTZ07:00", "UTCZ07:00"} {
		if moment, err := time.Parse(layout, name); err == nil {
			_, offset := moment.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, config.ErrInvalid
	}
	return zone, nil
}
