//go:build integration

package e2e

import (
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestOldestPostgresSnapshotsStreamsAndResumes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Postgres: servers.NewPostgres(t, servers.PostgresOptions{Version: servers.OldestPostgres})})
	const insert = `INSERT INTO orders VALUES (%d, 'é', 42.50, '2026-03-04 05:06:07+00', '{1,2}', '{"a": 1}', 0.1::float8 + 0.2::float8)`
	r.Exec("CREATE TABLE orders (id int PRIMARY KEY, note text, total numeric(8,2), at timestamptz, tags int[], doc jsonb, ratio float8)")
	r.Exec(insert, 1)
	useReader(r)
	r.Start()
	r.Exec(insert, 2)
	r.Sync()

	servers.Must(t, r.Worker.Kill())
	r.Exec("UPDATE orders SET note = note WHERE id = 2; DELETE FROM orders WHERE id = 1")
	servers.Must(t, r.Worker.Start(t.Context()))
	const values = `"note":"é","total":"EJo=","at":"2026-03-04T05:06:07.000000Z","tags":[1,2],"doc":"{\"a\": 1}","ratio":0.30000000000000004}`
	r.WantEvents("orders", `r {"id":1,`+values, `c {"id":2,`+values, `u {"id":2,`+values, `d {"id":1}`, `tombstone {"id":1}`)
	wantSlotSeenAndDropped(t, r.Database)
}
