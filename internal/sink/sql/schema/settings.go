package schema

import "github.com/rowtide/rowtide/internal/config"

// Settings says how far a sink may change its target, and how it spells names.
type Settings struct {
	// Mirror keeps the source's names and types, and follows its changes. The exported settings then have no effect.
	Mirror bool

	Create        bool // A missing table is created.
	Evolve        bool // A missing column is added.
	Quote         bool // Names keep their letter case.
	PostGISSchema string

	// types has the chosen type of each SCHEMA.TABLE.COLUMN, for a mirror too.
	types map[string]spelling
}

// Properties declares the properties that fill the settings.
func (s *Settings) Properties() config.Group {
	var basic bool
	evolution := config.Named(config.As("none", false), config.As("basic", true)).Also("none", "validate-only")
	return config.Group{Title: "Tables", Properties: []config.Property{{
		Name: "schema.evolution", Default: "none", Importance: config.Medium, Value: evolution.Into(&basic),
		Help: "`basic` creates missing tables and adds missing columns. With `none`, the sink stops and prints the SQL to run.",
	}, {
		Name: "auto.create", Default: "false", Value: config.Bool.Into(&s.Create),
		Help: "Creates missing tables, whatever `schema.evolution` says. It comes from Confluent's JDBC sink.",
	}, {
		Name: "auto.evolve", Default: "false", Value: config.Bool.Into(&s.Evolve),
		Help: "Adds missing columns, whatever `schema.evolution` says. It comes from Confluent's JDBC sink.",
	}, {
		Name: "quote.identifiers", Default: "false", Value: config.Bool.Into(&s.Quote),
		Help: "Keeps the letter case of table and column names. Otherwise PostgreSQL gets them in lower case.",
	}, {
		Name: "dialect.postgres.postgis.schema", Default: "public", Value: config.Text.Into(&s.PostGISSchema),
		Help: "The schema that PostGIS is installed in.",
	}}, Finish: func(*config.Report) {
		s.Create, s.Evolve = s.Create || basic, s.Evolve || basic
	}}
}
