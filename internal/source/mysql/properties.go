package mysql

import (
	"math"
	"slices"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/snapshot"
)

const (
	// DatabaseProperty holds what the path of a URL does.
	DatabaseProperty = "rowtide.database"
	lockingProperty  = "snapshot.locking.mode"

	noJava = "Rowtide cannot load Java classes"
)

// Properties declares the properties that fill the settings.
func (s *Settings) Properties() config.Declarations {
	selection := s.Selection.Properties("database")
	selection.Properties = append(selection.Properties, config.Property{
		Name: DatabaseProperty, Value: config.Text.Into(&s.Selection.Only),
		Help: "Captures only the database of exactly this name, as a URL does. The lists may narrow that further.",
	})
	return slices.Concat(myconnect.Properties(&s.Connection),
		config.Declarations{s.logProperties(), selection, s.snapshotProperties(), s.streamProperties(),
			s.Cascades.Properties(), s.History.Properties(), structureProperties()})
}

func (s *Settings) logProperties() config.Group {
	ids := config.Between[int64](1, math.MaxUint32).Typed(config.TypeLong)
	return config.Group{Title: "Binary log", Properties: []config.Property{{
		Name: "database.server.id", Importance: config.High, Value: ids.Then(func(id int64) { s.ServerID = uint32(id) }),
		Help: "The id under which the log is read, which no server, replica or other connector may share. " +
			"Without it, one is picked at random.",
	}, {
		Name: "gtid.source.includes", Value: config.Patterns.Into(&s.GTIDSources.Include),
		Help: "Follows only the GTIDs of these server UUIDs, or of these domains in MariaDB.",
	}, {
		Name: "gtid.source.excludes", Excludes: "gtid.source.includes", Value: config.Patterns.Into(&s.GTIDSources.Exclude),
		Help: "Follows the GTIDs of every source but these.",
	}, {
		Name: "gtid.source.filter.dml.events", Default: "true", Value: config.Bool.Into(&s.FilterWrites),
		Help: "Drops the changes of the sources that are not followed.",
	}, {
		Name: "gtid.ignore.on.recovery", Default: "false", Value: config.Refused(config.TypeBoolean),
		Help: "To resume from a file and an offset, stop the connector and set a position that has no `gtids`.",
	},
		config.NoEffect("gtid.new.channel.position", config.OneOf("earliest").Refusing("it would skip changes", "latest"),
			"A new source of GTIDs is read from its first transaction."),
		config.NoEffect("database.server.id.offset", config.Long, "A snapshot's connections need no ids."),
		config.NoEffect("binlog.buffer.size", config.Long, "Only what was committed is delivered, whatever its size."),
	}}
}

func (s *Settings) snapshotProperties() config.Group {
	modes := config.OneOf(LockMinimal, LockGlobalOnly, LockExtended, LockNone).
		Also(string(LockMinimal), "minimal_percona").
		Also(string(LockNone), "minimal_at_least_once").
		Refusing(noJava, "custom")
	group := s.Snapshot.Properties(snapshot.Dialect{Container: "database", Recovers: true, Locking: config.Property{
		Name: lockingProperty, Default: string(LockMinimal), Value: modes.Into(&s.Locking), Importance: config.Medium,
		Help: "`minimal` holds up writers for a moment, and only if the server is busy. `minimal_percona` means the same, and " +
			"`minimal_percona_no_table_locks` allows only the global lock. `extended` keeps writers out for the whole snapshot. " +
			"`none`, or `minimal_at_least_once`, takes no lock, and may repeat a few changes.",
	}})
	group.Properties = append(group.Properties,
		config.NoEffect("min.row.count.to.stream.results", config.Long, "Rows are always streamed."),
		config.NoEffect("snapshot.new.tables", config.OneOf("off", "parallel"), "A table that joins the captured ones is copied."))
	return group
}

func (s *Settings) streamProperties() config.Group {
	const stops = "Rowtide never skips a change, and stops at one that it cannot read"
	failures := config.OneOf("fail", "warn", "skip", "ignore").Unheeded(stops, "warn", "skip", "ignore")
	makers := config.OneOf("io.debezium.connector.mysql.MySqlSourceInfoStructMaker",
		"io.debezium.connector.mariadb.MariaDbSourceInfoStructMaker").Typed(config.TypeClass)
	return config.Group{Title: "Stream", Properties: append(s.Delivery.Properties(), []config.Property{{
		Name: "include.query", Default: "false", Value: config.Bool.Into(&s.IncludeQuery),
		Help: "Puts the statement that made a change in `source.query`. It may show columns that are excluded or masked.",
	},
		config.NoEffect("sourceinfo.struct.maker", makers, noJava+"."),
		config.NoEffect("event.deserialization.failure.handling.mode", failures, stops+"."),
		config.NoEffect("inconsistent.schema.handling.mode", failures, stops+"."),
		config.NoEffect("include.unknown.datatypes", config.Bool, "It concerns PostgreSQL."),
		config.NoEffect("connector.adapter", config.OneOf("mysql", "mariadb"), "Either class works with either server."),
		config.NoEffect("database.dbname", config.Text, "It selects nothing, as in Debezium. Use `database.include.list`."),
	}...)}
}

func structureProperties() config.Group {
	const stored = "Structure is stored with the position, so there is no history to keep."
	return config.Group{Title: "Table structure", Properties: []config.Property{
		config.NoEffect("schema.history.internal.skip.unparseable.ddl",
			config.Bool.Unheeded("only DDL on a captured table that cannot be followed stops the connector", "true"),
			"DDL on a table that is not captured never stops the connector."),
		config.NoEffect("schema.history.internal", config.Class, stored),
		config.NoEffect("schema.history.internal.<setting>", config.Text, stored),
		config.NoEffect("database.history", config.Class, stored),
		config.NoEffect("database.history.<setting>", config.Text, stored),
		config.NoEffect("ddl.parser.type", config.Text, "There is one reader of DDL."),
		config.NoEffect("resolve.create.table.like.schema", config.Bool, "Every table of a captured database is tracked."),
	}}
}
