//go:build integration

package fencing

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/verify"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestOwnerTakesItsTransactionalIDBackFromAFormerOne(t *testing.T) {
	o, _ := postgresOrigin(t)
	f := newFeed(t, 1, "numbers")
	o.values = o.values.Without("sink.url").With(servers.Properties{"topic.prefix": f.name})
	start(t, parse(t, f.sink(o.into, "numbers").With(onlyInserts)), connector.Observer{})
	former := newWorker("cluster")
	former.atCheck = 1
	t.Log("the successor met:", o.takeOver(former))
}

func TestDividedSinkFollowsChangesOfKeyAcrossPartitionsAndVerifies(t *testing.T) {
	database := servers.SharedPostgres(t).NewDatabase(t)
	tables := []string{"apples", "pears"}
	for _, table := range tables {
		database.Exec(t, strings.ReplaceAll(`CREATE TABLE fruit (id int PRIMARY KEY, body text, picture bytea, facts jsonb, absent text);
			INSERT INTO fruit SELECT id, body, sha256(body::bytea) || body::bytea, jsonb_build_object('body', body)
			FROM generate_series(1, 20) id, LATERAL (SELECT string_agg(md5(id || '.' || n), '') AS body FROM generate_series(1, 300) n) large`,
			"fruit", table))
	}
	f := newFeed(t, 3, tables...)
	source := database.Connector().With(servers.Properties{"name": uniqueName(), "topic.prefix": f.name})
	start(t, parse(t, source), connector.Observer{})
	keys := func(from int) (all []string) {
		for id := range 20 {
			all = append(all, fmt.Sprint(from+id))
		}
		return all
	}
	copies := map[*targets.Target]servers.Properties{}
	for _, kind := range servers.Sample(t, 2, targets.Kinds...) {
		into := targets.New(t, kind)
		copies[into] = f.sink(into, tables...).With(servers.Properties{"name": uniqueName(), "verify.source.connector": source["name"]})
		sink := parse(t, copies[into])
		for index := range sink.MostShares() {
			start(t, sink, connector.Observer{Share: connector.Share{Index: index, Of: sink.MostShares()}})
		}
	}
	awaitKeys := func(from int) {
		for into := range copies {
			for _, table := range tables {
				awaitRows(t, into, table, "id", keys(from)...)
			}
		}
	}
	awaitKeys(1)
	database.Exec(t, "UPDATE apples SET id = id + 100; UPDATE pears SET id = id + 100")
	awaitKeys(101)

	for into, values := range copies {
		pair, err := defaults(t).ParseCopy(config.Values(values), func(string) (config.Values, error) { return config.Values(source), nil })
		servers.Must(t, err)
		report, err := pair.Verify(t.Context(), slog.New(slog.DiscardHandler), verify.Options{Patience: time.Minute})
		if err != nil || report.Verdict != verify.Equal || len(report.Tables) != len(tables) {
			t.Errorf("%s: %v, with error %v", into.Kind, report, err)
		}
	}
}

func TestDeadLetterNamesItsShare(t *testing.T) {
	t.Parallel()
	into, f := targets.New(t, targets.Postgres), newFeed(t, 1, "apples", "pears", "letters")
	sink := parse(t, f.sink(into, "apples", "pears").With(servers.Properties{
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": f.topic("letters"),
		"errors.deadletterqueue.context.headers.enable": "true",
	}))
	f.send(event{table: "pears", op: "u", id: 1, body: unchanged}, event{table: "pears", op: "c", id: 2})
	start(t, sink, connector.Observer{Share: connector.Share{Index: 1, Of: 2}})
	awaitRows(t, into, "pears", "id", "2")
	f.client.AddConsumeTopics(f.topic("letters"))
	servers.Eventually(t, func(ctx context.Context) error {
		var headers []kgo.RecordHeader
		f.client.PollFetches(ctx).EachRecord(func(letter *kgo.Record) { headers = letter.Headers })
		for _, header := range headers {
			if header.Key == "__connect.errors.task.id" && string(header.Value) == "1" {
				return nil
			}
		}
		return fmt.Errorf("the letter has the headers %s", headers)
	})
}
