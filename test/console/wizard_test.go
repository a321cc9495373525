//go:build integration

package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func TestWizardMakesAPipelineThatRecoversByTheRemedyOnItsPage(t *testing.T) {
	t.Parallel()
	const password = "correct horse"
	shop := servers.SharedPostgres(t).NewDatabase(t)
	mirror := shop.Server.NewDatabase(t)
	user := shop.Name
	shop.Exec(t, fmt.Sprintf("CREATE ROLE %[1]s LOGIN PASSWORD '%s'; ALTER DATABASE %[1]s OWNER TO %[1]s; SET ROLE %[1]s; %[3]s"+
		"CREATE TABLE visits (page text)", user, password, shopTables))
	worker := servers.NewWorker(t, nil, servers.WorkerOptions{})
	p := open(t, worker)

	p.read("link", "Create a pipeline")
	p.screen("overview-empty")
	p.press("link", "Create a pipeline")
	p.read("textbox", "Host")
	p.screen("wizard-source")
	p.describe(shop, user, password)
	p.press("button", "Test connection")
	remedy := p.read("group", "remedy", "ALTER ROLE")
	p.awaitTrue(`document.activeElement.labels?.[0].innerText === "User"`)
	p.screen("wizard-source-problem")
	shop.Exec(t, remedy)
	p.press("button", "Test connection")
	p.see("every check passed")

	p.proceed("Tables")
	p.see("2 of 3 tables", "1 table left out")
	p.read("table", "First rows", "Ada Lovelace", "4111-1111")
	p.press("checkbox", "Column card")
	p.miss("4111-1111")
	p.read("table", "First rows", "Ada Lovelace")
	p.screen("wizard-tables")
	p.press("button", "Show public.visits")
	p.read("group", "remedy", "REPLICA IDENTITY FULL")
	p.screen("wizard-tables-problem")

	p.proceed("Destination")
	p.press("radio", "SQL mirror")
	p.fill("textbox", "URL", mirror.URL())
	p.fill("textbox", "Pipeline name", "shop")
	p.screen("wizard-destination")

	p.proceed("Types")
	p.fill("textbox", "Type of name", "wordy")
	p.press("button", "Continue")
	p.read("table", "Types", "cannot be wordy")
	p.screen("wizard-types-problem")
	p.press("link", "Back")
	p.read("textbox", "URL", mirror.Name)
	p.proceed("Types")
	p.read("textbox", "Type of name", "wordy")
	p.fill("textbox", "Type of name", "varchar(80)")
	p.screen("wizard-types")

	p.proceed("Review")
	if shown := p.read("group", "config", `"name": "shop"`); strings.Contains(shown, password) || strings.Contains(shown, mirror.URL()) {
		t.Errorf("the review shows a password: %s", shown)
	}
	p.screen("wizard-review")
	p.press("button", "Create pipeline")
	p.read("heading", "shop")

	awaitSQL(t, mirror, `SELECT string_agg(c::text, ' ' ORDER BY id) = '(1,"Ada Lovelace",2026-03-01) (2,"Grace Hopper",2026-03-01)' FROM customers c`)
	awaitSQL(t, mirror, "SELECT character_maximum_length = 80 FROM information_schema.columns WHERE table_name = 'customers' AND column_name = 'name'")
	shop.Exec(t, "UPDATE orders SET status = 'paid'")
	awaitSQL(t, mirror, "SELECT status = 'paid' FROM orders")
	p.awaitCount("orders", "Updates", 1)
	p.screen("pipeline")

	shop.Exec(t, "ALTER ROLE "+user+" NOREPLICATION; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+user+"';"+
		"UPDATE orders SET status = 'shipped'")
	remedy = p.read("group", "remedy", "ALTER ROLE")
	p.screen("pipeline-problem")
	shop.Exec(t, remedy)
	p.press("button", "Try again")
	p.miss("ALTER ROLE")
	awaitSQL(t, mirror, "SELECT status = 'shipped' FROM orders")
}

// awaitCount waits for a number in the table of a pipeline's changes.
func (p *page) awaitCount(table, operation string, want int) {
	p.t.Helper()
	p.awaitTrue(fmt.Sprintf(`{
		const [head, ...rows] = document.querySelector("table[aria-label=Tables]")?.rows ?? [];
		const column = [...head?.cells ?? []].findIndex((cell) => cell.innerText === %q);
		rows.some((row) => row.cells[0].innerText.endsWith(%q) && row.cells[column]?.innerText === "%d");
	}`, operation, table, want))
}
