package connector

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// Connector is a config that is valid, with its secret references resolved. It holds no connection.
type Connector struct {
	Name  string
	Class Class

	worker  *Defaults
	values  config.Values
	secrets config.Secrets

	database   database
	events     envelope.Settings
	converters converters
	overrides  clients
	sink       kafka.Settings
}

func newConnector(class Class, worker *Defaults, values config.Values) *Connector {
	return &Connector{Class: class, worker: worker, values: values, database: class.newDatabase()}
}

// Parse checks a config against its class's declarations, and connects to nothing. The connector is nil if the
// report has problems.
func (d *Defaults) Parse(values config.Values) (*Connector, config.Report) {
	class, found := Lookup(values[classProperty])
	if !found {
		return nil, unknownClass(values[classProperty])
	}
	connector := newConnector(class, d, values)
	report := connector.properties().Apply(values, d.providers)
	if len(report.Problems) > 0 {
		return nil, report
	}
	connector.secrets = report.Secrets.With(d.secrets)
	connector.sink.Group, connector.sink.Connector = d.Group, connector.Name
	connector.sink.ExactlyOnce = d.ExactlyOnce
	connector.sink.TopicPrefix = connector.events.Topics.Prefix
	// The prefix holds nothing that JSON escapes.
	connector.sink.Partition = fmt.Appendf(nil, `{"server":%q}`, connector.events.Topics.Prefix)
	if !d.createsTopics {
		connector.sink.TopicGroups = nil
	}
	return connector, report
}

func unknownClass(name string) config.Report {
	var names []string
	for _, class := range classes {
		names = append(names, class.Name)
	}
	var report config.Report
	if name == "" {
		report.Reject(classProperty, "%s is required; it must be one of: %s", classProperty, strings.Join(names, ", "))
	} else {
		report.Reject(classProperty, "%s cannot be %.200q; it must be one of: %s", classProperty, name, strings.Join(names, ", "))
	}
	return report
}

// Offsets locates the connector's stored position.
func (c *Connector) Offsets() kafka.Offsets { return c.sink.Offsets }

// Partition is the JSON object under which the connector's position is stored.
func (c *Connector) Partition() json.RawMessage { return c.sink.Partition }

// CheckOffset says what is wrong with a position that somebody wants to store. Removing one is always allowed, so
// that those left under an earlier topic.prefix can be cleared away.
func (c *Connector) CheckOffset(entry kafka.Entry) error {
	if offset := bytes.TrimSpace(entry.Offset); len(offset) == 0 || string(offset) == "null" {
		return nil
	}
	var partition map[string]string
	err := json.Unmarshal(entry.Partition, &partition)
	if err != nil || !maps.Equal(partition, map[string]string{"server": c.events.Topics.Prefix}) {
		return c.Redact(fmt.Errorf("the connector reads only the partition %s", c.sink.Partition))
	}
	return c.database.checkOffset(change.Checkpoint(entry.Offset))
}

// Redact keeps what the config's references resolved to out of an error, such as one from its Offsets.
func (c *Connector) Redact(err error) error { return c.secrets.RedactError(err) }
