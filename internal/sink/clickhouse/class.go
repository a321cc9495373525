package clickhouse

import (
	"net/url"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// Class is the ClickHouse sink connector.
var Class = sink.Class{
	Name:    "rowtide.ClickHouseSinkConnector",
	New:     func() sink.Config { return &Settings{} },
	Product: "clickhouse",
	Form:    sink.Form{ID: "clickhouse", Label: "ClickHouse", Summary: "A table of the latest rows for each table."},
	Mirror: sink.Mirror{
		Schemes: server.Schemes, Parse: parseMirror,
		Examples: "clickhouse://, http://, https://", Help: "live tables in ClickHouse; properties may follow",
	},
}

// parseMirror reads a URL whose parameters may also be the class's properties.
func parseMirror(address string, _ bool) (sink.Config, error) {
	location, query, _ := strings.Cut(address, "?")
	parameters, err := config.ParseParameters(query)
	if err != nil {
		return nil, err
	}
	values, options := config.Values{}, url.Values{}
	for name, value := range parameters {
		if config.IsProperty(name) {
			values[name] = value
		} else {
			options.Set(name, value)
		}
	}
	values[sink.URLProperty] = config.WithParameters(location, options)
	settings := &Settings{}
	return settings, sink.ApplyParameters(settings.Properties(), values)
}

// Traits implements sink.Config.
func (s *Settings) Traits() sink.Traits {
	renames := s.rows.TableFormat != ""
	traits := sink.Traits{
		HoldsTables: true, Mirrors: s.mirrors(), Renames: renames, SkipsTruncates: !s.rows.Truncates, Divisible: !renames, Pace: pace,
	}
	if traits.Mirrors {
		traits.Cascading = change.DirectDeletes
	}
	return traits
}

// Build implements sink.Config.
func (s *Settings) Build(run sink.Run) sink.Store {
	settings := *s
	settings.Run = run
	return New(settings)
}
