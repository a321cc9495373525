package clickhouse

import (
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/column"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
	"github.com/rowtide/rowtide/internal/sink/document"
)

const policyProperty = "out.of.range.policy"

// Settings says where the sink writes, and how. Properties fills what a user chooses.
type Settings struct {
	sink.Run

	address   *server.Address
	policy    column.Policy
	rows      row.Settings
	tables    schema.Settings
	documents document.Settings
}

// Properties declares the sink's own properties. Those of every sink connector are not among them.
func (s *Settings) Properties() config.Declarations {
	policies := config.Named(config.As("fail", column.Refuse), config.As("clamp", column.Clamp), config.As("null", column.Null))
	values := config.Group{Title: "Values", Properties: []config.Property{{
		Name: policyProperty, Default: "fail", Importance: config.Medium, Value: policies.Into(&s.policy),
		Help: "What becomes of a value that its column cannot hold. `fail` stops, `clamp` stores the nearest value, and `null` " +
			"stores NULL if the column allows that. Changed values are counted in a warning. A key is never changed.",
	}}}
	declared := append(config.Declarations{s.connectionProperties()}, s.rows.MirrorProperties()...)
	return append(declared, values, s.tables.Properties(), s.documents.Properties())
}

func (s *Settings) connectionProperties() config.Group {
	var url string
	var login server.Login
	properties := sink.ConnectionProperties(config.Property{
		Name: sink.URLProperty, Prompt: "URL", Required: true, Value: config.Text.Into(&url),
		Help: "The server and the database, as `clickhouse://host:9000/cdc` for the native protocol, or as an `http://` or `https://` URL.",
	}, &login.User, &login.Password)
	return config.Group{Title: "Connection", Properties: properties, Finish: func(report *config.Report) {
		var err error
		if s.address, err = server.Parse(url, login); err != nil {
			report.Reject(sink.URLProperty, "%s is not usable: %v", sink.URLProperty, err)
		}
	}}
}

// Destination names the database in one canonical way and with no secret.
func (s *Settings) Destination() string { return s.address.String() }

// mirrors reports whether every row that the source no longer has is deleted, also when a new copy lacks it.
func (s *Settings) mirrors() bool { return s.rows.Deletes && s.rows.Truncates }

// qualified returns the quoted name of one of the database's tables.
func (s *Settings) qualified(table string) string {
	return server.Quote(s.address.Database) + "." + server.Quote(table)
}
