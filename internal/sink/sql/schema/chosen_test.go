package schema

import (
	"strings"
	"testing"
)

func TestChosenTypeIsSpelledAsItsCatalogDoesOrRefused(t *testing.T) {
	for _, test := range []struct {
		dialect    Dialect
		text, want string
	}{
		{PostgreSQL, "TimestampTZ(3)", "timestamp(3) with time zone"},
		{PostgreSQL, "timestamp(3)  with time zone", "timestamp(3) with time zone"},
		{PostgreSQL, "decimal(9)[]", "numeric(9,0)[]"},
		{PostgreSQL, "inet", "inet"},
		{PostgreSQL, "int(5)", "leave out the length"},
		{PostgreSQL, "char", "give it a length"},
		{PostgreSQL, "serial", "choose one of"},
		{MySQL, "boolean", "tinyint(1)"},
		{MySQL, "decimal(9, 2) unsigned", "decimal(9,2) unsigned"},
		{MySQL, "int[]", "choose one of"},
		{MariaDB, "json", "longtext"},
		{SQLite, "text", "TEXT"},
		{SQLite, "varchar(5)", "choose one of"},
	} {
		chosen, err := parseChosen(test.text)
		canonical, objection := test.dialect.canonical(chosen)
		if err != nil || objection == "" && canonical.String() != test.want || objection != "" && !strings.HasPrefix(objection, test.want) {
			t.Errorf("%s in %s gave %s, %q, %v", test.text, test.dialect, canonical, objection, err)
		}
	}
}
