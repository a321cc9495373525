package connector

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/format/text"
)

const (
	shopURL    = "postgres://app:secret@127.0.0.1/shop"
	replicaURL = "postgres://app:secret@127.0.0.1/replica"
)

// sinkFile returns the least config of a sink that is valid on a worker, with some changes.
func sinkFile(changes config.Values) config.Values {
	values := config.Values{
		"name": "replica", "connector.class": "JdbcSinkConnector", "topics": "shop.public.orders",
		"connection.url": "jdbc:postgresql://127.0.0.1/replica", "connection.username": "app", "connection.password": "secret",
	}
	maps.Copy(values, changes)
	return values
}

func urls(source, sink string) Pair {
	return Pair{Source: Argument{URL: source}, Sink: Argument{URL: sink}, StateFolder: "/state"}
}

func mustJoin(t *testing.T, pair Pair) *Connector {
	t.Helper()
	connector, report := pair.Parse()
	if connector == nil {
		t.Fatal(report.Problems.Err())
	}
	equal(t, report.Warnings, nil)
	return connector
}

func TestPipelineKeepsItsSlotWhileItsEndsStayTheSame(t *testing.T) {
	first := mustJoin(t, urls(shopURL, replicaURL))
	// A release that derived another name would start every pipeline anew, and leave its slot behind.
	equal(t, first.Slot(), "rowtide_17032c1b0d4b")
	equal(t, first.postgres().Publication.Name, first.Slot())
	again := urls("postgresql://other:changed@LOCALHOST:5432/shop?sslmode=disable&table.include.list=a",
		"postgresql://other:changed@localhost:5432/replica?sslmode=disable")
	equal(t, mustJoin(t, again).Slot(), first.Slot())
}

func TestDifferentPipelinesNeverShareASlot(t *testing.T) {
	nameless := with(config.Values{"name": ""})
	pairs := []Pair{
		urls(shopURL, replicaURL), urls(shopURL, replicaURL+"2"), urls(shopURL+"2", replicaURL),
		urls(shopURL, "sqlite:a.db"), urls(shopURL, "sqlite:b.db"), urls(shopURL, "kafka://127.0.0.1"), urls(shopURL, ""),
		{Source: Argument{URL: shopURL}, StateFolder: "/other"},
		{Source: Argument{URL: shopURL}, Sink: Argument{Values: sinkFile(nil)}},
		{Source: Argument{URL: shopURL}, Sink: Argument{Values: sinkFile(config.Values{"name": "other"})}},
		{Source: Argument{Values: with(nil)}, StateFolder: "/state"},
		{Source: Argument{Path: "/a.json", Values: nameless}, StateFolder: "/state"},
		{Source: Argument{Path: "/b.json", Values: nameless}, StateFolder: "/state"},
	}
	for _, name := range []string{"a b", "a-b", "A_B", "a_b", "../é", strings.Repeat("x", 99) + "a", strings.Repeat("x", 99) + "b"} {
		pairs = append(pairs, Pair{Source: Argument{URL: shopURL}, Name: name, StateFolder: "/state"})
	}
	seen := map[string]bool{}
	for _, pair := range pairs {
		slot := mustJoin(t, pair).Slot()
		if seen[slot] || !regexp.MustCompile(`^\w{1,63}$`).MatchString(slot) {
			t.Errorf("%+v got the slot %s", pair, slot)
		}
		seen[slot] = true
	}
	t.Chdir(t.TempDir())
	if seen[mustJoin(t, urls(shopURL, "sqlite:a.db")).Slot()] {
		t.Error("a file of the same name in another folder got the same slot")
	}
}

func TestSourceFileKeepsItsSlotAndMasksAndNeedsNoKafka(t *testing.T) {
	c := mustJoin(t, Pair{Sink: Argument{URL: replicaURL}, Source: Argument{Values: with(config.Values{
		"slot.name": "mine", "column.mask.with.3.chars": "public.a.pin",
		"value.converter": avroConverter, "producer.override.sasl.jaas.config": "${vault:login}",
	})}})
	equal(t, c.Slot(), "mine")
	equal(t, c.events().Columns.Masks[0].Length, 3)
}

func TestPrintedEventsHaveSchemasOnlyOnRequest(t *testing.T) {
	equal(t, mustJoin(t, urls(shopURL, "")).sink.(*linesSink).format, json.Format{})
	equal(t, mustJoin(t, urls(shopURL+"?value.converter.schemas.enable=true", "")).sink.(*linesSink).format, json.Format{Schemas: true})
}

func TestPasswordMayComeFromTheEnvironment(t *testing.T) {
	t.Setenv("PGPASSWORD", "p@ss/1")
	t.Setenv("OTHER", "p@ss/2 ")
	for login, want := range map[string]string{"app": "p@ss/1", "app:${env:OTHER}": "p@ss/2 ", "app:own%23": "own#"} {
		equal(t, mustJoin(t, urls("postgres://"+login+"@127.0.0.1/shop", "")).postgres().Connection.Password, want)
	}
}

func TestUnusableEndIsExplainedWithoutItsPassword(t *testing.T) {
	for want, pairs := range map[string][]Pair{
		`scheme "db2"`:    {urls("db2://app:secret@127.0.0.1/shop", "")},
		`scheme "oracle"`: {urls(shopURL, "oracle://app:secret@127.0.0.1/cdc")},
		"percent-encode": {
			urls("postgres://app:secret%zz@127.0.0.1/shop", ""), urls("postgres://app:1/secret@127.0.0.1/shop", ""),
			urls("postgres://app:1?secret@127.0.0.1/shop", ""), urls("postgres://app:1#secret@127.0.0.1/shop", ""),
		},
		"sink.url is not usable": {
			urls(shopURL, "postgres://app:secret%zz@127.0.0.1/replica"), urls(shopURL, "mysql://app:1/secret@127.0.0.1/replica"),
			urls(shopURL, "postgres://app:1/secret@127.0.0.1/replica"), urls(shopURL, "postgres://app:1?secret@127.0.0.1/replica"),
		},
		"its own mirror":                    {urls(shopURL, "postgresql://localhost:5432/shop")},
		"both ends are Kafka":               {urls("kafka://127.0.0.1/a", "kafka://127.0.0.1")},
		"must be one of: io.debezium.conne": {{Source: Argument{Values: sinkFile(nil)}}},
		"topics takes none":                 {{Source: Argument{URL: "kafka://127.0.0.1/a"}, Sink: Argument{Values: sinkFile(nil)}}},
		"give only one": {
			{Source: Argument{Values: with(config.Values{"sink.url": replicaURL})}, Sink: Argument{URL: replicaURL}},
		},
	} {
		for _, pair := range pairs {
			_, report := pair.Parse()
			if err := report.Problems.Err(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%+v gave %v, want %q", pair, err, want)
			}
		}
	}
}

func TestDirectConfigBlamesTheSinksPropertiesByTheirWholeNames(t *testing.T) {
	worker := newWorker(t, config.Values{"bootstrap.servers": ""})
	for property, values := range map[string]config.Values{
		"bootstrap.servers":    nil,
		"sink.url":             {"sink.url": "oracle://db"},
		"sink.connector.class": {"sink.connection.url": "jdbc:sqlite:a.db"},
		"sink.field.include":   {"sink.url": replicaURL, "sink.field.include": "a"},
		"sink.insert.mode": {
			"sink.connector.class": "JdbcSink", "sink.connection.url": "jdbc:sqlite:a.db", "sink.insert.mode": "merge",
		},
	} {
		_, report := worker.Parse(with(values))
		if len(report.Problems) != 1 || report.Problems[0].Property != property || !strings.Contains(report.Problems[0].Message, property) {
			t.Errorf("want one problem with %s, got %v", property, report.Problems)
		}
	}
}

func TestClaimIsTheSlotThatTheConnectorUses(t *testing.T) {
	direct := with(config.Values{"sink.url": replicaURL})
	c, _ := mustParse(t, nil, direct)
	equal(t, c.Slot(), "rowtide_shop")
	equal(t, mustJoin(t, Pair{Source: Argument{Values: direct}}).Slot(), "rowtide_shop")
	equal(t, Claim(direct), "slot.name rowtide_shop on localhost:5432")
	equal(t, Claim(with(nil)), "slot.name debezium on localhost:5432")
	equal(t, Claim(sinkFile(nil)), "")
}

func TestSinkConnectorInheritsFromItsWorker(t *testing.T) {
	worker := newWorker(t, config.Values{
		"key.converter": stringConverter, "value.converter": jsonConverter, "value.converter.schemas.enable": "false",
		"consumer.client.id": "worker",
	})
	c, report := worker.Parse(sinkFile(config.Values{"tasks.max": "3", "consumer.override.auto.offset.reset": "latest"}))
	equal(t, report, config.Report{})
	settings := c.source.(*topicSource).settings
	equal(t, []any{settings.Key, settings.Value, settings.Tasks}, []any{text.Format{}, json.Format{}, 3})
	equal(t, map[string]string(settings.Client),
		map[string]string{"bootstrap.servers": "127.0.0.1:9092", "client.id": "worker", "auto.offset.reset": "latest"})

	_, report = worker.Parse(sinkFile(config.Values{"consumer.override.auto.offset.reset": "soon"}))
	equal(t, report.Problems[0].Property, "consumer.override.auto.offset.reset")
}
