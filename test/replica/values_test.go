//go:build integration

package replica

import (
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// copyAndStream sends the rows of the table things by every path: the first copy, an
// insert and an update. Their ids must be from 1 to 99.
func copyAndStream(r *replica, setup string) {
	r.t.Helper()
	r.begin(setup)
	r.follow(`CREATE TEMPORARY TABLE again AS TABLE things; UPDATE again SET id = id + 100; INSERT INTO things TABLE again`)
	r.follow(`UPDATE things SET id = id WHERE id < 100; DELETE FROM things WHERE id = 101`)
}

const createEverydayThings = `
	CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
	CREATE TABLE things (
		id int PRIMARY KEY, small smallint, big bigint, flag boolean, single real, wide float8, price numeric(20,4), free numeric,
		name varchar(20), code char(3), note text, data bytea, token uuid, document jsonb, feeling mood, numbers int[], words text[],
		day date, clock time, local timestamp, instant timestamptz);
	INSERT INTO things VALUES
		(1, 7, 42, true, 1.5, 0.1, 19.99, 3.14159, 'Ada', 'abc', 'plain', 'bytes', gen_random_uuid(), '{"a": [1, null]}', 'sad',
		 '{1,2}', '{a,b}', '2026-03-29', '12:30:45', '2026-03-29 02:30:00', '2026-10-25 02:30:00+02'),
		(2, -32768, -9223372036854775808, false, -3.4028235e38, 5e-324, -9999999999999999.9999, -0.000000000000000000000000000001,
		 '', '', '', '', '00000000-0000-0000-0000-000000000000', 'null', 'it''s ok',
		 '{}', '{}', '1000-01-01', '00:00:00', '1969-12-31 23:59:59.999999', '1970-01-01 00:00:01+00'),
		(3, 32767, 9223372036854775807, true, 1.2345678, 1.7976931348623157e308, 0.0001, 12345678901234567890123456789012345,
		 'trailing  ', 'é', E'tab\t line\n return\r \\N \\ '' " ? $1 \x1a 😀 日本語', '\x00ff5c0a0d271a', gen_random_uuid(), '"😀 \"\\\n"', NULL,
		 '{NULL,-1}', ARRAY['', NULL, 'NULL', 'a,"b"\{}'], '9999-12-31', '23:59:59.999999', '9999-12-31 23:59:59.999999',
		 '2038-01-19 03:14:07.999999+00');
	INSERT INTO things (id) VALUES (4)`

func TestEverydayTypesArriveUnchanged(t *testing.T) {
	eachReplica(t, func(_ *testing.T, r *replica) {
		r.chooseTypes("things", servers.Properties{"day": "Nullable(String)"}) // Date32 spans only four centuries.
		copyAndStream(r, createEverydayThings)
	})
}

// Debezium's format cannot carry these values, so only a mirror keeps them.
func TestMirrorKeepsWhatTopicsDrop(t *testing.T) {
	eachKind(t, mirrored(func(_ *testing.T, r *replica) {
		r.chooseTypes("things", servers.Properties{"grid": "Nullable(String)"}) // An Array has a fixed number of dimensions.
		copyAndStream(r, `
			CREATE DOMAIN percent AS numeric(5,2) CHECK (VALUE <= 100);
			CREATE SCHEMA archive;
			CREATE TABLE archive.things (id int PRIMARY KEY, huge numeric(90,40));
			INSERT INTO archive.things VALUES (1, 1e49 + 1e-40);
			CREATE TABLE things (
				id int PRIMARY KEY, span interval, clock timetz, instant timestamptz, grid int[], document json, bits varbit, cash money,
				share percent, address inet, stay daterange, spot point, search tsvector);
			INSERT INTO things VALUES
				(1, '1 year 2 months -3 days 04:05:06.000007', '12:00:00.5+05:45', '1850-01-01 00:00:00+00', '{{1,2},{3,NULL}}',
				 '{"b": 1,  "a": 1.00, "b": 2}', '00101', -92233720368547758.08, 99.5, '::1/64', '[2026-01-01,)', '(0.1,-2e30)', 'cat:1A dog:2'),
				(2, '-178000000 years', '24:00:00-15:59', '9999-12-31 23:59:59.999999+00', '{}', 'null', '', 0.01, 0, '10.0.0.1', 'empty', '(0,0)', '')`)
	}))
}

func TestPostgresMirrorHasTheSourcesTypesAndItsOddestValues(t *testing.T) {
	t.Parallel()
	r, _ := newMirrored(t, targets.Postgres)
	copyAndStream(r, `
		CREATE TABLE things (
			id int PRIMARY KEY, amount numeric, price numeric(7,2), wide float8, day date, clock time(0), local timestamp(3),
			instant timestamptz, span interval, shifted int[], mask bit(9), name varchar(5), page xml, shape polygon, spans int4multirange);
		INSERT INTO things VALUES
			(1, 'NaN', 'NaN', 'NaN', '0044-03-15 BC', '24:00', 'infinity', '4713-01-01 BC', 'infinity', '[0:1]={1,2}', '100000001', 'a ',
			 '<a>b</a>', '((0,0),(1,1),(1,0))', '{[1,3),[5,)}'),
			(2, '-Infinity', 0, '-0', 'infinity', '00:00', '294276-12-31 23:59:59', '-infinity', '-1 mon 1 day', '{{{1}}}', '000000000', '', '', NULL, '{}'),
			(3, 1.500, 1.5, '-Infinity', '5874897-12-31', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`)
	r.target.Want(t, "SELECT amount::text FROM things WHERE id = 103", "1.500")

	const declarations = `SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod), attnotnull), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = 'things'::regclass AND attnum > 0`
	r.target.Want(t, declarations, servers.Value[string](t, r.source, declarations))
}

func TestOddNamesAreKept(t *testing.T) {
	eachReplica(t, func(_ *testing.T, r *replica) {
		const tick = "`"
		const odd, foreign = `"Order ""Lines"" ` + tick + `x"`, `"заказы 注文"`
		dotted := `"a.b\c"`
		if r.target.Kind == targets.ClickHouse { // A dot would make the column part of a nested one, so it gets another name.
			dotted = `"ab\c"`
		}
		r.begin(`
			CREATE TABLE ` + odd + ` ("Line No" int PRIMARY KEY, "select" text, "a""b` + tick + `c" text, "it's 100% ?" text, ` + dotted + ` text);
			CREATE TABLE ` + foreign + ` ("ключ" int PRIMARY KEY, "名前" text);
			CREATE TABLE "order" ("key" int PRIMARY KEY);
			INSERT INTO ` + odd + ` VALUES (1, 'a', 'b', 'c', 'd'), (2, 'e', 'f', 'g', 'h');
			INSERT INTO ` + foreign + ` VALUES (1, 'a'), (2, 'b');
			INSERT INTO "order" VALUES (1)`)
		r.follow(`
			UPDATE ` + odd + ` SET ` + dotted + ` = 'new' WHERE "Line No" = 1; DELETE FROM ` + odd + ` WHERE "Line No" = 2;
			UPDATE ` + foreign + ` SET "ключ" = 3 WHERE "ключ" = 1;
			TRUNCATE "order"; INSERT INTO "order" VALUES (2)`)
	})
}

func TestNullInAColumnWithADefaultStaysNull(t *testing.T) {
	eachReplica(t, func(_ *testing.T, r *replica) {
		r.begin(`CREATE TABLE things (id int PRIMARY KEY, amount int DEFAULT 7, status varchar(9) DEFAULT 'new', flag boolean DEFAULT true);
			INSERT INTO things VALUES (1, NULL, NULL, NULL), (2, DEFAULT, DEFAULT, DEFAULT)`)
		r.follow("INSERT INTO things VALUES (3, NULL, NULL, NULL); UPDATE things SET amount = NULL, status = NULL, flag = NULL WHERE id = 2")
	})
}
