// Package connector turns a connector's config into a pipeline. It knows every connector class, and what a
// connector inherits from its worker.
package connector

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/source"
)

// classes is the registry.
var classes = []Class{
	{Name: "io.debezium.connector.postgresql.PostgresConnector", Type: "source", newDatabase: newPostgres},
}

// Class is a value of connector.class.
type Class struct {
	// Name is that of the Java class that it stands in for.
	Name string
	// Type is "source" or "sink".
	Type string

	newDatabase func() database
}

// database is a source's own part of a config: settings for its properties to fill, and what they then make.
type database interface {
	Properties() config.Declarations
	origin() envelope.Origin
	source(events envelope.Settings, log *slog.Logger) closingSource
	checkOffset(change.Checkpoint) error
}

type closingSource interface {
	source.Source
	Close(context.Context) error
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

// aliases lists the names of a Java class: in full, without its package, and also without the suffix of its kind.
func aliases(class, suffix string) []string {
	simple := class[strings.LastIndex(class, ".")+1:]
	return []string{class, simple, strings.TrimSuffix(simple, suffix)}
}

// Properties declares all that a config of the class may hold. The zero Class declares nothing.
func (c Class) Properties() config.Declarations {
	if c.newDatabase == nil {
		return nil
	}
	return newConnector(c, &Defaults{}, nil).properties()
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
