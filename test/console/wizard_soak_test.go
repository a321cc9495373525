//go:build integration && soak

package console

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rowtide/rowtide/test/servers"
)

func TestSoakWizardUnwrapsPostgresByDefaultAndKeepsWhatWasTyped(t *testing.T) {
	shop, worker := newShop(t), newWorker(t)
	p := open(t, worker, "new", "review")

	p.describe(shop, servers.PostgresUser, "wrong")
	p.press("button", "Continue")
	p.see("password authentication failed")
	p.fill("textbox", "Password", servers.PostgresPassword)
	p.press("DisclosureTriangle", "Advanced settings")
	p.fill("searchbox", "Search settings", "max.threads")
	p.fill("textbox", "snapshot.max.threads", "many")
	p.screen("wizard-advanced")
	p.press("button", "Continue")
	p.awaitTrue(`document.activeElement.ariaInvalid === "true" && document.activeElement.value === "many"`)
	p.fill("textbox", "snapshot.max.threads", "3")

	p.proceed("Tables")
	p.see("Every table")
	p.press("checkbox", "Include tables that are created later")
	p.see("2 of 2 tables, and none that is created later")
	p.press("button", "Show public.orders")
	p.read("table", "First rows", "9007199254740993", "19.90")
	p.press("radio", "Envelopes")
	p.read("group", "first record", `"after": {`, `"id": 9007199254740993`, `"op": "r"`)
	p.screen("wizard-envelopes")
	p.press("radio", "Rows")
	p.press("button", "Tick none that match")
	p.press("button", "Continue")
	p.see("Tick at least one table")
	p.press("checkbox", "public.orders")

	p.proceed("Destination")
	p.press("link", "Back")
	p.see("1 of 2 tables")
	p.press("link", "Source")
	p.read("textbox", "Database", shop.Name)
	p.do(chromedp.Evaluate[chromedp.Void]("history.go(-2)"))
	p.press("radio", "Kafka")
	p.fill("textbox", "Pipeline name", "orders")
	p.screen("wizard-destination-kafka")
	p.proceed("Types")
	p.see(".public.orders")
	p.screen("wizard-types-kafka")
	p.proceed("Review")
	p.press("button", "Create pipeline")
	p.read("heading", "orders")

	config := storedConfig(t, worker, "orders")
	if config["unwrapCdc"] != "true" || config["snapshot.max.threads"] != "3" {
		t.Errorf("the stored config lacks what was chosen: %v", config)
	}
	p.awaitCount("orders", "Copied", 1)
	if tables := p.read("table", "Tables"); strings.Contains(tables, "customers") {
		t.Errorf("a table that was not ticked is captured: %s", tables)
	}
}
