package connector

import (
	"errors"
	"net/url"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink/clickhouse"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

var clickHouseClass = Class{
	Name: "rowtide.ClickHouseSinkConnector", Type: Sink,
	schemes:   server.Schemes,
	newStore:  func() sinkEnd { return &clickHouseSink{urlProperty: clickhouse.URLProperty} },
	newMirror: newClickHouseMirror,
}

// clickHouseSink is the end that writes to ClickHouse.
type clickHouseSink struct {
	settings clickhouse.Settings
	// urlProperty is the one that named the database.
	urlProperty string
}

// newClickHouseMirror reads a URL whose parameters may also be the class's properties.
func newClickHouseMirror(address string, _ bool) (sinkEnd, error) {
	location, query, _ := strings.Cut(address, "?")
	parameters, err := parametersOf(query)
	if err != nil {
		return nil, err
	}
	values, options := config.Values{}, url.Values{}
	for name, value := range parameters {
		if isConnectorProperty(name) {
			values[name] = value
		} else {
			options.Set(name, value)
		}
	}
	values[clickhouse.URLProperty] = withParameters(location, options)

	end := &clickHouseSink{urlProperty: urlProperty}
	return end, refusal(end.properties().Apply(values, config.Providers{}))
}

// refusal returns what is wrong with the properties in a mirror's URL.
func refusal(report config.Report) error {
	if err := report.Problems.Err(); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), clickhouse.URLProperty+" is not usable: "))
	}
	if len(report.Warnings) > 0 {
		// A misspelt exclusion must not pass.
		return errors.New(strings.ReplaceAll(strings.Join(report.Warnings, "\n"), " and is ignored", ""))
	}
	return nil
}

func (s *clickHouseSink) properties() config.Declarations { return s.settings.Properties() }

func (s *clickHouseSink) place() place { return placeAt(s.settings.Destination(), s.urlProperty) }

func (s *clickHouseSink) traits() traits {
	found := traits{
		holdsTables: true, mirrors: s.settings.Mirrors(), renames: s.settings.Renames(),
		skipsTruncates: !s.settings.AppliesTruncates(), pace: clickhouse.Pace, divisible: s.settings.Divisible(),
	}
	if found.mirrors {
		found.cascading = change.DirectDeletes
	}
	return found
}

func (s *clickHouseSink) open(r run, from feed) destination {
	settings := s.settings
	settings.Name, settings.Log, settings.Planner, settings.DeadLetters = r.name, r.Log, from.planner, from.deadLetters
	settings.Share = from.share
	return clickhouse.New(settings)
}
