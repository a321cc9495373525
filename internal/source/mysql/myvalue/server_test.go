//go:build integration

package myvalue

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/test/servers"
)

// session reads the column v of a table both ways.
type session struct {
	*testing.T
	db       *servers.MySQLDatabase
	conn     *myconnect.Conn
	settings Settings
}

func connect(t *testing.T, db *servers.MySQLDatabase) *myconnect.Conn {
	settings := myconnect.Settings{Host: "127.0.0.1", Port: uint16(db.Server.Port()), User: servers.MySQLUser, Password: servers.MySQLPassword}
	conn, err := settings.Connect(t.Context())
	servers.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func newSession(t *testing.T, db *servers.MySQLDatabase) *session {
	s := &session{T: t, db: db, conn: connect(t, db), settings: Settings{ExactJSON: true}}
	s.exec("USE "+db.Name, Session, "SET sql_mode = 'ALLOW_INVALID_DATES'")
	return s
}

func (s *session) exec(statements ...string) {
	s.Helper()
	for _, statement := range statements {
		if err := s.conn.Exec(s.Context(), statement); err != nil {
			s.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// read creates the table t (id, v) and runs statements. It returns v in each row of the table, and in each new image
// of the log.
func (s *session) read(definition string, statements ...string) (column *Column, copied, logged []change.Value) {
	s.Helper()
	create := "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v " + definition + ") CHARSET utf8mb4"
	s.exec("DROP TABLE IF EXISTS t", create)
	start, _, err := binlog.Current(s.Context(), s.conn)
	servers.Must(s, err)
	s.exec(statements...)

	structure := catalog.New("", catalog.Options{})
	structure.Apply(create, catalog.Session{Database: s.db.Name, MariaDB: s.conn.Server.MariaDB, Version: 80400})
	table := structure.Table(catalog.Name{Database: s.db.Name, Table: "t"})
	if table.Unknown != "" {
		s.Fatal(table.Unknown)
	}
	column, err = s.settings.Column(&table.Columns[1])
	servers.Must(s, err)
	return column, s.copied(column), s.logged(table, column, start)
}

func (s *session) copied(column *Column) (values []change.Value) {
	var reader *CopyReader
	servers.Must(s, s.conn.Select(s.Context(), "SELECT v FROM t ORDER BY id", func(types []byte) (err error) {
		reader, err = NewCopyReader([]*Column{column}, types)
		return err
	}, func(packet []byte) error {
		batch := &change.Batch{}
		row, err := reader.Append(batch, packet)
		if err == nil {
			values = append(values, batch.Value(row, 0))
		}
		return err
	}))
	return values
}

func (s *session) logged(table *catalog.Table, column *Column, start binlog.Position) (values []change.Value) {
	conn := connect(s.T, s.db)
	defer conn.Close()
	dump, err := binlog.Dump(s.Context(), conn, binlog.Request{From: start})
	servers.Must(s, err)
	for {
		event, err := dump.Next()
		if errors.Is(err, io.EOF) {
			return values
		}
		servers.Must(s, err)
		rows, isRows := event.Body.(*binlog.Rows)
		if !isRows {
			continue
		}
		reader, err := NewLogReader(table, []*Column{nil, column}, rows.Table)
		servers.Must(s, err)
		for images := rows.Images; len(images) > 0; {
			var before, after change.Row
			batch := &change.Batch{}
			if rows.Before != nil {
				before, images, err = reader.Append(batch, rows.Before, images)
				servers.Must(s, err)
			}
			after, images, err = reader.AppendAfter(batch, rows.After, images, before, rows.Partial)
			servers.Must(s, err)
			values = append(values, batch.Value(after, 0))
		}
	}
}

// sample is a type, and values of it with a bar between each two.
type sample struct{ definition, literals string }

func (s *session) expectExact(samples ...sample) {
	for _, each := range samples {
		s.Run(each.definition[:min(len(each.definition), 40)], func(t *testing.T) {
			s := &session{t, s.db, s.conn, s.settings}
			literals := strings.Split(each.literals+" | NULL", " | ")
			column, copied, logged := s.read(each.definition, "INSERT INTO t (v) VALUES ("+strings.Join(literals, "), (")+")")
			for i, literal := range literals {
				if copied[i] != logged[i] {
					t.Errorf("%.80s is %s in a result and %s in the log", literal, column.Type.Format(copied[i]), column.Type.Format(logged[i]))
				}
				condition := equalsValue(column, logged[i])
				same, err := s.conn.Query(t.Context(), fmt.Sprintf("SELECT %s FROM t WHERE id = %d", condition, i+1))
				if err != nil || same[0][0] != "1" {
					t.Errorf("%.80s fails %.200s: %v", literal, condition, err)
				}
			}
		})
	}
}

// equalsValue returns the condition that v holds a value.
func equalsValue(column *Column, value change.Value) string {
	logical := column.Type
	switch kind := logical.Kind; {
	case value.State == change.Null:
		return "v IS NULL"
	case kind == change.JSON && column.stored.Charset == "":
		return fmt.Sprintf("CAST(v AS CHAR) = CAST(CAST(_utf8mb4 x'%x' AS JSON) AS CHAR)", value.Bytes())
	case kind.IsText():
		return fmt.Sprintf("HEX(CONVERT(CAST(v AS CHAR) USING utf8mb4)) = '%X'", value.Bytes())
	case kind == change.Binary:
		return fmt.Sprintf("HEX(v) = '%X'", value.Bytes())
	case kind == change.Bits:
		return fmt.Sprintf("v = %d", bigEndian(value.Bytes()))
	case kind == change.Point:
		return fmt.Sprintf("ST_SRID(v) = %d AND ST_X(v) = %e AND ST_Y(v) = %e", value.Number, value.Coordinate(0), value.Coordinate(1))
	case kind == change.Geometry:
		return fmt.Sprintf("ST_SRID(v) = %d AND HEX(ST_AsBinary(v)) = '%X'", value.Number, change.AppendWellKnown(nil, value))
	case kind == change.Vector:
		return fmt.Sprintf("v = STRING_TO_VECTOR('[%s]')", strings.Trim(logical.Format(value), "{}"))
	case kind.IsFloat():
		return fmt.Sprintf("v + 0e0 = %.17e", value.Float())
	case kind == change.Decimal:
		return "v = " + string(change.AppendDecimal(nil, value))
	case kind.IsInteger():
		return fmt.Sprintf("v + 0 = %d", value.Number)
	default:
		text := strings.NewReplacer("T", " ", "Z", "").Replace(logical.Format(value))
		return fmt.Sprintf("CONCAT(v) REGEXP '^%s[.]?0*$'", text)
	}
}

func memberList(count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf("'m%d'", i)
	}
	return "(" + strings.Join(members, ",") + ")"
}

func times() (samples []sample) {
	for digits := range mostDigits + 1 {
		samples = append(samples,
			sample{fmt.Sprintf("time(%d)", digits), "'-838:59:59' | '838:59:59' | '-00:00:00.5' | '-01:02:03.123456' | '-00:00:01' | " +
				"'24:00:00.000001' | '0:0:0' | '-00:00:00.000001'"},
			sample{fmt.Sprintf("datetime(%d)", digits), "'9999-12-31 23:59:59' | '0001-01-01' | '1969-12-31 23:59:59.123456' | 0 | " +
				"'2020-00-00 01:02:03.1' | '2021-02-31 04:05:06' | '0000-03-04'"},
			sample{fmt.Sprintf("timestamp(%d) NULL", digits), "'1970-01-01 00:00:01' | '2038-01-19 03:14:07' | '2021-10-31 01:30:00.123456' | 0"})
	}
	return samples
}

func TestValuesAreTheServersInResultsAndInTheLog(t *testing.T) {
	onBoth(t, func(t *testing.T, db *servers.MySQLDatabase) {
		s := newSession(t, db)
		s.expectExact(times()...)
		s.expectExact([]sample{
			{"tinyint", "-128 | 127"}, {"tinyint unsigned", "255"}, {"smallint", "-32768"}, {"smallint unsigned", "65535"},
			{"mediumint", "-8388608 | 8388607"}, {"mediumint unsigned", "16777215"}, {"int", "-2147483648"},
			{"int(5) zerofill", "4294967295 | 1"}, {"bigint", "-9223372036854775808"}, {"bool", "2"},
			{"bigint unsigned", "18446744073709551615 | 9223372036854775808 | 9223372036854775807 | 0"},
			{"float", "1.2345678 | 3.4e38 | 1e-45 | 16777215"}, {"float(7,3)", "1.1"}, {"double", "0.1e0 + 0.2e0 | 5e-324 | -1.7e308"},
			{"decimal(65,30)", "-1e40 | 1e40 | 0 | -0.000000000000000000000000000001"}, {"decimal(9,9)", "-0.5"},
			{"decimal(19,0)", "-9223372036854775808 | 9223372036854775808"}, {"decimal(7,2) zerofill", "1.5"},
			{"bit", "1 | 0"}, {"bit(9)", "256 | 1"}, {"bit(64)", "18446744073709551615"}, {"year", "0 | 1901 | 2155"},
			{"date", "'1000-01-01' | '9999-12-31' | '1582-10-10' | 0 | '2020-02-29' | '2021-02-29' | '2020-01-00'"},
			{"char(5)", "'a  ' | ' é' | ''"}, {"char(255)", "REPEAT('😀', 255)"}, {"varchar(63)", "'a  '"}, {"varchar(64)", "'a\\0'"},
			{"binary(4)", "x'0100' | '' | 'a '"}, {"varbinary(300)", "x'ff00'"}, {"tinyblob", "x'80'"}, {"mediumtext", "REPEAT('é', 70000)"},
			{"longblob", "''"}, {"text CHARSET latin1", "'Zoë €' | x'818d'"}, {"char(3) CHARSET ucs2", "'é ' | '†'"},
			{"char(3) CHARSET utf16", "'😀 '"}, {"char(3) CHARSET utf16le", "'😀 '"}, {"char(70) CHARSET utf32", "'😀 '"},
			{"varchar(9) CHARSET sjis", "'表ｱ\\\\'"}, {"varchar(9) CHARSET swe7", "'aä'"},
			{"enum('a','é,''') CHARSET latin1", "'a' | 2 | 'other'"}, {"enum" + memberList(300), "'m299'"},
			{"set('a','é') CHARSET utf16", "3 | ''"}, {"set" + memberList(64), "18446744073709551615 | 'm63'"}, {"set" + memberList(33), "'m32'"},
			{"point", "ST_GeomFromText('POINT(1 -2.5)', 3857) | POINT(0, 0)"},
			{"geometry", "ST_GeomFromText('LINESTRING(1 2,3 4)', 3857) | ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2))')"},
			{"json", `'{"b": 1, "a": [true, false, null, 1.5, "é\\n\\u001f\\u007f\\\\u001f\\"/ "], "": {}}' | 'null' | '[]' | '"a"' | ` +
				`'[-32768, 65535, -2147483648, 4294967295, -9223372036854775808, 18446744073709551615]' | ` +
				`JSON_OBJECT('a', REPEAT('x', 70000), 'b', JSON_ARRAY(70000, -70000, REPEAT('y', 70000)))`},
		}...)
	})
}

func TestMariaDBsOwnTypesAndOldTimesAreExact(t *testing.T) {
	server := servers.NewMySQL(t, servers.MySQLOptions{MariaDB: true, Settings: servers.Properties{
		"mysql56-temporal-format": "OFF", "binlog-row-metadata": "FULL",
	}})
	s := newSession(t, server.NewDatabase(t))
	s.expectExact(times()...)
	s.expectExact([]sample{
		{"uuid", "'123e4567-e89b-12d3-a456-426655440000' | '00000000-0000-0000-0000-000000000000' | UUID()"},
		{"inet4", "'10.0.0.0' | '0.0.0.0' | '1.2.3.32'"},
		{"inet6", "'::' | '::1' | '1::' | '1:0:2:3:4:5:6:7' | '1:0:0:2:0:0:0:3' | '::1.2.3.4' | '::ffff:1.2.3.4' | '1:2:3:4:5:6:7:20'"},
		{"text COMPRESSED CHARSET latin1", "REPEAT('é', 1000) | 'a' | ''"}, {"varbinary(255) COMPRESSED", "REPEAT('a', 255)"},
		{"enum('a','é') CHARSET latin1", "2"}, {"set('a','é') CHARSET utf16", "3"}, {"int unsigned", "1"}, {"year", "2001"},
	}...)
	s.exec("SET column_compression_zlib_wrap = ON")
	s.expectExact(sample{"blob COMPRESSED", "REPEAT('a', 1000)"})
}

func TestSoakMySQLsOwnTypesAreExact(t *testing.T) {
	server := servers.NewMySQL(t, servers.MySQLOptions{Version: servers.MySQL9, Settings: servers.Properties{"binlog-row-metadata": "FULL"}})
	newSession(t, server.NewDatabase(t)).expectExact(sample{"vector(3)", "STRING_TO_VECTOR('[1.1, -2, 3e38]')"},
		sample{"enum('😀','b')", "1"}, sample{"char(2) CHARSET utf16", "'é'"}, sample{"json", "'1'"}, sample{"point", "POINT(1, 2)"},
		sample{"varchar(9) CHARSET gb18030", "'a中😀€'"})
}

func TestRandomDecimalsAreExact(t *testing.T) {
	s, random := newSession(t, servers.SharedMySQL(t).NewDatabase(t)), rand.New(rand.NewPCG(1, 1))
	digits := func(most int) (text string) {
		for range random.IntN(most + 1) {
			text += string("0019"[random.IntN(4)])
		}
		return text
	}
	for range 12 {
		precision := 1 + random.IntN(65)
		scale := random.IntN(min(precision, 30) + 1)
		var literals []string
		for i := range 20 {
			literals = append(literals, "'"+"+-"[i%2:][:1]+"0"+digits(precision-scale)+"."+digits(scale)+"'")
		}
		s.expectExact(sample{fmt.Sprintf("decimal(%d,%d)", precision, scale), strings.Join(literals, " | ")})
	}
}

func TestJSONHasOneSpellingInResultsAndInTheLog(t *testing.T) {
	s := newSession(t, servers.SharedMySQL(t).NewDatabase(t))
	const numbers = "1e0, -0e0, 1e14, 1e15, 1234567890123456.5e0, 1.5e300, 1e-15, 1.5e-16, 5e-324, 1.5e-7, 12345678.1e0, 1.50, 0.000000010"
	for exact, items := range map[bool]string{
		false: numbers,
		true: numbers + ", 12345678.1, DATE'2020-01-02', TIME'-100:02:03.5', TIMESTAMP'2020-01-02 03:04:05', x'00ff', " +
			"CAST(REPEAT('a', 57) AS BINARY), CAST(REPEAT('a', 120) AS BINARY)",
	} {
		s.settings.ExactJSON = exact
		if _, copied, logged := s.read("json", "INSERT INTO t (v) VALUES (JSON_ARRAY("+items+"))"); copied[0] != logged[0] {
			t.Errorf("a result has %s\nand the log has %s", copied[0].Bytes(), logged[0].Bytes())
		}
	}
}

func TestPartialUpdatesOfJSONYieldTheWholeDocument(t *testing.T) {
	s := newSession(t, servers.SharedMySQL(t).NewDatabase(t))
	statements := []string{`INSERT INTO t (v) VALUES (JSON_OBJECT('padding', REPEAT('x', 500), 'a', JSON_ARRAY(1, 'long enough', 3),
		'k"\n,:', JSON_OBJECT('b', 'a string ]', 'é', 2), 'n', 1))`}
	for _, edit := range []string{
		`JSON_SET(v, '$.a[1]', 'short')`, `JSON_REPLACE(v, '$.a[last]', 7, '$.a[last-2]', TRUE)`, `JSON_SET(v, '$."k\\"\\n,:".b', 'c')`,
		`JSON_SET(v, '$.n[0]', 5)`, `JSON_REMOVE(v, '$."k\\"\\n,:"."é"', '$.a[0]')`, `JSON_SET(JSON_REMOVE(v, '$.a[1]'), '$.a[0]', JSON_ARRAY())`,
		`JSON_REMOVE(v, '$.a[0]', '$.n')`, `JSON_SET(v, '$.new', 1, '$.a[5]', 2)`,
	} {
		statements = append(statements, "UPDATE t SET v = "+edit)
	}
	_, _, whole := s.read("json", statements...)
	s.exec("SET binlog_row_value_options = PARTIAL_JSON")
	if _, _, edited := s.read("json", statements...); !slices.Equal(edited, whole) {
		t.Errorf("got %v\nwant %v", edited, whole)
	}
}

func TestDefaultsAreWhatTheServerStores(t *testing.T) {
	onBoth(t, func(t *testing.T, db *servers.MySQLDatabase) {
		s := newSession(t, db)
		for _, definition := range []string{
			"int DEFAULT '1.6'", "int DEFAULT -2.5", "int DEFAULT 0x10", "bigint unsigned DEFAULT 18446744073709551615", "bool DEFAULT TRUE",
			"decimal(5,2) DEFAULT 1.005", "float DEFAULT 0.1", "double(5,1) DEFAULT 1.26", "bit(10) DEFAULT b'101'", "bit(8) DEFAULT 'a'",
			"year DEFAULT '0'", "year DEFAULT 0", "year DEFAULT 70", "date DEFAULT '2020-2-3'", "date DEFAULT 0", "time(1) DEFAULT '-1:02:03.5'",
			"datetime(6) DEFAULT '2020-02-03 04:05:06.7'", "timestamp NULL DEFAULT '2020-02-03'", "char(4) DEFAULT 'a '", "varchar(4) DEFAULT 1.50",
			"binary(3) DEFAULT 'a'", "varbinary(3) DEFAULT x'00ff'", "varchar(3) CHARSET latin1 DEFAULT x'e9'",
			"enum('x','y') DEFAULT 'Y'", "set('x','y') DEFAULT 'y,x'", "set('x') DEFAULT ''",
		} {
			if column, copied, _ := s.read(definition, "INSERT INTO t () VALUES ()"); column.Default != copied[0] {
				t.Errorf("%s is taken for %s, not %s", definition, column.Type.Format(column.Default), column.Type.Format(copied[0]))
			}
		}
	})
}
