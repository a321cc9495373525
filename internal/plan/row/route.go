package row

import (
	"cmp"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

// destination is where a record goes, and where it came from.
type destination struct {
	database, schema, name string
	topic, source          string
}

// route plans a step for each destination that the shape's records may have.
func (r record) route(planFor func(destination) (plan.Step, error)) (plan.Step, error) {
	var format nameFormat
	if r.TableFormat != "" {
		var err error
		if format, err = parseFormat(r.TableFormat); err != nil {
			return nil, fault.Operator.Errorf("collection.name.format is invalid: %w", err)
		}
	}
	needed := format.sourceFields()
	if r.genre == tombstone && len(needed) > 0 {
		return pass, nil // As in Debezium, it is left to the delete event, which has a source.
	}

	names, on := append([]string{"db", "schema", "table", "collection"}, needed...), []plan.Expr{r.Topic}
	for _, name := range names {
		on = append(on, r.sourceField(name))
	}
	return r.fork(on, func(texts []string) (plan.Step, error) {
		topic, source := texts[0], map[string]string{}
		for i, name := range names {
			source[name] = texts[1+i]
		}
		own := r.ownTable(r.Variant.Table, topic, source)
		switch {
		case format != nil:
			to, err := r.formatted(format, own, source)
			if err != nil {
				return nil, err
			}
			return planFor(to)
		case r.mirror != nil && !r.direct():
			own.database = cmp.Or(source["db"], own.database)
			return r.mirror.route(r, own, planFor)
		default:
			return planFor(own)
		}
	})
}

// sourceField returns a string of the event's source, or null.
func (r record) sourceField(name string) plan.Expr {
	if found := r.source.At(name); found.Schema != nil && found.Schema.Type == plan.String {
		return found.Expr
	}
	return plan.Null
}

// A namer returns the destination that has the name of a record's source, given the texts of the event's source block.
type namer func(from *change.Table, topic string, source map[string]string) destination

// nameAfterTable takes the topic's name for prefix.schema.table, if the record does not say where it is from.
func nameAfterTable(from *change.Table, topic string, source map[string]string) destination {
	if from.Topic != "" {
		from = &change.Table{Database: source["db"], Schema: source["schema"], Name: source["table"]}
	}
	if from.Name != "" {
		return destination{schema: from.Schema, name: from.Name, topic: topic, source: strings.TrimPrefix(from.String(), ".")}
	}
	parts := strings.Split(topic, ".")
	own := destination{name: parts[len(parts)-1], topic: topic, source: topic}
	if len(parts) >= mostParts {
		own.schema = parts[len(parts)-2]
	}
	return own
}

func (r record) formatted(format nameFormat, own destination, source map[string]string) (destination, error) {
	for _, name := range format.sourceFields() {
		if source[name] == "" {
			return own, fault.BadRecord.Errorf("collection.name.format needs ${source.%s}, but the record has no such text; "+
				"use ${topic}, or a fixed name", name)
		}
	}
	topic := own.topic
	if !r.VerbatimTopic {
		topic = strings.ReplaceAll(topic, ".", "_")
	}
	name, err := format.expand(topic, source)
	if err != nil {
		return own, fault.Operator.Errorf("%w", err)
	}
	own.database, own.schema, own.name = name[0], name[1], name[2]
	return own, nil
}

// table returns the destination's table, as yet with no columns.
func (r record) table(to destination) *change.Table {
	table := &change.Table{Database: to.database, Schema: to.schema, Name: to.name}
	if from := r.Variant.Table; r.direct() {
		table.ID, table.Engine, table.Partial = from.ID, from.Engine, from.Partial
		if r.TableFormat == "" {
			table.Database = from.Database
		}
	}
	return table
}
