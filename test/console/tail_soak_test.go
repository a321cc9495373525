//go:build integration && soak

package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func (p *page) seesOnce(texts ...string) {
	p.t.Helper()
	shown := p.read("table", "Records", texts...)
	for _, text := range texts {
		if times := strings.Count(shown, text); times != 1 {
			p.t.Errorf("the tail shows %s %d times", text, times)
		}
	}
}

func TestSoakTailGoesOnAfterARestartOfItsWorker(t *testing.T) {
	shop, worker := newShop(t), newWorker(t)
	register(t, worker, "shop", shop, nil)
	p := open(t, worker, topicRoute(shop.Name+".public.customers")...)
	p.read("region", "Live tail", "Live", "Grace Hopper")

	for i, end := range []func() error{worker.Kill, worker.Stop} {
		servers.Must(t, end())
		p.read("region", "Live tail", "The tail has stopped")
		p.read("alert", "", "The worker is not answering")
		p.screen("topic-outage")
		meanwhile := fmt.Sprint("Meanwhile ", i)
		shop.Exec(t, fmt.Sprintf("INSERT INTO customers VALUES (%d, '%s')", 10+i, meanwhile))
		servers.Must(t, worker.Start(t.Context()))
		p.miss("The tail has stopped")
		p.seesOnce("Ada Lovelace", "Grace Hopper", meanwhile)
	}

	// On another broker the topic's offsets start again.
	servers.Must(t, worker.Remove(t.Context(), "shop"))
	p.press("button", "Pause")
	servers.Must(t, worker.Stop())
	shop.AwaitIdleSlots(t)
	shop.Exec(t, "TRUNCATE customers; INSERT INTO customers VALUES (1, 'Newcomer'); SELECT pg_drop_replication_slot(slot_name) "+
		"FROM pg_replication_slots WHERE database = current_database()")
	worker.Properties = worker.Properties.With(newBroker(t))
	servers.Must(t, worker.Start(t.Context()))
	register(t, worker, "shop", shop, nil)
	p.press("button", "Resume")
	p.seesOnce("Newcomer")
}

func TestSoakTailFollowsAFastTopicOfLargeRows(t *testing.T) {
	const rounds, rows = 5, 2000
	shop, worker := servers.SharedPostgres(t).NewDatabase(t), newWorker(t)
	shop.Exec(t, "CREATE TABLE readings (id serial PRIMARY KEY, note text, samples jsonb); INSERT INTO readings (note) VALUES ('first')")
	register(t, worker, "shop", shop, nil)
	p := open(t, worker, topicRoute(shop.Name+".public.readings")...)
	p.read("region", "Live tail", "Live", "first")

	p.timed("following bursts of large rows", func() {
		for round := range rounds {
			shop.Exec(t, fmt.Sprintf(`INSERT INTO readings (samples)
				SELECT (SELECT jsonb_agg(n) FROM generate_series(1, 5000) n) FROM generate_series(1, %d);
				INSERT INTO readings (note) VALUES ('round %d')`, rows, round))
			p.awaitTrue(fmt.Sprintf(`document.querySelector(".tail tbody tr").textContent.includes("round %d")`, round))
		}
	})
	p.read("table", "Records", "Skipped up to")
	p.screen("topic-fast")
}
