//go:build integration

package console

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/test/servers"
)

func TestBannerShowsWhileTheWorkerIsDown(t *testing.T) {
	t.Parallel()
	const banner = "The worker is not answering"
	worker := servers.NewWorker(t, nil, servers.WorkerOptions{})
	p := open(t, worker)
	p.read("link", "Create a pipeline")

	servers.Must(t, worker.Kill())
	p.read("alert", "", banner)
	p.screen("outage")

	servers.Must(t, worker.Start(t.Context()))
	p.miss(banner)
}

func TestMarkupShowsAsText(t *testing.T) {
	t.Parallel()
	markup := func(place string) string { return "<img src=x class=planted>" + place + "&amp;" }
	name, table, column, value := markup("name"), markup("table"), markup("column"), markup("value")
	quoted := pgx.Identifier{table}.Sanitize()
	shop, worker := servers.SharedPostgres(t).NewDatabase(t), newWorker(t)
	shop.Exec(t, fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, "%s" text); INSERT INTO %[1]s VALUES (1, '%[3]s')`, quoted, column, value))
	register(t, worker, name, shop, servers.Properties{
		"transforms": "route", "transforms.route.type": "RegexRouter", "transforms.route.regex": ".*", "transforms.route.replacement": "planted",
	})
	p := open(t, worker)
	shows := func(texts ...string) {
		t.Helper()
		p.see(texts...)
		if evaluate[bool](p, `document.querySelector(".planted") !== null`) {
			t.Errorf("one of %q has become an element", texts)
		}
	}

	shows(name)
	p.press("link", name)
	shows(name, table)
	p.visit(topicRoute("planted")...)
	shows(column, value)

	p.visit("new")
	p.describe(shop, markup("user"), "wrong")
	p.press("button", "Continue")
	shows(markup("user"))
	p.describe(shop, servers.PostgresUser, servers.PostgresPassword)
	p.proceed("Tables")
	shows(table, column, value)

	p.visit("pipelines", name)
	shop.Exec(t, fmt.Sprintf("ALTER TABLE %s ADD price numeric(5, 2); UPDATE %[1]s SET price = 'NaN'", quoted))
	p.read("region", "Problem", table)
	shows(table)
}
