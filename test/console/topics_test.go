//go:build integration

package console

import (
	"testing"
)

func TestLiveTailShowsWhatAnUpdateChangedAndOutlastsAHugeRow(t *testing.T) {
	t.Parallel()
	shop, worker := newShop(t), newWorker(t)
	shop.Exec(t, "ALTER TABLE orders REPLICA IDENTITY FULL")
	register(t, worker, "shop", shop, nil)
	p := open(t, worker)
	p.press("link", "Topics")
	p.read("table", "Topics", ".public.customers", ".public.orders")
	p.screen("topics")
	p.press("link", shop.Name+".public.orders")
	p.read("table", "Records", "9007199254740993", "19.90", "placed")

	shop.Exec(t, "UPDATE orders SET status = 'paid'")
	if old, current := p.read("deletion", ""), p.read("insertion", ""); old != "placed" || current != "paid" {
		t.Errorf("the first column that is marked as changed went from %q to %q, want placed to paid", old, current)
	}

	shop.Exec(t, "INSERT INTO orders VALUES (2, 2, 5, repeat('huge', 200000)); INSERT INTO orders VALUES (3, 2, 7, 'afterwards')")
	const modest = 10_000
	if shown := p.read("table", "Records", "hugehuge", "afterwards"); len(shown) > modest {
		t.Errorf("the tail holds %d bytes of text", len(shown))
	}
	p.screen("topic")

	// As doubles these two ids are equal, and as an object's key the new column would come first.
	shop.Exec(t, `DELETE FROM orders WHERE id = 2; ALTER TABLE orders ADD "2024" bigint DEFAULT 9007199254740992;
		UPDATE orders SET "2024" = "2024" + 1, status = '{"a,:\"}' WHERE id = 3`)
	p.read("table", "Records", "status\t2024", "9007199254740992 → 9007199254740993", `afterwards → {"a,:\"}`)
	p.press("button", "Envelope at offset 0 of partition 0")
	p.read("group", "value", `"id": 9007199254740993`, `"total": 19.90`)
	p.screen("topic-envelope")
}
