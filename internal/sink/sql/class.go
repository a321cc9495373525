package sql

import (
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// Class stands in for Debezium's JDBC sink connector.
var Class = sink.Class{
	Name: "io.debezium.connector.jdbc.JdbcSinkConnector",
	New:  func() sink.Config { return &Settings{} },
	Form: sink.Form{
		ID: "sql", Label: "JDBC sink", Summary: "Rows in a SQL database, written as Debezium's JDBC sink does.",
		Preset: config.Values{"insert.mode": "upsert", "primary.key.mode": "record_key", "delete.enabled": "true", "schema.evolution": "basic"},
	},
	Mirror: sink.Mirror{
		Schemes: []string{"postgres", "postgresql", "mysql", "mariadb", "sqlite"}, Parse: parseMirror,
		Examples: "postgres://, mysql://, mariadb://, sqlite:FILE", Help: "a mirror of the source's tables",
	},
}

// parseMirror reads a URL whose parameters may also be the properties of documents and of chosen types.
func parseMirror(address string, transformed bool) (sink.Config, error) {
	location, query, _ := strings.Cut(address, "?")
	var own, others []string
	for parameter := range strings.SplitSeq(query, "&") {
		if strings.HasPrefix(parameter, document.PropertyPrefix) || strings.HasPrefix(parameter, sink.TypePrefix) {
			own = append(own, parameter)
		} else {
			others = append(others, parameter)
		}
	}
	if len(own) > 0 {
		address = strings.TrimSuffix(location+"?"+strings.Join(others, "&"), "?")
	}
	settings, err := Mirror(address)
	if err != nil {
		return nil, err
	}
	if transformed {
		settings.rows.EnvelopesOnly = false
	}
	values, err := config.ParseParameters(strings.Join(own, "&"))
	if err != nil {
		return nil, err
	}
	return &settings, sink.ApplyParameters(settings.MirrorProperties(), values)
}

// Traits implements sink.Config.
func (s *Settings) Traits() sink.Traits {
	traits := sink.Traits{HoldsTables: true, Mirrors: s.tables.Mirror, SkipsTruncates: !s.rows.Truncates}
	if traits.Mirrors {
		traits.Cascading = change.AllCascades
	} else { // A SQLite file is on one machine.
		traits.Divisible = s.rows.NamesTablesApart() && !strings.HasPrefix(s.Destination(), "sqlite:")
	}
	return traits
}

// Build implements sink.Config.
func (s *Settings) Build(run sink.Run) sink.Store {
	settings := *s
	settings.Run = run
	return New(settings)
}
