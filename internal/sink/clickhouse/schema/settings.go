package schema

import (
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/column"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// Settings holds the properties that shape the tables.
type Settings struct {
	// Cluster is empty unless the tables are replicated.
	Cluster string
	// History says whether each table has a second one that keeps every version.
	History bool

	// tables has the options of each source table, and types the chosen type of each SCHEMA.TABLE.COLUMN.
	tables map[string]options
	types  map[string]column.Type
}

// options is what the user asked for one table.
type options struct {
	key, excluded []string
	appendOnly    bool
	clauses
	// properties names those that were set.
	properties []string
}

// clauses is how the user asked for a table to be stored.
type clauses struct {
	OrderBy     string `json:"orderBy,omitempty"`
	PartitionBy string `json:"partitionBy,omitempty"`
	TTL         string `json:"ttl,omitempty"`
}

// The properties. Those that end in a dot are followed by the name of a source's table or column.
const (
	clusterProperty     = "cluster.name"
	keyProperty         = "key.columns."
	appendOnlyProperty  = "append.only."
	excludeProperty     = "exclude.columns."
	typeProperty        = sink.TypePrefix
	orderByProperty     = "order.by."
	partitionByProperty = "partition.by."
	ttlProperty         = "ttl."
)

// Properties declares the properties that fill the settings.
func (s *Settings) Properties() config.Group {
	s.tables, s.types = map[string]options{}, map[string]column.Type{}
	types := config.NewParser(config.TypeString, "a ClickHouse type", column.Parse)
	return config.Group{Title: "Tables", Properties: []config.Property{{
		Name: "history.enabled", Default: "false", Importance: config.Medium, Value: config.Bool.Into(&s.History),
		Help: "Whether every change is also added to `TABLE_history`, where no merge discards it.",
	}, {
		Name: clusterProperty, Value: config.Text.Into(&s.Cluster),
		Help: "A cluster of one shard. Tables are then created `ON CLUSTER`, with replicated engines.",
	},
		option(s, keyProperty, config.List, func(o *options) *[]string { return &o.key },
			"The `NOT NULL` columns that tell apart the rows of a table that has no key. "+
				"Here and below, a table has its source's name, as in `key.columns.public.events`."),
		option(s, appendOnlyProperty, config.Bool, func(o *options) *bool { return &o.appendOnly },
			"Whether each change adds a row that nothing replaces. Such a table needs no key, and may hold a change twice after a crash."),
		option(s, excludeProperty, config.List, func(o *options) *[]string { return &o.excluded },
			"The columns to leave out."),
		{
			Name: typeProperty + "<column>",
			Value: types.Each(func(parts []string, chosen column.Type) error {
				s.types[parts[0]] = chosen
				return nil
			}),
			Help: "The column's type in ClickHouse, as in `column.type.public.users.country=LowCardinality(String)`.",
		},
		option(s, orderByProperty, config.Text, func(o *options) *string { return &o.OrderBy },
			"A new table's `ORDER BY`. It must list each column of the key, and may add expressions of them."),
		option(s, partitionByProperty, config.Text, func(o *options) *string { return &o.PartitionBy },
			"A new table's `PARTITION BY`: an expression of the key's columns."),
		option(s, ttlProperty, config.Text, func(o *options) *string { return &o.TTL },
			"A new table's `TTL`, in terms of the key's columns and `_cdc_ts`."),
	}}
}

func option[T any](s *Settings, prefix string, parser config.Parser[T], field func(*options) *T, help string) config.Property {
	return config.Property{Name: prefix + "<table>", Help: help, Value: parser.Each(func(parts []string, value T) error {
		chosen := s.tables[parts[0]]
		*field(&chosen), chosen.properties = value, append(chosen.properties, prefix+parts[0])
		s.tables[parts[0]] = chosen
		return nil
	})}
}

// typedColumns names the columns of a source table whose types were chosen.
func (s *Settings) typedColumns(source string) (names []string) {
	for name := range s.types {
		if rest, found := strings.CutPrefix(name, source+"."); found {
			names = append(names, rest)
		}
	}
	return names
}

// OnCluster returns the clause that follows a name in DDL, with its leading space, or nothing.
func (s *Settings) OnCluster() string {
	if s.Cluster == "" {
		return ""
	}
	return " ON CLUSTER " + server.Quote(s.Cluster)
}

// Engine returns an engine of the MergeTree family, such as ReplacingMergeTree(version), or its replicated form.
func (s *Settings) Engine(plain string) string {
	if s.Cluster == "" {
		return plain
	}
	return "Replicated" + plain
}
