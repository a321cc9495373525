//go:build integration

package console

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/rowtide/rowtide/test/servers"
)

const shopTables = `
	CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, card text, joined date DEFAULT '2026-03-01');
	CREATE TABLE orders (id bigint PRIMARY KEY, customer_id int NOT NULL, total numeric(10, 2), status text);
	INSERT INTO customers VALUES (1, 'Ada Lovelace', '4111-1111'), (2, 'Grace Hopper', NULL);
	INSERT INTO orders VALUES (9007199254740993, 1, 19.90, 'placed');`

func newShop(t *testing.T) *servers.Database {
	t.Helper()
	shop := servers.SharedPostgres(t).NewDatabase(t)
	shop.Exec(t, shopTables)
	return shop
}

// newWorker starts a worker on a broker inside the test, which starts far sooner than Apache Kafka.
func newWorker(t *testing.T) *servers.Worker {
	t.Helper()
	return servers.NewWorker(t, nil, servers.WorkerOptions{Properties: newBroker(t)})
}

// newBroker returns the properties that lead a worker to it.
func newBroker(t *testing.T) servers.Properties {
	t.Helper()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	servers.Must(t, err)
	t.Cleanup(broker.Close)
	return servers.Properties{"bootstrap.servers": broker.ListenAddrs()[0]}
}

// register creates a pipeline, and waits until it streams.
func register(t *testing.T, worker *servers.Worker, name string, source *servers.Database, extra servers.Properties) {
	t.Helper()
	servers.Must(t, worker.Register(t.Context(), name, source.Connector().With(extra)))
	awaitSQL(t, source, `SELECT EXISTS (SELECT FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
		WHERE slot_name = current_database() AND state = 'streaming')`)
}

func awaitSQL(t *testing.T, database *servers.Database, condition string) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) error {
		holds, err := servers.Query[bool](ctx, database, condition)
		if err == nil && !holds {
			return fmt.Errorf("still false: %s", condition)
		}
		return err
	})
}

// describe fills in the wizard's first step.
func (p *page) describe(source *servers.Database, user, password string) {
	p.t.Helper()
	p.press("radio", "PostgreSQL")
	p.fill("textbox", "Host", servers.Host)
	p.fill("textbox", "Port", strconv.Itoa(source.Server.Port()))
	p.fill("textbox", "Database", source.Name)
	p.fill("textbox", "User", user)
	p.fill("textbox", "Password", password)
}

// proceed passes a step of the wizard, and waits for the next.
func (p *page) proceed(next string) {
	p.t.Helper()
	p.press("button", "Continue")
	p.awaitTrue(fmt.Sprintf(`document.querySelector("[aria-current=step]")?.innerText.includes(%q) ?? false`, next))
}

func topicRoute(topic string) []string { return []string{"dev", "kafka", "local", "topics", topic} }
