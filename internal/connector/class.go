// Package connector turns a config into a pipeline.
//
// A pipeline has two ends, and any source end joins any sink end. A source connector is a database joined to Kafka, a
// sink connector is Kafka joined to a database, and a direct pipeline joins the two outer ends. Each class is
// registered once, in classes, and then serves in all of these.
package connector

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse"
	"github.com/rowtide/rowtide/internal/sink/sql"
)

// classes is the registry.
var classes = []Class{
	postgresClass, mysqlClass, mariaDBClass, mongoDBClass, couchbaseClass,
	sinkClass(sql.Class),
	sinkClass(clickhouse.Class),
}

// Type says on which side of Kafka a class works.
type Type string

// The types, spelled as in Connect's REST API.
const (
	Source Type = "source"
	Sink   Type = "sink"
)

// Class is a value of connector.class.
type Class struct {
	// Name is that of the Java class that it stands in for.
	Name string
	Type Type

	// schemes start the URLs that stand for a config of the class.
	schemes []string

	// A source class has these.
	newCapture func(config.Values) capture
	fromURL    urlReader

	// A sink class has this.
	store sink.Class
}

// Classes lists the connector classes.
func Classes() []Class { return slices.Clone(classes) }

// Lookup finds a class by its name, or as Connect does by an alias such as PostgresConnector or Postgres.
func Lookup(name string) (Class, bool) {
	for _, class := range classes {
		if slices.Contains(aliases(class.Name, "Connector"), strings.TrimSpace(name)) {
			return class, true
		}
	}
	return Class{}, false
}

// TypeOf returns the type of a config's class, or "" if there is no such class.
func TypeOf(values config.Values) Type {
	class, _ := Lookup(values[classProperty])
	return class.Type
}

// ClassOf returns the full name of a config's class, or "" if there is no such class.
func ClassOf(values config.Values) string {
	class, _ := Lookup(values[classProperty])
	return class.Name
}

// aliases lists the names of a Java class: in full, without its package, and also without the suffix of its kind.
func aliases(class, suffix string) []string {
	simple := class[strings.LastIndex(class, ".")+1:]
	return []string{class, simple, strings.TrimSuffix(simple, suffix)}
}

// Properties declares all that a config of the class may hold. The zero Class declares nothing.
func (c Class) Properties() config.Declarations {
	if c.Name == "" {
		return nil
	}
	return c.throughKafka(scope{worker: &Defaults{}}).properties(nil)
}

// Masked returns a copy of a config that is fit for a reply, with config.Mask in place of each secret.
func Masked(values config.Values) config.Values {
	class, _ := Lookup(values[classProperty])
	return class.Properties().Masked(values)
}

// Unmasked returns a copy of a submitted config with the stored secret in place of each config.Mask. It fails if
// there is none, or if the config now points to another server.
func Unmasked(submitted, stored config.Values) (config.Values, error) {
	class, _ := Lookup(submitted[classProperty])
	return class.Properties().Unmasked(submitted, stored)
}

// Claim names what a config needs for itself and no other connector may use, or returns "". It starts with the name of a
// property and a space. It goes by the config's text, so it holds no secret.
func Claim(values config.Values) string {
	class, _ := Lookup(values[classProperty])
	if class.Type != Source {
		return ""
	}
	if isDirect(values) {
		values = withOwnNames(class, values)
	}
	return class.newCapture(values).claim(values)
}

// mostTasks is more than any machine has use for, and keeps the list of tasks within a reply.
const mostTasks = 256

// TaskCount returns how many tasks a config asks for and gets. They are one pipeline, and share its state.
func TaskCount(values config.Values) int {
	class, _ := Lookup(values[classProperty])
	count, _ := strconv.Atoi(strings.TrimSpace(values[tasksProperty]))
	if class.Type != Sink {
		return 1
	}
	return min(max(count, 1), mostTasks)
}
