package draft

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/sink"
)

// Desk answers for one worker. An error from its methods says that a draft is malformed; what is wrong with its config or
// its servers is among the problems of a reply.
type Desk struct {
	Worker *connector.Defaults
	// Stored has the configs of the worker's connectors, by name.
	Stored map[string]config.Values
}

// Config returns the config that a draft comes to.
func (d Desk) Config(_ context.Context, draft Draft) (Result, error) {
	r, err := d.resolve(draft)
	if err != nil {
		return Result{}, err
	}
	return Result{Config: connector.Masked(r.values), Derived: r.derived}, nil
}

// resolution is a draft as a config.
type resolution struct {
	Desk
	// destination is zero while none is chosen.
	source, destination kind
	// values is the whole config, with its secrets, and derived the part of it that the draft does not spell out.
	values, derived config.Values
	// edits is set if the config is that of a stored connector, whose secrets it keeps.
	edits bool
}

func (d Desk) resolve(draft Draft) (*resolution, error) {
	class, _ := connector.Lookup(draft.Config[classProperty])
	at := slices.IndexFunc(sources, func(k kind) bool { return k.connectorClass().Name == class.Name })
	if at < 0 {
		return nil, fmt.Errorf("config needs the %s of a source in GET /drafts/forms", classProperty)
	}
	values, err := connector.Unmasked(draft.Config, d.Stored[draft.Config[nameProperty]])
	if err != nil {
		return nil, err
	}
	r := &resolution{Desk: d, source: sources[at], values: values, derived: config.Values{}, edits: !maps.Equal(values, draft.Config)}
	if at := slices.IndexFunc(destinations, func(k kind) bool { return k.id == draft.Destination }); at >= 0 {
		r.destination = destinations[at]
	} else if draft.Destination != "" {
		return nil, fmt.Errorf("destination cannot be %.50q; give the id of one in GET /drafts/forms", draft.Destination)
	}
	r.deriveNames(class)
	r.deriveDestination(draft.Tables)
	return r, r.deriveLists(draft.Tables)
}

// set derives a property, or removes it if the value is empty.
func (r *resolution) set(property, value string) {
	if value != r.values[property] {
		r.derived[property] = value
	}
	if r.values[property] = value; value == "" {
		delete(r.values, property)
	}
}

func (r *resolution) setIfMissing(property, value string) {
	if strings.TrimSpace(r.values[property]) == "" {
		r.set(property, value)
	}
}

// deriveNames keeps a new pipeline from sharing its name, its topics, its slot or its publication with another.
func (r *resolution) deriveNames(class connector.Class) {
	if r.edits {
		return
	}
	origin := cmp.Or(r.values["database.dbname"], r.values["couchbase.bucket"])
	if origin == "" || origin != connector.TopicPrefix(origin) {
		origin = r.source.id
	}
	r.setIfMissing(nameProperty, r.vacant(origin))
	name := strings.TrimSpace(r.values[nameProperty])
	if !r.source.lists.literal && r.values["database.server.name"] == "" { // Couchbase's topics go by its bucket.
		r.setIfMissing(prefixProperty, r.vacant(connector.TopicPrefix(name)))
	}
	for property, value := range class.OwnNames(name) {
		r.setIfMissing(property, value)
	}
}

// vacant numbers a name if a stored connector has it, or starts its topics with it.
func (d Desk) vacant(wanted string) string {
	taken := map[string]bool{}
	for name, values := range d.Stored {
		taken[name], taken[values[prefixProperty]], taken[values["database.server.name"]] = true, true, true
	}
	name := wanted
	for number := 2; taken[name]; number++ {
		name = fmt.Sprintf("%s_%d", wanted, number)
	}
	return name
}

func (r *resolution) isDirect() bool { return r.destination.id != "" && r.destination.id != kafka.id }

func (r *resolution) deriveDestination(tables []Choice) {
	if r.destination.id == kafka.id {
		for property := range r.values {
			if isOfSink(property) {
				r.set(property, "")
			}
		}
	}
	if !r.isDirect() {
		return
	}
	if r.destination.class != "" {
		r.setIfMissing(connector.SinkPrefix+classProperty, r.destination.connectorClass().Name)
	}
	for _, table := range tables {
		for column, chosen := range table.Types {
			r.set(connector.SinkPrefix+sink.TypePrefix+table.String()+"."+column, chosen)
		}
	}
}

func (r *resolution) deriveLists(tables []Choice) error {
	if len(tables) == 0 {
		return nil
	}
	chosen, err := r.source.lists.choose(tables, r.values)
	for property, value := range chosen {
		r.set(property, value)
	}
	return err
}

// parse leaves out the sink while there is no destination. The connector is nil if the report has problems.
func (r *resolution) parse() (*connector.Connector, config.Report) {
	switch {
	case r.destination.id == "":
		return r.Worker.ParseSource(r.values)
	case r.destination.id == mirror.id && strings.TrimSpace(r.values[connector.MirrorProperty]) == "":
		var report config.Report
		report.Reject(connector.MirrorProperty, "%s is required; give the URL of the database that is to hold the copy", connector.MirrorProperty)
		return nil, report
	default:
		return r.Worker.Parse(r.values)
	}
}
