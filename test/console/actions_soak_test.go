//go:build integration && soak

package console

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"

	"github.com/rowtide/rowtide/test/servers"
)

func TestSoakPipelineIsPausedResumedAndDeletedWithItsSlot(t *testing.T) {
	shop, worker := newShop(t), newWorker(t)
	register(t, worker, "shop", shop, nil)
	p := open(t, worker)
	p.press("link", "shop")

	p.press("button", "Pause")
	p.see("Paused")
	awaitSQL(t, shop, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = current_database()")
	shop.Exec(t, "DELETE FROM orders")
	p.press("link", "Slots")
	p.read("table", "Slots", shop.Name)
	p.screen("slots")
	p.press("link", "Pipelines")
	p.read("table", "Pipelines", "Paused")
	p.screen("overview")

	p.press("link", "shop")
	p.press("button", "Resume")
	p.awaitCount("orders", "Deletes", 1)

	p.press("button", "Delete")
	p.read("dialog", "Delete shop?", "slot")
	p.tick("Also drop the slot " + shop.Name)
	p.screen("pipeline-delete")
	p.press("button", "Delete pipeline")
	p.read("link", "Create a pipeline")
	awaitSQL(t, shop, "SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())")
}

func TestSoakMirrorIsVerifiedRepairedCopiedAgainAndEdited(t *testing.T) {
	const whole = "SELECT string_agg(name, ',' ORDER BY id) = 'Ada Lovelace,Grace Hopper' FROM customers"
	shop, worker := newShop(t), servers.NewWorker(t, nil, servers.WorkerOptions{})
	mirror := shop.Server.NewDatabase(t)
	register(t, worker, "shop", shop, servers.Properties{"sink.url": mirror.URL()})
	p := open(t, worker, "pipelines", "shop")
	awaitSQL(t, mirror, whole)

	mirror.Exec(t, "UPDATE customers SET name = 'Nobody' WHERE id = 1")
	p.press("button", "Verify now")
	p.read("region", "Verification", "Different", "customers")
	p.press("DisclosureTriangle", "")
	p.read("region", "Verification", "Nobody")
	p.screen("pipeline-different")
	p.press("button", "Repair")
	p.screen("pipeline-repair")
	p.press("button", "Start repair")
	awaitSQL(t, mirror, whole)

	mirror.Exec(t, "DELETE FROM customers")
	p.press("button", "Backfill")
	p.fill("textbox", "Tables", "public.nothing")
	p.press("button", "Start backfill")
	p.read("dialog", "Backfill shop", "That did not work")
	p.screen("pipeline-backfill")
	p.fill("textbox", "Tables", "public.customers")
	p.press("button", "Start backfill")
	awaitSQL(t, mirror, whole)
	p.read("region", "Backfill", "public.customers", "2 rows")
	p.screen("pipeline-backfilled")

	mirror.Exec(t, "INSERT INTO customers VALUES (3, 'Stray')")
	p.press("button", "Resync")
	p.screen("pipeline-resync")
	p.press("button", "Start resync")
	awaitSQL(t, mirror, whole)

	p.press("button", "Edit")
	config := p.read("textbox", "Config", `"database.password": "********"`)
	p.fill("textbox", "Config", strings.Replace(config, "{", `{"snapshot.max.threads": 3, "snapshot.mdoe": "never",`, 1))
	p.press("button", "Save")
	p.read("dialog", "Edit shop", "Save again", "snapshot.mode")
	p.screen("pipeline-edit")
	p.press("button", "Save")
	p.miss("Edit shop")
	if stored := storedConfig(t, worker, "shop"); stored["snapshot.max.threads"] != "3" {
		t.Errorf("the edit is not in %v", stored)
	}
	shop.Exec(t, "UPDATE orders SET status = 'paid'")
	awaitSQL(t, mirror, "SELECT status = 'paid' FROM orders")
}

func TestSoakSlotThatNobodyReadsIsDropped(t *testing.T) {
	shop, worker := newShop(t), newWorker(t)
	shop.Exec(t, "SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')")
	register(t, worker, "shop", shop, nil)
	p := open(t, worker, "slots")
	p.read("table", "Slots", "forgotten", "Nobody reads it")
	p.screen("slots-unread")
	p.press("button", "Drop forgotten")
	p.read("dialog", "Drop forgotten?", "cannot be undone")
	p.screen("slots-drop")
	p.press("button", "Drop slot")
	awaitSQL(t, shop, "SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = 'forgotten')")
}

func TestSoakReadOnlyLoginIsOfferedNoChangeAndNoRow(t *testing.T) {
	shop := newShop(t)
	worker := servers.NewWorker(t, nil, servers.WorkerOptions{
		Password: "for admins", Properties: newBroker(t).With(servers.Properties{"rowtide.api.readonly.viewer.password": "for viewers"}),
	})
	register(t, worker, "shop", shop, nil)
	p := newPage(t, worker.URL())
	call(p, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: network.Headers{
		"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte("viewer:for viewers")),
	}})
	p.load()
	p.read("navigation", "Sections", "Read-only")

	for shown, route := range map[string][]string{
		"All pipelines": nil, "public.customers": {"pipelines", "shop"}, "Slots, binlogs": {"slots"}, "This login is read-only": {"new"},
		"Records are for admins": topicRoute(shop.Name + ".public.customers"),
	} {
		p.visit(route...)
		p.see(shown)
		offered := evaluate[[]string](p, `[...document.querySelectorAll("main :is(button, [href='#/new'])")].map((each) => each.innerText)`)
		if len(offered) > 0 {
			t.Errorf("%v offers %q", route, offered)
		}
	}
}
