package connector

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/header"
	jsonformat "github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan/column"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/internal/sink/sql"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source/postgres"
)

const protobufConverter = "io.confluent.connect.protobuf.ProtobufConverter"

// with returns the least config that is valid, with some changes.
func with(changes config.Values) config.Values {
	values := config.Values{
		"name": "shop", "connector.class": "PostgresConnector", "topic.prefix": "shop",
		"database.hostname": "127.0.0.1", "database.user": "reader", "database.dbname": "shop",
	}
	maps.Copy(values, changes)
	return values
}

func newWorker(t testing.TB, changes config.Values) *Defaults {
	t.Helper()
	values := config.Values{"bootstrap.servers": "127.0.0.1:9092"}
	maps.Copy(values, changes)
	worker, report := NewDefaults(values)
	equal(t, report.Problems, nil)
	return worker
}

func mustParse(t *testing.T, worker, changes config.Values) (*Connector, []string) {
	t.Helper()
	connector, report := newWorker(t, worker).Parse(with(changes))
	if connector == nil {
		t.Fatal(report.Problems.Err())
	}
	return connector, report.Warnings
}

func (c *Connector) postgres() postgres.Settings {
	return c.source.(*databaseSource).database.(*postgresDatabase).Settings
}

func (c *Connector) events() envelope.Settings { return c.source.(*databaseSource).events }

func (c *Connector) kafka() kafka.Settings { return c.sink.(*topicSink).complete(c.Name) }

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func TestDefaultsAreTheSafeOnes(t *testing.T) {
	c, warnings := mustParse(t, nil, nil)
	equal(t, warnings, nil)
	equal(t, c.events(), envelope.Settings{
		Topics:  envelope.Topics{Prefix: "shop", Delimiter: ".", HeartbeatPrefix: "__debezium-heartbeat", Transaction: "transaction"},
		Columns: column.Defaults(), SchemaNames: "none", FieldNames: "none", Tombstones: true, ContextHeaders: true,
	})
	equal(t, c.postgres().Slot, postgres.SlotSettings{Name: "debezium"})
	equal(t, c.postgres().Publication, postgres.PublicationSettings{Name: "dbz_publication", Mode: postgres.PublishCaptured})
	equal(t, c.postgres().Values.DropUnknown, false)
	equal(t, c.kafka().Offsets, kafka.Offsets{
		Client: broker.Properties{"bootstrap.servers": "127.0.0.1:9092"}, Group: "rowtide", Connector: "shop",
		Topic: broker.Topic{Name: "_rowtide-offsets", Partitions: 1, ReplicationFactor: -1}, ExactlyOnce: true,
	})
	equal(t, string(c.kafka().Partition), `{"server":"shop"}`)
}

// A form submits the defaults that it was shown, be they Rowtide's or those of a Debezium that it came from.
func TestEveryPropertyOfDebeziumLoadsWithItsDefault(t *testing.T) {
	debezium, err := config.ReadFile("testdata/debezium-defaults.properties")
	equal(t, err, nil)
	ours := config.Values{}
	for _, definition := range postgresClass.Properties().Definitions() {
		if definition.Default != nil {
			ours[definition.Name] = *definition.Default
		}
	}
	for _, values := range []config.Values{debezium.Values, ours} {
		_, warnings := mustParse(t, nil, values)
		equal(t, warnings, nil)
	}
}

func TestEachPropertyIsDeclaredOnceWithHelp(t *testing.T) {
	for _, declarations := range []config.Declarations{postgresClass.Properties(), sinkClass(sql.Class).Properties(), WorkerProperties()} {
		seen := map[string]bool{}
		for _, group := range declarations {
			for _, property := range group.Properties {
				for _, name := range append(property.OldNames, property.Name) {
					if seen[name] || !strings.HasSuffix(property.Help, ".") {
						t.Errorf("%s is declared twice, or its help is no sentence", name)
					}
					seen[name] = true
				}
			}
		}
	}
}

func TestVersionOneNamesKeepPrivateTablesPrivate(t *testing.T) {
	c, warnings := mustParse(t, nil, config.Values{
		"topic.prefix": "", "database.server.name": "old", "table.whitelist": "public.a, public.b", "schema.blacklist": "hr",
		"column.blacklist": "public.a.pin", "snapshot.mode": "NEVER", "sanitize.field.names": "true",
		"truncate.handling.mode": "skip", "database.history.kafka.topic": "history",
	})
	equal(t, warnings, nil)
	selection := c.postgres().Selection
	listed, _ := selection.Tables.Allows("public.b")
	unlisted, _ := selection.Tables.Allows("public.c")
	schema, _ := selection.Schemas.Allows("hr")
	pin, _ := selection.Columns.Allows("public.a.pin")
	equal(t, []bool{listed, unlisted, schema, pin}, []bool{true, false, false, false})
	equal(t, c.events().Topics.Prefix, "old")
	equal(t, c.events().FieldNames, envelope.AdjustAvro)
	equal(t, c.events().Skipped, []change.Op{change.Truncate})
	equal(t, c.postgres().Snapshot.Mode, snapshot.NoData)
}

func TestCompoundValues(t *testing.T) {
	c, warnings := mustParse(t, nil, config.Values{
		"message.key.columns":                                    "public.a:y, x; (.*).b:id;",
		"replica.identity.autoset.values":                        "public.a:full, public.b:INDEX By_Code",
		"slot.stream.params":                                     "origin=none; a = b",
		"database.initial.statements":                            "SET a=1; SELECT ';;';",
		"snapshot.select.statement.overrides":                    `"public"."Big Table", public.b`,
		`snapshot.select.statement.overrides.public."Big Table"`: "SELECT 1",
		"snapshot.select.statement.overrides.public.b":           "SELECT 2",
		"snapshot.mode":                                          "configuration_based",
		"snapshot.mode.configuration.based.start.stream":         "true",
		"snapshot.mode.configuration.based.snapshot.data":        "true",
		"column.mask.hash.v2.SHA-256.with.salt.a.with.salt.b":    "public.a.x",
		"unavailable.value.placeholder":                          "hex:00ff",
		"skipped.operations":                                     "U, d",
		"flush.lsn.source":                                       "false",
	})
	equal(t, warnings, nil)
	settings := c.postgres()
	key, _ := settings.Selection.Key("public.a", []string{"id", "x", "y"})
	equal(t, key, []string{"y", "x"})
	identities := settings.Publication.Identities
	equal(t, []string{identities[0].Identity, identities[1].Identity, identities[1].Index}, []string{"FULL", "INDEX", "By_Code"})
	equal(t, settings.Slot, postgres.SlotSettings{Name: "debezium", Hold: true, Options: map[string]string{"origin": "none", "a": "b"}})
	equal(t, settings.InitialStatements, []string{"SET a=1", "SELECT ';'"})
	equal(t, settings.Snapshot.Queries, map[string]string{"public.Big Table": "SELECT 1", "public.b": "SELECT 2"})
	equal(t, settings.Snapshot.Mode, snapshot.Always)
	hash := c.events().Columns.Hashes[0]
	equal(t, []any{hash.V2, hash.Algorithm, hash.Salt}, []any{true, "SHA-256", "a.with.salt.b"})
	equal(t, c.events().Columns.Placeholder, []byte{0, 0xff})
	equal(t, c.events().Skipped, []change.Op{change.Update, change.Delete})
}

var refusals = config.Values{
	"connector.class": "io.debezium.connector.oracle.OracleConnector", "name": "a\nb", "topic.prefix": "a b",
	"transforms": "a,a", "predicates": "p,p", "converters": "c", "post.processors": "r",
	"signal.data.collection": "signals", "signal.enabled.channels": "source,file",
	"notification.enabled.channels": "log,http", "value.converter": protobufConverter, "key.converter": headerConverter,
	"plugin.name": "decoderbufs", "snapshot.mode": "configuration_based", "snapshot.query.mode": "custom",
	"topic.naming.strategy": "example.Strategy", "include.schema.comments": "true", "table.ignore.builtin": "false",
	"slot.name": "Shop", "slot.stream.params": "binary=true", "message.key.columns": "public.a",
	"replica.identity.autoset.values": "public.a:INDEX", "snapshot.select.statement.overrides": "public.a",
	"column.mask.with.x.chars": "a", "column.mask.with.3.char": "a", "skipped.operations": "r",
	"database.hostname": "jdbc:postgresql://db/shop", "database.sslmode": "on", "database.socketFactory": "example.Factory",
	"producer.override.partitioner.class": "example.Partitioner", "producer.override.compression.type": "brotli",
	"topic.creation.default.partitions": "0", "max.batch.size": "many",
}

func TestRefusalNamesItsProperty(t *testing.T) {
	worker := newWorker(t, nil)
	for name, value := range refusals {
		connector, report := worker.Parse(with(config.Values{name: value}))
		if connector != nil || len(report.Problems) != 1 ||
			report.Problems[0].Property != name || !strings.HasPrefix(report.Problems[0].Message, name) {
			t.Errorf("%s=%s gave %v", name, value, report.Problems)
		}
	}
}

func TestWorkerCanForbidWhatAConnectorAsks(t *testing.T) {
	for name, test := range map[string]struct{ worker, connector config.Values }{
		"value.converter": {worker: config.Values{"value.converter": protobufConverter}},
		"exactly.once.support": {
			config.Values{"exactly.once.source.support": "DISABLED"}, config.Values{"exactly.once.support": "required"},
		},
		"producer.override.linger.ms": {
			config.Values{policyProperty: "Principal"},
			config.Values{"producer.override.linger.ms": "1", "producer.override.security.protocol": "PLAINTEXT"},
		},
	} {
		_, report := newWorker(t, test.worker).Parse(with(test.connector))
		if len(report.Problems) != 1 || report.Problems[0].Property != name {
			t.Errorf("want one problem with %s, got %v", name, report.Problems)
		}
	}
}

func TestConverterComesWithItsOwnOptions(t *testing.T) {
	worker := config.Values{
		"key.converter": jsonConverter, "key.converter.schemas.enable": "false",
		"value.converter": protobufConverter, "value.converter.schemas.enable": "false",
	}
	c, warnings := mustParse(t, worker, config.Values{
		"key.converter.schemas.enable": "true", "value.converter": "JsonConverter", "value.converter.decimal.format": "numeric",
	})
	equal(t, []format.Format{c.kafka().Key, c.kafka().Value, c.kafka().Header},
		[]format.Format{jsonformat.Format{}, jsonformat.Format{Schemas: true, NumericDecimals: true}, header.Simple{}})
	equal(t, warnings, []string{
		"key.converter.schemas.enable is ignored, as in Kafka Connect, because the connector does not set key.converter too",
	})

	c, _ = mustParse(t, nil, config.Values{"value.converter.schemas.enable": "false"})
	equal(t, []format.Format{c.kafka().Key, c.kafka().Value}, []format.Format{jsonformat.Format{Schemas: true}, jsonformat.Format{}})
}

func TestClientsAreLayered(t *testing.T) {
	const login = `org.apache.kafka.common.security.plain.PlainLoginModule required username="w" password="p";`
	worker := config.Values{"sasl.jaas.config": login, "producer.compression.type": "gzip", "producer.acks": "all", "consumer.client.id": "c"}

	c, _ := mustParse(t, worker, config.Values{"producer.override.compression.type": "lz4"})
	equal(t, []broker.Properties{c.kafka().Client, c.kafka().Admin, c.kafka().Consumer}, []broker.Properties{
		{"bootstrap.servers": "127.0.0.1:9092", "sasl.jaas.config": login, "compression.type": "lz4", "acks": "all"},
		nil,
		{"bootstrap.servers": "127.0.0.1:9092", "sasl.jaas.config": login, "client.id": "c"},
	})

	c, _ = mustParse(t, worker, config.Values{"producer.override.bootstrap.servers": "127.0.0.1:9093"})
	equal(t, []broker.Properties{c.kafka().Client, c.kafka().Consumer}, []broker.Properties{
		{"bootstrap.servers": "127.0.0.1:9093", "compression.type": "gzip", "acks": "all"}, nil,
	})
}

func TestTopicGroupsFallBackToTheDefaultGroup(t *testing.T) {
	values := config.Values{
		"topic.creation.groups": "big.ones, empty", "topic.creation.default.partitions": "3",
		"topic.creation.default.cleanup.policy": "compact", "topic.creation.big.ones.include": `shop\.big.*`,
		"topic.creation.big.ones.replication.factor": "2", "topic.creation.big.ones.retention.ms": "1",
		"topic.creation.stray.partitions": "1",
	}
	c, warnings := mustParse(t, nil, values)
	groups := c.kafka().TopicGroups
	if included, _ := groups[0].Topics.Allows("shop.small"); included {
		t.Error("the first group takes a topic that it does not include")
	}
	equal(t, groups, []kafka.TopicGroup{
		{Name: "big.ones", Topics: groups[0].Topics, Partitions: 3, ReplicationFactor: 2, Config: map[string]string{"retention.ms": "1"}},
		{Name: "default", Partitions: 3, ReplicationFactor: -1, Config: map[string]string{"cleanup.policy": "compact"}},
	})
	equal(t, warnings, []string{
		"topic.creation.stray is ignored, because its group is not in topic.creation.groups",
		"topic.creation.empty.include is not set, so that group has no topics",
	})

	c, _ = mustParse(t, config.Values{"topic.creation.enable": "false"}, values)
	equal(t, c.kafka().TopicGroups, nil)
}

func TestReferencesResolveInBothFilesAndStayInTheConfig(t *testing.T) {
	t.Setenv("BROKERS", "127.0.0.1:9094")
	t.Setenv("LOGIN", "hunter2")
	values := config.Values{"database.password": "${env:LOGIN}"}
	c, _ := mustParse(t, config.Values{
		"config.providers": "env", "bootstrap.servers": "${env:BROKERS}",
		"config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
	}, values)
	equal(t, []string{c.postgres().Connection.Password, c.kafka().Client["bootstrap.servers"]}, []string{"hunter2", "127.0.0.1:9094"})
	equal(t, c.secrets.Redact("hunter2 at 127.0.0.1:9094"), "${env:LOGIN} at ${env:BROKERS}")
	equal(t, Masked(with(values)), with(values))
}

func TestOffsetMustBeForTheConnectorsPartition(t *testing.T) {
	c, _ := mustParse(t, nil, nil)
	for entry, valid := range map[string]bool{
		`{"partition": {"server": "shop"}, "offset": {"lsn": 100}}`:   true,
		`{"partition": {"server": "shop"}, "offset": {"lsn": "far"}}`: false,
		`{"partition": {"server": "other"}, "offset": {"lsn": 100}}`:  false,
		`{"partition": {"server": "other"}, "offset": null}`:          true,
	} {
		var parsed kafka.Entry
		equal(t, json.Unmarshal([]byte(entry), &parsed), nil)
		stored := &storedCheckpoint{change.Checkpoint(`{"lsn": 1}`)}
		err := c.source.offsets(run{}, stored).Alter(t.Context(), []kafka.Entry{parsed})
		if errors.Is(err, ErrInvalidOffsets) == valid {
			t.Errorf("%s gave %v", entry, err)
		}
		if replaced := string(stored.checkpoint) != `{"lsn": 1}`; replaced != (valid && strings.Contains(entry, "shop")) {
			t.Errorf("%s left %s", entry, stored.checkpoint)
		}
	}
}

type storedCheckpoint struct{ checkpoint change.Checkpoint }

func (s *storedCheckpoint) Checkpoint(context.Context) (change.Checkpoint, error) {
	return s.checkpoint, nil
}

func (s *storedCheckpoint) SetCheckpoint(_ context.Context, checkpoint change.Checkpoint) error {
	s.checkpoint = checkpoint
	return nil
}

// FuzzParse reaches the parser of every property, and checks that a config is either usable or explained.
func FuzzParse(f *testing.F) {
	for name, value := range refusals {
		f.Add(name, value)
	}
	worker := newWorker(f, nil)
	f.Fuzz(func(t *testing.T, name, value string) {
		if strings.Contains(name, "ssl") {
			return // These name files.
		}
		connector, report := worker.Parse(with(config.Values{name: value}))
		if connector == nil {
			if report.Problems.Err() == nil {
				t.Error("refused without a reason")
			}
			return
		}
		if connector.postgres().Connection == nil || connector.kafka().Value == nil || !json.Valid(connector.kafka().Partition) {
			t.Errorf("%s=%s gave an incomplete connector", name, value)
		}
	})
}
