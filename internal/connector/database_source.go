package connector

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/notify"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/signal"
	"github.com/rowtide/rowtide/internal/sink"
)

// database is a source class's own part of a config.
type database interface {
	end
	// reads reports whether the tables at a place would be captured.
	reads(place) bool
	origin() envelope.Origin
	// columnProperties declares how a config can have the database's types shown.
	columnProperties(*column.Settings, config.Values) config.Declarations
	// source need not send the operations that the events skip.
	source(r run, events *envelope.Settings) databaseOrigin
	// captureSignals adds tables to those captured, and returns the ones that were not among them. No snapshot copies those.
	captureSignals(names []string) (unlisted []string, err error)
	// copies reports whether a snapshot includes the rows of a captured table.
	copies(table string) (bool, error)
	checkOffset(change.Checkpoint) error
	log() keptLog

	// These are those of a capture.
	claim(config.Values) string
	ownNames(identifier string) config.Values
}

// claimedServer spells the server of a config for a claim. It cannot see through two names for one remote host.
func claimedServer(values config.Values, defaultPort string) string {
	host, port := strings.TrimSpace(values["database.hostname"]), strings.TrimSpace(values["database.port"])
	return loopbackAlike(net.JoinHostPort(strings.ToLower(host), cmp.Or(port, defaultPort)))
}

// databaseSource is the end that makes Debezium's events of a database's changes.
type databaseSource struct {
	database database
	events   envelope.Settings
	values   config.Values

	signals       signal.Settings
	notifications notify.Settings
	// unlisted holds the tables that are captured only for their signals.
	unlisted []string
}

func asDebezium(newDatabase func() database) func(config.Values) capture {
	return func(values config.Values) capture { return &databaseSource{database: newDatabase(), values: values} }
}

func (s *databaseSource) properties() config.Declarations {
	events := s.events.Properties()
	if _, ofDocuments := s.database.(*mongoDatabase); ofDocuments {
		events, s.events.Topics.PrefixMember = s.events.DocumentProperties(), "server_id"
	}
	return slices.Concat(s.database.properties(), events, s.database.columnProperties(&s.events.Columns, s.values),
		s.signalProperties(), config.Declarations{sourceProperties(), debeziumProperties()})
}

func (s *databaseSource) place() place { return s.database.place() }

func (s *databaseSource) claim(values config.Values) string { return s.database.claim(values) }

func (s *databaseSource) ownNames(identifier string) config.Values {
	return s.database.ownNames(identifier)
}

func (*databaseSource) prefixTopics(values config.Values, prefix string) {
	values["topic.prefix"] = prefix
}

func (s *databaseSource) inKafka() naming {
	return naming{topicPrefix: s.events.Topics.Prefix, partition: partitionOf(s.events.Topics)}
}

func (s *databaseSource) open(r run) feed {
	events := s.events
	events.Columns.Log, events.NotificationTopic = r.Log, s.notifications.Topic
	if r.sink.HoldsTables {
		// These belong to no table, and a tombstone would only repeat its delete.
		events.Skipped = append(slices.Clip(events.Skipped), change.Message, change.Begin, change.Commit, change.Heartbeat, change.Define)
		events.Tombstones = false
	}
	needed := s.events
	if len(s.signals.Tables()) > 0 { // Signals are inserts.
		needed.Skipped = slices.DeleteFunc(slices.Clone(needed.Skipped), func(op change.Op) bool { return op == change.Create })
	}
	database := s.database.source(r, &needed)
	return s.listen(r, feed{
		origin:        database,
		database:      database,
		planner:       envelope.New(events, s.database.origin()),
		transactional: true,
		backfill:      r.backfill(),
		disconnect:    func() {}, // Each of its methods has its own connections.
	})
}

func (s *databaseSource) offsets(_ run, stored sink.Checkpoints) Offsets {
	partition := partitionOf(s.events.Topics)
	// Kafka may also hold positions under other partitions.
	offsets, holdsMany := stored.(Offsets)
	if !holdsMany {
		offsets = singleOffset{partition, stored}
	}
	return checkedOffsets{offsets, partition, s.database.checkOffset}
}

// partitionOf returns the JSON object under which Debezium stores a connector's position.
func partitionOf(topics envelope.Topics) json.RawMessage {
	// The prefix holds nothing that JSON escapes.
	return fmt.Appendf(nil, `{%q:%q}`, cmp.Or(topics.PrefixMember, "server"), topics.Prefix)
}
