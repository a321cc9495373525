package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

func TestRunThatEndsAnywhereIsFinishedOrUndoneByTheNext(t *testing.T) {
	type scenario struct {
		back, fails, changesMind bool
	}
	for _, s := range []scenario{{}, {back: true}, {fails: true}, {back: true, fails: true}, {changesMind: true}, {back: true, changesMind: true}} {
		for step, interrupted := 1, true; interrupted && !t.Failed(); step++ {
			t.Run(fmt.Sprintf("%+v at %d", s, step), func(t *testing.T) {
				w := newWorld(t, uint64(step))
				from, to := w.debezium, w.rowtide
				if s.back {
					w.want(Moved, migration(from, to).Run(t.Context(), "orders"))
					from, to = to, from
				}
				if s.fails {
					w.change(func() { to.failsAfter = step % 3 })
				}
				interrupted = w.runUntil(step, migration(from, to))
				if s.changesMind && to.config != nil {
					from, to = to, from
				}
				w.runUntil(1+w.random.IntN(60), migration(from, to))
				if outcome := migration(from, to).Run(t.Context(), "orders"); s.fails {
					w.want(Undone, outcome)
					w.wantOn(from, running)
				} else {
					w.want(Moved, outcome)
					w.wantOn(to, running)
				}
			})
		}
	}
}

func TestMigrationsAtOnceTakeTurns(t *testing.T) {
	for seed := range uint64(6) {
		w := newWorld(t, seed)
		there, back := migration(w.debezium, w.rowtide), migration(w.rowtide, w.debezium)
		var runs sync.WaitGroup
		for _, g := range []Migration{there, back, there, back} {
			runs.Go(func() { g.Run(t.Context(), "orders") })
		}
		runs.Wait()
		w.want(Moved, there.Run(t.Context(), "orders"))
		w.wantOn(w.rowtide, running)
	}
}

func TestRunThatLosesItsLeaseChangesNothingMore(t *testing.T) {
	w := newWorld(t, 1)
	w.countdown, w.interrupt = 8, func() { w.holder = "another" }
	if outcome := migration(w.debezium, w.rowtide).Run(t.Context(), "orders"); outcome.Err == nil || w.rowtide.config != nil {
		t.Errorf("the connector %s", outcome.Verdict)
	}
	w.wantOn(w.debezium, running)
}

func TestRunningAgainNeverRewindsAConnectorThatWasStoppedSince(t *testing.T) {
	for seed := range uint64(2) {
		w := newWorld(t, seed)
		g := migration(w.debezium, w.rowtide)
		w.want(Moved, g.Run(t.Context(), "orders"))
		w.change(func() { w.rowtide.tell(stopped) })
		w.want(Moved, g.Run(t.Context(), "orders"))
		w.wantOn(w.rowtide, running)
	}
}

func TestConnectorKeepsItsStateUnlessItIsStoppedAndNamed(t *testing.T) {
	for _, test := range []struct {
		found, want state
		named       bool
	}{{paused, paused, true}, {stopped, stopped, false}, {stopped, running, true}} {
		w := newWorld(t, 1)
		w.debezium.tell(test.found)
		w.wantOn(w.debezium, test.found)
		g := migration(w.debezium, w.rowtide)
		g.StartsStopped = test.named
		w.want(Moved, g.Run(t.Context(), "orders"))
		w.wantOn(w.rowtide, test.want)
	}
}

func TestFailureIsQuotedWithoutSecretsOrFrames(t *testing.T) {
	w := newWorld(t, 1)
	w.rowtide.failsAfter = 2
	outcome := migration(w.debezium, w.rowtide).Run(t.Context(), "orders")
	if w.want(Undone, outcome); !strings.HasSuffix(outcome.Err.Error(), "cannot log in with "+config.Mask) || w.rowtide.config != nil {
		t.Errorf("the cause is %q, and the new side has %v", outcome.Err, w.rowtide.config)
	}
}

func TestSecretThatContainsAnotherIsHiddenWhole(t *testing.T) {
	m := &Move{Source: config.Values{"database.password": "sql"}, Target: config.Values{"database.sslpassword": "sql-s3cret"}}
	if got := m.redact(errors.New("postgresql refuses sql-s3cret")).Error(); got != "postgresql refuses "+config.Mask {
		t.Errorf("the message is %q", got)
	}
}

func TestMaskedSecretComesFromTheOperatorOnceTheServerHasChanged(t *testing.T) {
	w := newWorld(t, 1)
	w.want(Moved, migration(w.debezium, w.rowtide).Run(t.Context(), "orders"))
	w.change(func() { w.rowtide.config["connection.url"] = "jdbc:postgresql://elsewhere/shop" })
	back := migration(w.rowtide, w.debezium)
	outcome := back.Run(t.Context(), "orders")
	if w.want(Refused, outcome); !strings.Contains(outcome.Err.Error(), "orders/connection.password=VALUE") {
		t.Errorf("the refusal is %q", outcome.Err)
	}
	back.Operator.Secrets = config.Values{"orders/connection.password": password}
	w.want(Moved, back.Run(t.Context(), "orders"))
	w.wantOn(w.debezium, running)
}

func TestGoingBackNeedsNoSecretWhereARegistryWasInherited(t *testing.T) {
	w := newWorld(t, 1)
	there := migration(w.debezium, w.rowtide)
	there.Operator.WorkerFile = config.Values{
		"key.converter": jsonConverter, "value.converter": "io.confluent.connect.avro.AvroConverter",
		"value.converter.schema.registry.url": "http://registry",
	}
	w.want(Moved, there.Run(t.Context(), "orders"))
	w.want(Moved, migration(w.rowtide, w.debezium).Run(t.Context(), "orders"))
	w.wantOn(w.debezium, running)
}

func TestDryRunListsWhatItWouldSetAndChangesNothing(t *testing.T) {
	w := newWorld(t, 1)
	g := migration(w.debezium, w.rowtide)
	outcome := g.Judge(t.Context(), "orders")
	w.want(Movable, outcome)
	for _, want := range []string{"sets truncate.enabled=false", "sets value.converter.replace.null.with.default=true"} {
		if !strings.Contains(strings.Join(outcome.Notes, "\n"), want) {
			t.Errorf("the notes %q lack %q", outcome.Notes, want)
		}
	}
	if w.wantOn(w.debezium, running); w.rowtide.config != nil {
		t.Error("a connector was created")
	}
	w.change(func() { w.debezium.config[classProperty] = "io.debezium.connector.oracle.OracleConnector" })
	w.want(Refused, g.Judge(t.Context(), "orders"))
}

func TestMySQLKeepsDebeziumsWayWithValuesThatCannotBeCarried(t *testing.T) {
	m := &Move{From: &Worker{}, To: &Worker{Rowtide: true}, Target: config.Values{}}
	if err := (mysqlClass{}).configure(t.Context(), m); err != nil || m.Target["event.converting.failure.handling.mode"] != "warn" {
		t.Errorf("the config is %v (%v)", m.Target, err)
	}
}

func TestInheritedConverterIsWhatTheRecordsShow(t *testing.T) {
	const part = "value.converter"
	avro := config.Values{part: "io.confluent.connect.avro.AvroConverter", part + ".schema.registry.url": "http://registry"}
	numeric := config.Values{part: jsonConverter, part + ".decimal.format": "NUMERIC"}
	schemaless := config.Values{part: jsonConverter, part + ".schemas.enable": "false"}
	for _, test := range []struct {
		own       config.Values
		notations []connector.Notation
		transform string
		want      config.Values
	}{
		{own: numeric, notations: []connector.Notation{connector.JSONWithSchema}, want: numeric},
		{own: numeric, notations: []connector.Notation{connector.JSONWithoutSchema}, want: schemaless},
		{own: avro, notations: []connector.Notation{connector.Registered}, want: avro},
		{own: avro, want: avro},
		{own: numeric, notations: []connector.Notation{connector.Registered}},
		{own: numeric, notations: []connector.Notation{connector.JSONWithSchema, connector.Registered}},
		{notations: []connector.Notation{connector.JSONWithoutSchema}, transform: "io.debezium.transforms.outbox.EventRouter"},
		{},
	} {
		m := &Move{Source: config.Values{"transforms": "a", "transforms.a.type": test.transform}, operator: &Operator{}}
		got, err := m.deduce(part, test.own, test.notations)
		if !maps.Equal(got, test.want) || test.want == nil && !strings.Contains(fmt.Sprint(err), "--worker-file") {
			t.Errorf("%v with %v gave %v (%v), want %v", test.own, test.notations, got, err, test.want)
		}
	}
}

func offsetsOf(t *testing.T, members string) []Offset {
	t.Helper()
	offset := Offset{Partition: json.RawMessage(`{"server": "shop"}`)}
	if err := json.Unmarshal([]byte(members), &offset.Members); err != nil {
		t.Fatal(err)
	}
	return []Offset{offset}
}

func TestConnectorThatIsCopyingDoesNotMove(t *testing.T) {
	for members, copying := range map[string]bool{
		`{"lsn":1}`: false,
		`{"snapshot":"INITIAL","snapshot_completed":true}`:  false,
		`{"snapshot":true,"last_snapshot_record":true}`:     false,
		`{"snapshot":"INITIAL","snapshot_completed":false}`: true,
		`{"snapshot":true}`: true,
		`{"incremental_snapshot_collections":"public.orders"}`: true,
		`{"lsn":1,"rowtide_backfill":"9:unknown"}`:             true,
	} {
		if err := requireCopied(offsetsOf(t, members)); (err != nil) != copying {
			t.Errorf("%s gave %v", members, err)
		}
	}
}

func TestSnapshotThatHasStoredNoOffsetYetIsNotStopped(t *testing.T) {
	w := newWorld(t, 1)
	w.debezium.config[classProperty] = "io.debezium.connector.mongodb.MongoDbConnector"
	w.debezium.script = map[string][]string{
		"GET /topics":  {`{"orders":{"topics":["shop.orders"]}}`},
		"GET /offsets": {`{"offsets":[]}`, `{"offsets":[]}`, `{"offsets":[{"partition":{},"offset":{"initsync":true}}]}`},
	}
	outcome := migration(w.debezium, w.rowtide).Run(t.Context(), "orders")
	if w.want(Refused, outcome); !strings.Contains(outcome.Err.Error(), "copying tables") {
		t.Errorf("the refusal is %q", outcome.Err)
	}
}

func TestDebeziumIsNotLeftWithinATransactionOfRowtides(t *testing.T) {
	left := offsetsOf(t, `{"lsn":30,"lsn_commit":20,"txId":7,"messageType":"UPDATE","lsn_events_processed":1,"rowtide_last_lsn":20}`)
	m := &Move{From: &Worker{Rowtide: true}, To: &Worker{}, Source: config.Values{"topic.prefix": "shop"}}
	if _, err := (postgresClass{}).position(t.Context(), m, left); !errors.Is(err, errUnsettled) {
		t.Errorf("a connector that can run on gave %v", err)
	}
	m.halted = true
	first, err := postgresClass{}.position(t.Context(), m, left)
	const want = `{"lsn":20,"lsn_commit":20,"lsn_proc":20,"messageType":"COMMIT","ts_usec":0,"txId":0}`
	if err != nil || string(first[0].withoutAdditions().checkpoint()) != want || len(m.Notes) != 1 {
		t.Errorf("one that cannot gave %s with the notes %q: %v", encode(first), m.Notes, err)
	}
}

func TestOldKafkaConnectIsRefused(t *testing.T) {
	for version, fit := range map[string]bool{"3.7.0": true, "4.0.0": true, "7.7.1-ccs": true, "3.6.2": false, "7.6.0-ce": false, "?": false} {
		if err := (&Worker{version: version}).require(7, "do it"); (err == nil) != fit {
			t.Errorf("%s gave %v", version, err)
		}
	}
}
