//go:build integration

package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// repeated returns enough events for COPY.
func repeated(each func(i int) event) (events []event) {
	for i := range manyRows {
		events = append(events, each(i))
	}
	return events
}

// spelled returns a table whose values reach the target in the very spelling that they are given.
func spelled(name string) *change.Table {
	table := newTable(name, "*id int", "value text")
	table.Columns[1].Type.Kind = change.Opaque
	return table
}

// The server's own reading of each text is the judge.
func TestBinaryFormsHoldTheValuesOfTheirTexts(t *testing.T) {
	d := newDatabase(t, schema.PostgreSQL)
	d.exec("CREATE EXTENSION citext", "CREATE TYPE mood AS ENUM ('glad', 'möde')", "CREATE DOMAIN count AS int CHECK (VALUE > 0)")
	f := d.open(d.connector(nil))
	long := strings.Repeat("123456789", 40)
	for n, c := range []struct {
		sql string
		// The values of packed go in binary, and each of declined has its rows sent as text.
		packed, declined []string
	}{
		{"bool", []string{"0", "1"}, []string{"yes"}},
		{"int2", []string{"-32768", "32767", "0"}, []string{" 1"}},
		{"int4", []string{"-2147483648", "2147483647", "-1"}, nil},
		{"int8", []string{"-9223372036854775808", "9223372036854775807"}, nil},
		{"count", []string{"7"}, nil},
		{"float4", []string{"0.10000000149011612", "-0", "1.401298464324817e-45", "3.4028234663852886e+38", "NaN", "-Infinity"}, nil},
		{"float8", []string{"0.1", "-0", "5e-324", "1.7976931348623157e+308", "NaN", "Infinity"}, []string{"0e5"}},
		{"numeric", []string{
			"0", "0.000", "-0.0", "1", "-12.50", "9999", "10000", "100000000", "0.00001", "-0.00010000", "12345.6789", "NaN", long + "." + long,
		}, []string{"Infinity", "1e5", ".5"}},
		{"text", []string{"", "a\tb\\N\n ünï😀"}, nil},
		{"citext", []string{"Aa"}, nil},
		{"mood", []string{"glad", "möde"}, nil},
		{"json", []string{`{"b": 1,  "b": 2}`}, nil},
		{"jsonb", []string{`{"b": 1.50, "a": ["é"]}`, "null"}, nil},
		{"uuid", []string{"00112233-4455-6677-8899-aabbccddEEFF"}, []string{"00112233445566778899aabbccddeeff"}},
		{"bytea", []string{`\x`, `\x00ff5c`}, []string{"00ff"}},
		{"date", []string{"0001-01-01", "1999-12-31", "2000-01-01", "2024-02-29", "9999-12-31", "infinity", "-infinity"},
			[]string{"0044-03-15 BC", "10000-01-01"}},
		{"time", []string{"00:00:00", "23:59:59.999999", "12:00:00.5"}, []string{"24:00:00", "12:00:00.1234567"}},
		{"timestamp", []string{"0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.000001", "infinity", "-infinity"},
			[]string{"0044-03-15 12:00:00 BC", "294276-12-31 23:59:59"}},
		{"timestamptz", []string{"2026-08-01 12:00:00.25+00", "-infinity"}, []string{"2026-08-01 12:00:00+02", "0044-03-15 12:00:00+00 BC"}},
		{"inet", nil, []string{"10.0.0.1/8"}},
		{"text[]", nil, []string{"{\"a\tb\r\n\",\"\\\\N\"}"}},
	} {
		sets := [][]string{c.packed}
		for _, odd := range c.declined {
			sets = append(sets, append([]string{odd}, c.packed...))
		}
		for set, texts := range sets {
			if len(texts) == 0 {
				continue
			}
			table := spelled(fmt.Sprintf("values_%d_%d", n, set))
			d.exec("CREATE TABLE " + table.Name + " (id int PRIMARY KEY, value " + c.sql + ")")
			for turn, write := range []func(*change.Table, ...any) event{create, put} {
				var wanted []string
				f.commit(repeated(func(i int) event {
					place := (i + turn) % (len(texts) + 1)
					if place == len(texts) {
						wanted = append(wanted, fmt.Sprintf("(%d, NULL)", i))
						return write(table, i, nil)
					}
					wanted = append(wanted, fmt.Sprintf("(%d, %s::%s)", i, d.dialect.Text(texts[place]), c.sql))
					return write(table, i, texts[place])
				})...)
				const shown = "SELECT id, value::text FROM "
				d.expect(shown+table.Name, d.rows(shown+"(VALUES "+strings.Join(wanted, ", ")+") wanted (id, value)")...)
			}
			if want := map[bool]copying{true: inText}[set > 0 && c.packed != nil]; f.copyingOf(table) != want {
				t.Errorf("%s from %q on: got way %d of copying, want %d", c.sql, texts[0], f.copyingOf(table), want)
			}
		}
	}
}

func (f *feed) copyingOf(table *change.Table) (last copying) {
	for _, l := range f.writer.(*writer).layouts {
		if strings.HasSuffix(l.table, f.dialect.Quote(table.Name)) {
			last = max(last, l.copying)
		}
	}
	return last
}

func TestColumnThatIsRetypedUnderTheSinkGetsTheSameValues(t *testing.T) {
	d := newDatabase(t, schema.PostgreSQL)
	f := d.open(d.connector(nil))
	for _, sql := range []string{"real", "bigint", "smallint", "numeric", "text"} {
		table := newTable("now_"+sql, "*id int", "value int")
		f.commit(create(table, -1, 0))
		d.exec("ALTER TABLE " + table.Name + " ALTER value TYPE " + sql)
		f.commit(repeated(func(i int) event { return create(table, i, 7) })...)
		d.expect("SELECT value::text, count(*) FROM "+table.Name+" GROUP BY 1", "0|1", fmt.Sprint("7|", manyRows))
	}
}

func TestValueThatCopyRejectsIsNamed(t *testing.T) {
	d := newDatabase(t, schema.PostgreSQL)
	for _, bad := range [][2]string{{"date", "2026-02-30"}, {"float8", "1e-400"}, {"jsonb", "{"}} {
		table := spelled("bad_" + bad[0])
		d.exec("CREATE TABLE " + table.Name + " (id int PRIMARY KEY, value " + bad[0] + ")")
		events := repeated(func(i int) event { return create(table, i, nil) })
		events[200] = create(table, 200, bad[1])
		d.expectError(d.open(d.connector(nil)).try(events...), fault.BadRecord, "id=200")
	}
}

func TestRowLevelSecurityDoesNotStopBulkInserts(t *testing.T) {
	d := newDatabase(t, schema.PostgreSQL)
	d.exec("CREATE TABLE parents (id int PRIMARY KEY, name text)", "ALTER TABLE parents ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY open ON parents USING (true)", "CREATE ROLE guarded", "GRANT ALL ON parents TO guarded",
		"GRANT ALL ON SCHEMA public TO guarded")
	d.url = strings.Split(d.url, "?")[0] + "?options=-c%20role=guarded"
	d.open(d.connector(config.Values{"insert.mode": "insert"})).commit(repeated(func(i int) event { return create(parents, i, "") })...)
	d.expect("SELECT count(*) FROM parents", fmt.Sprint(manyRows))
}
