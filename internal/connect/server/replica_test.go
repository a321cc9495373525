//go:build integration

package server

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

func newOrders(t *testing.T) (shop, replica *servers.Database) {
	t.Helper()
	shop, replica = servers.SharedPostgres(t).NewDatabase(t), servers.SharedPostgres(t).NewDatabase(t)
	shop.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2), (3)")
	return shop, replica
}

func awaitOrders(t *testing.T, replica *servers.Database, want string) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) error {
		got, err := servers.Query[string](ctx, replica, "SELECT array_agg(id ORDER BY id)::text FROM orders")
		if err == nil && got != want {
			return fmt.Errorf("the replica holds %s, want %s", got, want)
		}
		return err
	})
}

func asJSON(t *testing.T, values servers.Properties) string {
	t.Helper()
	body, err := json.Marshal(values)
	servers.Must(t, err)
	return string(body)
}

func TestWorkerWithoutKafkaKeepsItsMirrorAcrossRestarts(t *testing.T) {
	shop, replica := newOrders(t)
	options := Options{Worker: config.Values{"listeners": "http://127.0.0.1:0"}, StateFolder: t.TempDir()}
	w := start(t, options)
	w.await("PUT /connectors/mirror/config", asJSON(t, shop.Connector().Without("name")), "runs only direct pipelines")
	mirror := shop.Connector().Without("name", "slot.name").With(servers.Properties{"sink.url": replica.URL()})
	w.await("PUT /connectors/mirror/config", asJSON(t, mirror), `"sink.url":"postgres://postgres:********@`)
	awaitOrders(t, replica, "{1,2,3}")
	w.await("PATCH /connectors/mirror/config", `{"snapshot.max.threads": 1}`, "200")
	w.await("GET /connectors/mirror/offsets", "", `{"partition":{"server":"`+shop.Name+`"},"offset":{"`)
	servers.Must(t, w.stop())

	shop.Exec(t, "DELETE FROM orders WHERE id = 2")
	w = start(t, options)
	awaitOrders(t, replica, "{1,3}")

	w.await("PUT /connectors/mirror/stop", "", "204")
	w.await("DELETE /connectors/mirror/offsets", "", "200")
	replica.Exec(t, "UPDATE orders SET id = 9 WHERE id = 1")
	w.await("PUT /connectors/mirror/resume", "", "202")
	awaitOrders(t, replica, "{1,3}")
}

func TestClustersWithOneGroupIDLeaveEachOthersConnectionsAlone(t *testing.T) {
	shop, east := newOrders(t)
	west := servers.SharedPostgres(t).NewDatabase(t)
	mirrorInto := func(replica *servers.Database) {
		mirror := shop.Connector().With(servers.Properties{"name": "mirror", "slot.name": replica.Name, "sink.url": replica.URL()})
		start(t, Options{Connectors: []config.Document{{Values: config.Values(mirror)}}, Worker: config.Values{
			"listeners": "http://127.0.0.1:0", "bootstrap.servers": servers.SharedKafka(t).Address(),
			"group.id": shop.Name, "config.storage.topic": replica.Name,
		}})
		awaitOrders(t, replica, "{1,2,3}")
	}
	readerOf := func(replica *servers.Database) (process int) {
		servers.Eventually(t, func(ctx context.Context) (err error) {
			process, err = servers.Query[int](ctx, shop, "SELECT pid FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid "+
				"WHERE state = 'streaming' AND slot_name = '"+replica.Name+"'")
			return err
		})
		return process
	}
	mirrorInto(east)
	before := readerOf(east)
	mirrorInto(west)
	if after := readerOf(east); after != before {
		t.Errorf("the first cluster's connection was ended: process %d has taken the place of %d", after, before)
	}
}

func TestSinkConnectorsOffsetsMoveItsCheckpointAndItsGroup(t *testing.T) {
	shop, replica := newOrders(t)
	kafka, topic := servers.SharedKafka(t), shop.Name+".public.orders"
	w := start(t, Options{
		Worker:     config.Values{"listeners": "http://127.0.0.1:0", "bootstrap.servers": kafka.Address()},
		Connectors: []config.Document{{Values: config.Values(shop.Connector().With(servers.Properties{"name": "shop"}))}},
	})
	sink := servers.Properties{
		"connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector", "topics": topic, "tasks.max": "2",
		"connection.url":      "jdbc:postgresql://" + replica.Server.Address() + "/" + replica.Name,
		"connection.username": servers.PostgresUser, "connection.password": servers.PostgresPassword,
		"insert.mode": "upsert", "delete.enabled": "true", "primary.key.mode": "record_key", "schema.evolution": "basic",
		"collection.name.format": "orders",
	}
	w.await("PUT /connectors/copy/config", asJSON(t, sink.With(servers.Properties{"connection.password": "wrong"})), "connection.password")
	w.await("PUT /connectors/copy/config", asJSON(t, sink), `{"connector":"copy","task":1}],"type":"sink"`)
	awaitOrders(t, replica, "{1,2,3}")
	w.await("GET /connectors/copy/tasks/1/status", "", `"id":1,"state":"RUNNING"`)
	w.await("GET /connectors/copy/topics", "", topic)

	w.await("PUT /connectors/copy/stop", "", "204")
	offsets := func(offset int) string {
		return fmt.Sprintf(`{"offsets":[{"partition":{"kafka_topic":%q,"kafka_partition":0},"offset":{"kafka_offset":%d}}]}`, topic, offset)
	}
	w.await("PATCH /connectors/copy/offsets", offsets(-1), "400")
	w.await("PATCH /connectors/copy/offsets", offsets(1), "200")
	w.await("GET /connectors/copy/offsets", "", `"kafka_offset":1}`)
	client, err := kafka.Client()
	servers.Must(t, err)
	defer client.Close()
	committed, err := kadm.NewClient(client).FetchOffsets(t.Context(), "connect-copy")
	if at := committed[topic][0].At; at != 1 || err != nil {
		t.Errorf("the group is at %d: %v", at, err)
	}
	replica.Exec(t, "TRUNCATE orders")
	w.await("PUT /connectors/copy/resume", "", "202")
	awaitOrders(t, replica, "{2,3}")

	w.await("PUT /connectors/copy/stop", "", "204")
	w.await("DELETE /connectors/copy/offsets", "", "200")
	w.await("GET /connectors/copy/offsets", "", `{"offsets":[]}`)
	w.await("PUT /connectors/copy/resume", "", "202")
	awaitOrders(t, replica, "{1,2,3}")
}

func TestPurgeSparesAPublicationThatAnotherConnectorStreams(t *testing.T) {
	shop, replica := newOrders(t)
	w := start(t, Options{Worker: config.Values{"listeners": "http://127.0.0.1:0"}, StateFolder: t.TempDir()})
	mirror := func(name, slot string, into *servers.Database) {
		w.await("PUT /connectors/"+name+"/config", asJSON(t, shop.Connector().Without("name").With(servers.Properties{
			"slot.name": slot, "publication.name": shop.Name, "sink.url": into.URL(),
		})), name)
		awaitOrders(t, into, "{1,2,3}")
	}
	mirror("original", shop.Name, servers.SharedPostgres(t).NewDatabase(t))
	mirror("copy", shop.Name+"_copy", replica)

	w.await("DELETE /connectors/original?purge=true", "", "204")
	shop.Exec(t, "INSERT INTO orders VALUES (4)")
	awaitOrders(t, replica, "{1,2,3,4}")

	w.await("DELETE /connectors/copy?purge=true", "", "204")
	if servers.Value[bool](t, shop, "SELECT EXISTS (SELECT FROM pg_publication)") {
		t.Error("the publication has outlasted its last connector")
	}
}
