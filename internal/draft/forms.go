package draft

import (
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

const (
	nameProperty   = "name"
	classProperty  = "connector.class"
	prefixProperty = "topic.prefix"
	unwrapProperty = "unwrapCdc"
)

// kind is what the declarations do not say about an end of a pipeline.
type kind struct {
	id, label, summary string
	// class is an alias, or empty for a destination that has none.
	class  string
	preset config.Values
	// withoutEnvelopes is set for a source whose records unwrapCdc leaves as they are.
	withoutEnvelopes bool
	// lists is set for a source.
	lists lists
}

var sources = []kind{{
	id: "postgresql", label: "PostgreSQL", summary: "Reads a database through logical replication.", class: "Postgres",
	preset: config.Values{unwrapProperty: "true"}, lists: postgresLists,
}, {
	id: "mysql", label: "MySQL", summary: "Reads a server's binary log.", class: "MySql", lists: mysqlLists,
}, {
	id: "mariadb", label: "MariaDB", summary: "Reads a server's binary log.", class: "MariaDb", lists: mysqlLists,
}, {
	id: "mongodb", label: "MongoDB", summary: "Reads the change stream of a replica set or a sharded cluster.", class: "MongoDb",
	lists: mongoDBLists,
}, {
	id: "couchbase", label: "Couchbase", summary: "Reads the collections of a bucket.", class: "CouchbaseSource", lists: couchbaseLists,
	withoutEnvelopes: true,
}}

var (
	kafka  = kind{id: "kafka", label: "Kafka", summary: "A topic for each table, in this worker's cluster."}
	mirror = kind{
		id: "mirror", label: "SQL mirror",
		summary: "A copy in PostgreSQL, MySQL, MariaDB or SQLite that keeps the source's names and follows its changes of structure.",
	}

	sinks        = sinkKinds()
	destinations = append([]kind{kafka, mirror}, sinks...)
)

func sinkKinds() (kinds []kind) {
	for _, class := range connector.SinkClasses() {
		form := class.Form
		kinds = append(kinds, kind{id: form.ID, label: form.Label, summary: form.Summary, class: class.Name, preset: form.Preset})
	}
	slices.SortFunc(kinds, func(a, b kind) int { return strings.Compare(a.label, b.label) })
	return kinds
}

func (k kind) connectorClass() connector.Class {
	class, _ := connector.Lookup(k.class)
	return class
}

// AllForms describes the ends that a pipeline can have on a worker.
func AllForms(hasKafka bool) (forms Forms) {
	for _, source := range sources {
		form := source.form(source.connectorClass().OwnProperties(), func(field *config.Field) bool {
			field.Required = field.Required && field.Name != prefixProperty // It is derived from the name.
			if field.Name == unwrapProperty {
				return !source.withoutEnvelopes
			}
			return !slices.Contains(source.lists.replaced, field.Name) && field.Name != connector.MirrorProperty
		})
		forms.Sources = append(forms.Sources, form)
	}
	if hasKafka {
		forms.Destinations = append(forms.Destinations, kafka.form(connector.KafkaProperties(), everyField))
	}
	forms.Destinations = append(forms.Destinations, mirror.form(sources[0].connectorClass().OwnProperties(), func(field *config.Field) bool {
		field.Required = true
		return field.Name == connector.MirrorProperty
	}))
	for _, sink := range sinks {
		forms.Destinations = append(forms.Destinations, sink.directForm())
	}
	return forms
}

func everyField(*config.Field) bool { return true }

// form has the fields that offer accepts, as it leaves them.
func (k kind) form(declared config.Declarations, offer func(*config.Field) bool) Form {
	form := Form{ID: k.id, Label: k.label, Summary: k.summary, Preset: config.Values{}}
	if maps.Copy(form.Preset, k.preset); k.class != "" {
		form.Preset[classProperty] = k.connectorClass().Name
	}
	for _, group := range declared {
		for _, field := range group.Fields() {
			if !offer(&field) {
				continue
			}
			at := slices.IndexFunc(form.Groups, func(other Group) bool { return other.Title == group.Title })
			if at < 0 {
				at, form.Groups = len(form.Groups), append(form.Groups, Group{Title: group.Title})
			}
			form.Groups[at].Fields = append(form.Groups[at].Fields, field)
		}
	}
	return form
}

// directForm is that of a sink class which a source feeds directly.
func (k kind) directForm() Form {
	form := k.form(k.connectorClass().OwnProperties(), func(field *config.Field) bool {
		if field.Name = connector.SinkPrefix + field.Name; !field.Essential {
			field.Label = field.Name
		}
		return true
	})
	preset := config.Values{}
	for name, value := range form.Preset {
		preset[connector.SinkPrefix+name] = value
	}
	form.Preset = preset
	return form
}

func isOfSink(property string) bool { return strings.HasPrefix(property, connector.SinkPrefix) }
