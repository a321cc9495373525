package connector

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/verify"
)

// Connector is a config that is valid, with its secret references resolved. It holds no connection.
type Connector struct {
	Name string
	// UntilCaughtUp makes each task end once it has delivered all that was committed at its start.
	UntilCaughtUp bool
	// Unwraps replaces each event by its row, as unwrapCdc does.
	Unwraps  bool
	Schedule Schedule

	source  sourceEnd
	sink    sinkEnd
	secrets config.Secrets
	// transforms are those of the source's config, and sinkTransforms those of the sink's.
	transforms, sinkTransforms transform.Chain
	tolerance                  tolerance
	// wanted picks the topics whose records would have reached a direct pipeline's sink through Kafka.
	wanted subscription
	// sinkPrefix is what the user wrote before the names of the sink's properties.
	sinkPrefix prefix
	// relay is set if the connector only stands for two that are joined by Kafka.
	relay verify.Relay
}

// throughKafka returns a connector of the class, with Kafka at its other end, for a config to fill.
func (c Class) throughKafka(in scope) *Connector {
	if c.Type == Source {
		source := c.newCapture(in.values)
		return &Connector{source: source, sink: &topicSink{scope: in, naming: source.inKafka}}
	}
	return &Connector{source: &topicSource{scope: in, grouped: true}, sink: c.newStore()}
}

// properties declares a config of a connector that has Kafka at one end.
func (c *Connector) properties(values config.Values) config.Declarations {
	own := slices.Concat(commonProperties(&c.Name), c.source.properties(), c.sink.properties())
	if _, fromKafka := c.source.(*topicSource); fromKafka {
		return slices.Concat(own, c.transformProperties(Sink, values), c.Schedule.properties(Sink))
	}
	return slices.Concat(own, c.transformProperties(Source, values), c.tolerance.properties(), c.Schedule.properties(Source))
}

// Parse checks a config against its class's declarations, and connects to nothing. The connector is nil if the
// report has problems.
func (d *Defaults) Parse(values config.Values) (*Connector, config.Report) {
	var report config.Report
	class, found := requireClass(values, &report, Source, Sink)
	if !found {
		return nil, report
	}
	if class.Type == Source && isDirect(values) {
		connector := &Connector{}
		return d.settle(connector, d.readDirect(connector, class, values))
	}
	connector := class.throughKafka(scope{d, values})
	return d.settle(connector, connector.properties(values).Apply(values, d.providers))
}

// settle returns a connector whose properties have been applied, unless that gave problems.
func (d *Defaults) settle(connector *Connector, report config.Report) (*Connector, config.Report) {
	if len(report.Problems) > 0 {
		return nil, report
	}
	connector.secrets = report.Secrets.With(d.secrets)
	return connector, report
}

// requireClass returns a config's class, which must be of one of some types.
func requireClass(values config.Values, report *config.Report, types ...Type) (Class, bool) {
	name := values[classProperty]
	if class, found := Lookup(name); found && slices.Contains(types, class.Type) {
		return class, true
	}
	var names []string
	for _, class := range classes {
		if slices.Contains(types, class.Type) {
			names = append(names, class.Name)
		}
	}
	if name == "" {
		report.Reject(classProperty, "%s is required; it must be one of: %s", classProperty, strings.Join(names, ", "))
	} else {
		report.Reject(classProperty, "%s cannot be %.200q; it must be one of: %s", classProperty, name, strings.Join(names, ", "))
	}
	return Class{}, false
}

// Route says where the connector reads and writes. It holds no secret.
func (c *Connector) Route() (source, sink string) {
	return c.secrets.Redact(c.source.place().url), c.secrets.Redact(c.sink.place().url)
}

// Prints reports whether the connector's sink is standard output.
func (c *Connector) Prints() bool {
	_, prints := c.sink.(*linesSink)
	return prints
}

// Slot returns the name under which the source's server retains its log while the connector is stopped, or "".
func (c *Connector) Slot() string {
	if source, isDatabase := c.source.(*databaseSource); isDatabase {
		if log := source.database.log(); !log.unused && !log.dropped {
			return log.slot
		}
	}
	return ""
}
