//go:build integration && soak

package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"golang.org/x/sync/errgroup"

	"github.com/rowtide/rowtide/test/servers"
)

// timed logs how long some work keeps the page's thread busy, in the thread's own time.
func (p *page) timed(what string, work func()) {
	p.t.Helper()
	call(p, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
	work()
	var busy time.Duration
	for _, metric := range call(p, performance.GetMetrics, cdp.Empty{}).Metrics {
		if metric.Name == "TaskDuration" {
			busy = time.Duration(metric.Value * float64(time.Second))
		}
	}
	call(p, performance.Disable, cdp.Empty{})
	p.t.Logf("%s took %v", what, busy)
}

func storedConfig(t *testing.T, worker *servers.Worker, name string) (config servers.Properties) {
	t.Helper()
	reply, err := worker.Expect(t.Context(), http.MethodGet, "/connectors/"+url.PathEscape(name)+"/config", nil)
	servers.Must(t, err)
	servers.Must(t, json.Unmarshal(reply.Body, &config))
	return config
}

func createTables(t *testing.T, database *servers.Database, count int) {
	t.Helper()
	database.Exec(t, fmt.Sprintf(`SET synchronous_commit = off;
		SELECT format('CREATE TABLE t%%s (id int PRIMARY KEY, note varchar(20))', n) FROM generate_series(1, %d) n \gexec`, count))
}

func TestSoakOverviewListsAndFiltersManyConnectors(t *testing.T) {
	const count, refreshes = 200, 5
	times := func(factor int) string { return strconv.Itoa(factor*count + 10) }
	source := servers.NewPostgres(t, servers.PostgresOptions{Settings: servers.Properties{
		"max_connections": times(4), "max_wal_senders": times(1), "max_replication_slots": times(1),
	}}).NewDatabase(t)
	createTables(t, source, count)
	worker := newWorker(t)
	var clients errgroup.Group
	clients.SetLimit(8)
	for i := range count {
		name := fmt.Sprintf("t%d", i+1)
		clients.Go(func() error {
			return worker.Register(t.Context(), name, source.Connector().With(servers.Properties{
				"topic.prefix": name, "slot.name": name, "publication.name": name, "table.include.list": "public." + name,
			}))
		})
	}
	servers.Must(t, clients.Wait())
	awaitSQL(t, source, fmt.Sprintf("SELECT count(*) = %d FROM pg_replication_slots WHERE active AND NOT temporary", count))

	p := open(t, worker, "nowhere")
	p.see("no such page")
	const rows, polls = `document.querySelectorAll("tbody tr").length`, `performance.getEntriesByName(location.origin + "/pipelines").length`
	p.timed("showing the overview", func() {
		p.visit()
		p.awaitTrue(fmt.Sprintf("%s === %d", rows, count))
	})
	p.timed("refreshing it under writes", func() {
		for range refreshes {
			source.Exec(t, `SELECT format('INSERT INTO %I SELECT count(*) FROM %1$I', tablename) FROM pg_tables WHERE schemaname = 'public' \gexec`)
			p.awaitTrue(fmt.Sprintf("%s > %d", polls, evaluate[int](p, polls)))
		}
	})
	p.screen("overview-many")
	p.fill("searchbox", "Filter pipelines", "t200")
	p.awaitTrue(rows + " === 1")
}

func TestSoakWizardListsAndSearchesManyTables(t *testing.T) {
	source := servers.NewPostgres(t, servers.PostgresOptions{}).NewDatabase(t)
	createTables(t, source, 5000)
	p := open(t, newWorker(t), "new")
	p.describe(source, servers.PostgresUser, servers.PostgresPassword)

	p.timed("listing the tables", func() {
		p.proceed("Tables")
		p.see("5,000 now")
	})
	p.timed("finding one and leaving it out", func() {
		p.fill("searchbox", "Search tables", "t4999")
		p.press("checkbox", "public.t4999")
		p.see("4,999 of 5,000 tables")
	})
	p.proceed("Destination")
	p.press("radio", "Kafka")
	p.proceed("Types")
	p.see("Show more")
	p.screen("wizard-many")
	p.proceed("Review")
	p.read("group", "config", "t5000")
}
