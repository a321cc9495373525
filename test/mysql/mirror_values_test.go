//go:build integration

package mysql

import (
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// eachMirror runs a parallel subtest from each shared server into a sample of some kinds of target.
func eachMirror(t *testing.T, kinds []targets.Kind, test func(*testing.T, mirror)) {
	t.Helper()
	t.Parallel()
	for _, kind := range servers.Sample(t, 2, kinds...) {
		t.Run(string(kind), func(t *testing.T) {
			eachShared(t, func(t *testing.T, c *capture) { test(t, c.mirror(kind)) })
		})
	}
}

func TestMirrorKeepsEveryValueAndInMySQLEveryType(t *testing.T) {
	eachMirror(t, targets.Kinds, func(t *testing.T, m mirror) {
		const values = `18446744073709551615, 4294967295, 2155, 'a,c', 'y', '-838:59:59', b'101', '{"a": [1]}', 'é', 'long',
			x'00ff', '2020-01-02 03:04:05.678', ST_GeomFromText('POINT(1 2)', 3857), ST_GeomFromText('LINESTRING(0 0,1 1)')`
		columns := []string{"code", "big", "amount", "born", "flags", "mood", "span", "letter", "note"}
		m.exec(`CREATE TABLE t (code varchar(5) PRIMARY KEY, big bigint unsigned, amount int unsigned, born year, flags set('a','b','c'),
				mood enum('x','y'), span time, bits bit(3), body json, letter char(2), note text, raw varbinary(4),
				seen timestamp(3) NOT NULL, spot point, path linestring) CHARSET utf8mb4;
			INSERT INTO t VALUES ('a', ` + values + `)`)
		m.catchUp()
		m.exec(`INSERT INTO t VALUES ('b', ` + values + `);
			UPDATE t SET code = 'A' WHERE code = 'a';
			SET binlog_row_image = MINIMAL;
			UPDATE t SET amount = 7 WHERE code = 'b';
			UPDATE t SET code = 'B' WHERE code = 'b'`)
		m.wantEqual("t", columns...)
		m.exec(`ALTER TABLE t MODIFY flags set('a','b','c','d'), MODIFY mood enum('x','y','z'), MODIFY note mediumtext, MODIFY raw blob;
			UPDATE t SET flags = 'd', mood = 'z', note = 'new' WHERE code = 'A'`)
		m.wantEqual("t", columns...)

		if m.target.Kind == targets.MySQL || m.target.Kind == targets.MariaDB {
			const others = "SELECT group_concat(concat_ws(' ', bits + 0, replace(body, ' ', ''), hex(raw), hex(spot), hex(path))) FROM t"
			const types = `SELECT group_concat(if(data_type IN ('int', 'bigint', 'year'), concat(data_type, column_type LIKE '%unsigned'), column_type)
				ORDER BY ordinal_position) FROM information_schema.columns
				WHERE table_schema = database() AND table_name = 't' AND column_name <> 'body'`
			m.target.Want(t, others, m.Rows(t, others)[0][0])
			m.target.Want(t, types, m.Rows(t, types)[0][0])
		}
	})
}
