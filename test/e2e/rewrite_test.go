//go:build integration

package e2e

import (
	"fmt"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
)

// startAndHoldSnapshot registers the connector, and holds its snapshot in a table that comes before the others.
func startAndHoldSnapshot(r *rig.Rig) *rig.Proxy {
	r.Exec("CREATE TABLE archive (id int PRIMARY KEY, body text); INSERT INTO archive SELECT id, repeat('x', 1000) FROM generate_series(1, 3000) id")
	proxy := r.Intercept()
	proxy.Spare(64 << 10)
	proxy.HoldAfter(100 << 10)
	r.Register()
	r.Await(proxy.Holding)
	return proxy
}

// A table that is rewritten looks empty to an older snapshot.
func TestRewriteOfATableCannotEmptyItsCopy(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	proxy := startAndHoldSnapshot(r)

	err := r.Database.Run(t.Context(), "SET lock_timeout = '50ms'; ALTER TABLE orders ALTER id TYPE bigint")
	rig.WantMentions(t, fmt.Sprint(err), "lock timeout")
	r.Exec("INSERT INTO orders VALUES (2)")
	proxy.Release()
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`)
}
