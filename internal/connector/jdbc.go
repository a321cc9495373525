package connector

import (
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/document"
	"github.com/rowtide/rowtide/internal/sink/sql"
)

var jdbcClass = Class{
	Name: "io.debezium.connector.jdbc.JdbcSinkConnector", Type: Sink,
	schemes:   []string{"postgres", "postgresql", "mysql", "mariadb", "sqlite"},
	newStore:  func() sinkEnd { return &sqlSink{urlProperty: "connection.url"} },
	newMirror: newSQLMirror,
}

// sqlSink is the end that writes to a SQL database.
type sqlSink struct {
	settings sql.Settings
	// urlProperty is the one that named the database.
	urlProperty string
}

// newSQLMirror reads a URL whose parameters may also be the properties of documents and of chosen types.
func newSQLMirror(address string, transformed bool) (sinkEnd, error) {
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
	settings, err := sql.Mirror(address)
	if err != nil {
		return nil, err
	}
	if transformed {
		settings.TakeFlattenedRows()
	}
	values, err := parametersOf(strings.Join(own, "&"))
	if err != nil {
		return nil, err
	}
	end := &sqlSink{settings, urlProperty}
	return end, refusal(end.settings.MirrorProperties().Apply(values, config.Providers{}))
}

func (s *sqlSink) properties() config.Declarations { return s.settings.Properties() }

func (s *sqlSink) place() place { return placeAt(s.settings.Destination(), s.urlProperty) }

func (s *sqlSink) traits() traits {
	found := traits{
		holdsTables: true, mirrors: s.settings.Mirrors(), skipsTruncates: !s.settings.AppliesTruncates(), divisible: s.settings.Divisible(),
	}
	if found.mirrors {
		found.cascading = change.AllCascades
	}
	return found
}

func (s *sqlSink) open(r run, from feed) destination {
	settings := s.settings
	settings.Name, settings.Log, settings.Share = r.name, r.Log, from.share
	settings.Planner, settings.Direct, settings.DeadLetters = from.planner, from.transactional, from.deadLetters
	return sql.New(settings)
}
