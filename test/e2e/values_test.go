//go:build integration

package e2e

import (
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// largeText is an expression for 128 kB that PostgreSQL cannot compress into its row.
const largeText = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 4000) n)"

func TestUnchangedLargeValueIsNeverMistakenForNull(t *testing.T) {
	t.Parallel()
	for _, identity := range []string{"DEFAULT", "FULL"} {
		t.Run("identity "+identity, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Options{})
			r.Exec("CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t REPLICA IDENTITY " + identity)
			r.Start()
			r.Exec(`INSERT INTO t VALUES (1, 0, ` + largeText + `);
				UPDATE t SET n = 1;
				UPDATE t SET id = 2;
				UPDATE t SET body = NULL`)

			body := servers.Value[string](t, r.Database, "SELECT "+largeText)
			unchanged := "__debezium_unavailable_value"
			if identity == "FULL" {
				unchanged = body // The old row has it.
			}
			r.WantEvents("t",
				`c {"id":1,"n":0,"body":"`+body+`"}`,
				`u {"id":1,"n":1,"body":"`+unchanged+`"}`,
				`d {"id":1}`, `tombstone {"id":1}`, `c {"id":2,"n":1,"body":"`+unchanged+`"}`,
				`u {"id":2,"n":1,"body":null}`)
		})
	}
}

func TestKeyChangeIsADeleteAndACreateThatNameEachOther(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	r.Start()
	r.Exec("UPDATE orders SET id = 2")
	r.WantEvents("orders", `r {"id":1}`, `d {"id":1}`, `tombstone {"id":1}`, `c {"id":2}`)

	events := r.Events("orders")
	deletion, creation := events[1], events[3]
	servers.Must(t, rig.Compare(
		[]string{`{"id":2}`, `{"id":2}`, `{"id":1}`},
		[]string{deletion.Header("__debezium.newkey"), string(creation.Record.Key), creation.Header("__debezium.oldkey")}))
}

func TestValuesDoNotDependOnTheRolesSessionSettings(t *testing.T) {
	t.Parallel()
	latin1 := servers.SharedPostgres(t).NewDatabase(t, "TEMPLATE template0 ENCODING 'LATIN1'")
	r := rig.New(t, rig.Options{Database: latin1})
	const insert = `INSERT INTO orders VALUES (%d, 'café', '2026-03-04', '2026-03-04 05:06:07+00', '1 day 2 hours', '\x00ff41',
		0.1::float8 + 0.2::float8, '[2026-03-04,2026-03-05)', 12.34)`
	r.Exec(`CREATE TABLE orders (
		id int PRIMARY KEY, "thé" text, day date, at timestamptz, span interval, data bytea, ratio float8, days daterange, price money)`)
	r.Exec(insert, 1)
	useReader(r)
	for _, setting := range []string{
		"datestyle = 'SQL, DMY'", "timezone = 'Asia/Kathmandu'", "intervalstyle = 'sql_standard'", "bytea_output = 'escape'",
		"extra_float_digits = -3", "client_encoding = 'LATIN1'", "standard_conforming_strings = off", "search_path = ''",
	} {
		r.Exec("ALTER ROLE %s SET %s", r.Name, setting)
	}
	r.Config["decimal.handling.mode"] = "string"
	r.Start()
	r.Exec(insert, 2)

	const values = `"thé":"café","day":20516,"at":"2026-03-04T05:06:07.000000Z","span":93600000000,"data":"AP9B",` +
		`"ratio":0.30000000000000004,"days":"[2026-03-04,2026-03-05)","price":"12.34"}`
	r.WantEvents("orders", `r {"id":1,`+values, `c {"id":2,`+values)
}
