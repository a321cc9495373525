package postgres

import (
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

const (
	// snapshotByFlags is the snapshot.mode that three further properties spell out.
	snapshotByFlags SnapshotMode = "configuration_based"

	snapshotFlags     = "snapshot.mode.configuration.based."
	snapshotOverrides = "snapshot.select.statement.overrides"
)

// snapshotConfig gathers the properties that only make sense together.
type snapshotConfig struct {
	copies, streams, copiesOnGap bool
	overridden                   []string
	statements                   map[string]string
}

func (s *SnapshotSettings) properties() config.Group {
	const (
		java       = "Rowtide cannot load Java classes"
		customOnly = "It names the Java class of a `custom` mode."
		consistent = "A snapshot always reads one consistent state, and blocks no writes."
		planned    = "Rowtide divides and orders the work of a snapshot itself."
		noHistory  = "PostgreSQL needs no schema history."
	)
	modes := config.OneOf(SnapshotInitial, SnapshotNoData, SnapshotInitialOnly, SnapshotAlways,
		SnapshotWhenNeeded, snapshotByFlags).
		Also(string(SnapshotNoData), "never", "schema_only").
		Also(string(SnapshotInitial), "exported").
		Refusing(java, "custom")
	var c snapshotConfig
	return config.Group{Title: "Snapshot", Properties: []config.Property{{
		Name: "snapshot.mode", Default: string(SnapshotInitial), Value: modes.Into(&s.Mode), Importance: config.High,
		Help: "When existing rows are read: on the first start (`initial`), never (`no_data`), once with no stream " +
			"after it (`initial_only`), on every start (`always`), or also after a gap (`when_needed`). " +
			"The older `never` and `schema_only` mean `no_data`, and `exported` means `initial`.",
	}, {
		Name: snapshotFlags + "snapshot.data", Default: "false", Value: config.Bool.Into(&c.copies),
		Help: "Under `configuration_based`, makes the mode `always`.",
	}, {
		Name: snapshotFlags + "start.stream", Default: "false", Value: config.Bool.Into(&c.streams),
		Help: "Under `configuration_based`, it must be `true`. Alone, it makes the mode `no_data`.",
	}, {
		Name: snapshotFlags + "snapshot.on.data.error", Default: "false", Value: config.Bool.Into(&c.copiesOnGap),
		Help: "Under `configuration_based`, it may be `true` only where every start takes a snapshot anyway.",
	}, {
		Name: "snapshot.include.collection.list", Value: config.Patterns.Into(&s.Tables),
		Help: "Narrows the snapshot to these of the captured tables, matched as `schema.table`.",
	}, {
		Name: snapshotOverrides, Value: config.List.Into(&c.overridden),
		Help: "The tables, as `schema.table`, whose rows a statement of your own selects.",
	}, {
		Name: snapshotOverrides + ".<table>", Value: config.Collect(&c.statements, ""),
		Help: "The SELECT for one of those tables.",
	}, {
		Name: "snapshot.max.threads", Value: config.AtLeast(1).Into(&s.Readers),
		Help: "How many connections read at once. Without it, that follows the number of cores.",
	}, {
		Name: "snapshot.lock.timeout.ms", Default: "10000", Value: config.Milliseconds.Into(&s.LockTimeout),
		Help: "How long a snapshot waits for a table that DDL has locked.",
	}, {
		Name: "snapshot.delay.ms", Default: "0", Value: config.Milliseconds.Into(&s.Delay),
		Help: "How long to wait before a snapshot.",
	},
		config.NoEffect(snapshotFlags+"snapshot.schema", config.Bool, noHistory),
		config.NoEffect(snapshotFlags+"snapshot.on.schema.error", config.Bool, noHistory),
		config.NoEffect("snapshot.isolation.mode",
			config.OneOf("serializable", "repeatable_read", "read_committed", "read_uncommitted"), consistent),
		config.NoEffect("snapshot.locking.mode", config.OneOf("none", "shared").Refusing(java, "custom"), consistent),
		config.NoEffect("snapshot.query.mode", config.OneOf("select_all").Refusing(java, "custom"),
			"A snapshot selects every row that no override leaves out."),
		config.NoEffect("snapshot.mode.custom.name", config.Text, customOnly),
		config.NoEffect("snapshot.locking.mode.custom.name", config.Text, customOnly),
		config.NoEffect("snapshot.query.mode.custom.name", config.Text, customOnly),
		config.NoEffect("snapshot.fetch.size", config.Long, planned),
		config.NoEffect("snapshot.max.threads.multiplier", config.Long, planned),
		config.NoEffect("legacy.snapshot.max.threads", config.Bool, planned),
		config.NoEffect("snapshot.tables.order.by.row.count", config.OneOf("disabled", "ascending", "descending"), planned),
		config.NoEffect("streaming.delay.ms", config.Long, "The end of a snapshot is stored with its last rows."),
	}, Finish: func(report *config.Report) {
		s.Queries = c.queries(report)
		if s.Mode == snapshotByFlags {
			s.Mode = c.mode(report)
		}
	}}
}

func (c *snapshotConfig) mode(report *config.Report) SnapshotMode {
	switch {
	case !c.streams:
		report.Reject("snapshot.mode", "snapshot.mode=configuration_based needs %sstart.stream=true; "+
			"for a snapshot alone, use snapshot.mode=initial_only", snapshotFlags)
	case c.copies:
		return SnapshotAlways
	case c.copiesOnGap:
		report.Reject("snapshot.mode", "snapshot.mode=configuration_based cannot take a snapshot only after a gap; "+
			"snapshot.mode=when_needed takes one then and on the first start")
	}
	return SnapshotNoData
}

// queries rejects a table with no statement, where Debezium reads all of it: the override may be there to hold rows
// back.
func (c *snapshotConfig) queries(report *config.Report) map[string]string {
	unquoted := strings.NewReplacer(`""`, `"`, `"`, "").Replace
	statements := map[string]string{}
	for table, statement := range c.statements {
		statements[unquoted(table)] = statement
	}
	queries := map[string]string{}
	for _, listed := range c.overridden {
		table := unquoted(listed)
		if queries[table] = statements[table]; queries[table] == "" {
			report.Reject(snapshotOverrides, "%s lists %s, so %[1]s.%[2]s must hold its SELECT", snapshotOverrides, listed)
		}
	}
	for table := range statements {
		if _, found := queries[table]; !found {
			report.Warn("%s.%s is ignored, because %[1]s does not list that table", snapshotOverrides, table)
		}
	}
	return queries
}
