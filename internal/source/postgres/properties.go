package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/pgconnect"
	"github.com/rowtide/rowtide/internal/snapshot"
)

// Properties declares the properties that fill the settings.
func (s *Settings) Properties() config.Declarations {
	return append(pgconnect.Properties(&s.Connection),
		config.Group{Title: "Connection", Properties: []config.Property{{
			Name: "database.initial.statements", Value: config.Statements.Into(&s.InitialStatements),
			Help: "Statements to run on each new connection, separated by semicolons. Write `;;` for a semicolon within one.",
		}}},
		s.Slot.properties(),
		s.Publication.properties(),
		s.Selection.Properties("schema"),
		s.Snapshot.Properties(snapshot.Dialect{Container: "schema", Locking: config.NoEffect("snapshot.locking.mode",
			config.OneOf("none", "shared").Refusing("Rowtide cannot load Java classes", "custom"), "A snapshot blocks no writes.")}),
		s.streamProperties(),
	)
}

func (s *SlotSettings) properties() config.Group {
	const retries = "An outage is retried for ever."
	const acknowledges = "The slot is advanced as soon as a position is stored."
	plugins := config.OneOf("pgoutput").Refusing(
		"Rowtide reads only PostgreSQL's built-in plug-in, which needs a slot of its own",
		"decoderbufs", "wal2json", "wal2json_rds", "wal2json_streaming", "wal2json_rds_streaming")
	flushModes := config.OneOf("connector", "connector_and_driver", "manual")
	strategies := config.Named(config.As("trust_offset", false), config.As("trust_slot", true),
		config.As("trust_greater_lsn", true), config.As("no_validation", true))
	options := config.NewParser(config.TypeString, "name=value pairs, separated by semicolons", parseSlotOptions)
	return config.Group{Title: "Replication slot", Properties: []config.Property{{
		Name: "plugin.name", Default: "pgoutput", Value: plugins.Checked(), Importance: config.Medium,
		Help: "The logical decoding plug-in. Debezium's default is `decoderbufs`.",
	}, {
		Name: "slot.name", Default: "debezium", Importance: config.High,
		Value: config.Matching(`[a-z0-9_]{1,63}`, "at most 63 lower-case letters, digits and underscores").Into(&s.Name),
		Help:  "The replication slot, which is created if it is missing. Each connector on a server needs its own.",
	}, {
		Name: "slot.drop.on.stop", OldNames: []string{"slot.drop_on_stop"}, Default: "false",
		Value: config.Bool.Into(&s.DropOnStop),
		Help:  "Drops the slot when the connector is stopped or deleted. Changes made after that are lost to it.",
	}, {
		Name: "slot.failover", Default: "false", Value: config.Bool.Into(&s.Failover),
		Help: "Creates a slot that standbys keep in step, on PostgreSQL 17 and later.",
	}, {
		Name: "slot.stream.params", Value: options.Into(&s.Options),
		Help: "Further options for pgoutput, such as `origin=none`.",
	}, {
		Name: "flush.lsn.source", Default: "true", Value: config.Bool.Then(func(flush bool) { s.Hold = !flush }),
		Help: "`false` is the older way to say `lsn.flush.mode=manual`.",
	}, {
		Name: "lsn.flush.mode", Value: flushModes.Then(func(mode string) { s.Hold = mode == "manual" }),
		Help: "`manual` never advances the slot, so WAL piles up until something else does. " +
			"The other two advance it, also while the captured tables are idle.",
	}, {
		Name: "offset.mismatch.strategy", Default: "trust_offset", Value: strategies.Into(&s.Trust),
		Help: "What happens when the slot is ahead of the stored position. `trust_offset` stops and names the gap; the " +
			"others carry on from the slot, without the changes between. Debezium's default is `no_validation`.",
	}, {
		Name: "xmin.fetch.interval.ms", Default: "0", Value: config.Refused(config.TypeLong),
		Help: "`source.xmin` is always null.",
	},
		config.NoEffect("slot.max.retries", config.Long, retries),
		config.NoEffect("slot.retry.delay.ms", config.Long, retries),
		config.NoEffect("status.update.interval.ms", config.Long, acknowledges),
		config.NoEffect("lsn.flush.timeout.ms", config.Long, acknowledges),
		config.NoEffect("lsn.flush.timeout.action", config.OneOf("fail", "warn", "ignore"), acknowledges),
	}}
}

var slotOption = regexp.MustCompile(`^([\w-]+)\s*=\s*(.+)$`)

func parseSlotOptions(text string) (map[string]string, error) {
	options := map[string]string{}
	for _, entry := range config.Split(text, ";") {
		match := slotOption.FindStringSubmatch(entry)
		if match == nil {
			return nil, config.ErrInvalid
		}
		// These decide what the stream looks like, and so whether it can be decoded.
		if slices.Contains([]string{"proto_version", "publication_names", "binary", "streaming", "two_phase"}, match[1]) {
			return nil, fmt.Errorf("the option %s is Rowtide's to set", match[1])
		}
		options[match[1]] = match[2]
	}
	return options, nil
}

func (p *PublicationSettings) properties() config.Group {
	modes := config.OneOf(PublishFiltered, PublishAllTables, PublishNoTables, PublishDisabled)
	identities := config.NewParser(config.TypeString,
		"entries such as public.orders:FULL, separated by commas, with DEFAULT, FULL, NOTHING or INDEX and a name",
		parseIdentityRules)
	return config.Group{Title: "Publication", Properties: []config.Property{{
		Name: "publication.name", Default: "dbz_publication", Importance: config.Medium,
		Value: config.Matching(`[^\x00]{1,63}`, "a name of at most 63 characters").Into(&p.Name),
		Help:  "The publication whose changes are streamed.",
	}, {
		Name: "publication.autocreate.mode", Value: modes.Into(&p.Mode), Importance: config.Medium,
		Help: "Without it, the publication is created for the captured tables, and gains those that it lacks. " +
			"`filtered` also removes the others. `all_tables`, Debezium's default, creates it `FOR ALL TABLES`, " +
			"`no_tables` creates it empty, and `disabled` never creates or alters it.",
	}, {
		Name: "publish.via.partition.root", Default: "false", Value: config.Bool.Into(&p.ViaRoot),
		Help: "Creates a publication that reports the changes of partitions as those of their parent table.",
	}, {
		Name: "replica.identity.autoset.values", Value: identities.Into(&p.Identities),
		Help: "Sets the replica identity of the tables that match a regular expression, when the connector starts.",
	}}}
}

var identityRule = regexp.MustCompile(`(?i)^([^\s:]+)\s*:\s*(?:(DEFAULT|FULL|NOTHING)|(INDEX)\s+(\S+))$`)

func parseIdentityRules(text string) ([]IdentityRule, error) {
	var rules []IdentityRule
	for _, entry := range config.Split(text, ",") {
		match := identityRule.FindStringSubmatch(entry)
		if match == nil {
			return nil, config.ErrInvalid
		}
		table, err := pattern.ParseList(match[1])
		if err != nil {
			return nil, err
		}
		rules = append(rules, IdentityRule{Table: table, Identity: strings.ToUpper(match[2] + match[3]), Index: match[4]})
	}
	return rules, nil
}

func (s *Settings) streamProperties() config.Group {
	return config.Group{Title: "Stream", Properties: append(s.Delivery.Properties(), []config.Property{{
		Name: "include.unknown.datatypes", Default: "true",
		Value: config.Bool.Then(func(include bool) { s.Values.DropUnknown = !include }),
		Help:  "Keeps a column whose type has no mapping, as the bytes of its text. Debezium's default is `false`.",
	}, {
		Name: "message.prefix.include.list", Value: config.Patterns.Into(&s.MessagePrefixes.Include),
		Help: "Delivers only the logical decoding messages that have these prefixes.",
	}, {
		Name: "message.prefix.exclude.list", Excludes: "message.prefix.include.list",
		Value: config.Patterns.Into(&s.MessagePrefixes.Exclude),
		Help:  "Drops the logical decoding messages that have these prefixes.",
	}, {
		Name: "sourceinfo.struct.maker", Default: "io.debezium.connector.postgresql.PostgresSourceInfoStructMaker",
		Value: config.Refused(config.TypeClass), Help: "Rowtide cannot load Java classes.",
	}, {
		Name: "database.include.list", OldNames: []string{"database.whitelist"}, Value: config.List.WithoutEffect(),
		Help: "A connector reads the one database in `database.dbname`.",
	}, {
		Name: "database.exclude.list", OldNames: []string{"database.blacklist"}, Value: config.List.WithoutEffect(),
		Help: "A connector reads the one database in `database.dbname`.",
	},
		config.NoEffect("schema.refresh.mode", config.OneOf("columns_diff", "columns_diff_exclude_unchanged_toast"),
			"A table's structure is read again whenever the stream says that it has changed."),
		config.NoEffect("include.schema.changes", config.Bool, "PostgreSQL's log holds no DDL, so there is no such topic."),
		config.NoEffect("schema.history.internal.<setting>", config.Text, "PostgreSQL needs no schema history."),
		config.NoEffect("database.history.<setting>", config.Text, "PostgreSQL needs no schema history."),
		config.NoEffect("database.server.id", config.Text, "It concerns MySQL."),
	}...)}
}
