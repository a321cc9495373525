//go:build integration

package schema

import (
	"fmt"
	"math"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
)

func TestWithoutEvolutionTheSinkStopsWithTheSQL(t *testing.T) {
	everyDialect(t, Settings{}, func(f *fixture) {
		first, second := topic("t", id), topic("t", id, field(0, "a", "text"))
		if !f.send(change.Delete, first).Missing {
			f.Error("a delete found a table")
		}
		f.sql(f.refused(change.Create, first, "does not exist")[0])
		f.insert(f.replay(first), "1")
		f.sql(f.refused(change.Create, second, "lacks column")[0])
		f.insert(f.replay(second), "2, 'x'")
		f.wantRows("t", "id=1 a=NULL", "id=2 a=x")
	})
}

func TestRequiredColumnsNeedADefaultOrAValue(t *testing.T) {
	everyDialect(t, basic, func(f *fixture) {
		a, stated := field(0, "a", "text not null"), field(0, "stated", "integer not null")
		stated.Default = change.Int(7)
		f.insert(f.send(change.Create, topic("t", id, a)), "1, 'x'")
		f.send(change.Create, topic("t", id, a, stated))

		required := topic("t", id, a, field(0, "b", "integer not null"))
		f.sql(f.refused(change.Create, required, "no default for the existing rows")[0])
		f.replay(required)
		f.sql(f.refused(change.Create, topic("t", id), "is NOT NULL")[0])
		f.insert(f.replay(topic("t", id)), "2")
		f.wantRows("t", "id=1 a=x stated=7 b=NULL", "id=2 a=NULL stated=7 b=NULL")
	})
}

func TestUnquotedNamesFoldAndAnyNameWorks(t *testing.T) {
	everyDialect(t, basic, func(f *fixture) {
		unknown := change.Column{Name: "later", Type: change.Type{Kind: change.Unknown}, Nullable: true}
		table := topic("User", field(0, "Order", "integer"), field(0, "Größe \"`'; --", "text"), unknown)
		f.insert(f.send(change.Create, table), "1, 'x'")
		f.replay(table)
		f.wantRows(map[bool]string{true: "user", false: "User"}[f.Dialect == PostgreSQL], "order=1 größe \"`'; --=x")
		f.refused(change.Create, topic("User", field(0, "order", "integer"), field(0, "ORDER", "integer")), "would share column")
		if created := f.send(change.Create, topic("USER", table.Columns...)).Created; created != f.Dialect.IsMySQL() {
			f.Errorf("a name in another case made a table: %t", created)
		}
	})
}

func TestSourcesThatShareATableAreNamed(t *testing.T) {
	everyDialect(t, basic, func(f *fixture) {
		east, west := topic("t", id), topic("t", id)
		east.Topic, west.Topic = "east", "west"
		f.send(change.Create, east)
		f.send(change.Delete, west)
		f.want(f.send(change.Truncate, east).SharedWith)
		f.send(change.Create, west)
		f.want(f.send(change.Truncate, east).SharedWith, "west")
		f.sql("DROP TABLE t")
		f.send(change.Create, east)
		f.want(f.send(change.Truncate, east).SharedWith)
	})
}

func TestExistingColumnsAreDescribed(t *testing.T) {
	type limits struct {
		base            string
		length, scale   int
		min             int64
		max             uint64
		skip, inexact   bool
		identity, nulls bool
	}
	mySQL := map[string]limits{
		"int AUTO_INCREMENT UNIQUE": {base: "int", min: math.MinInt32, max: math.MaxInt32, identity: true},
		"bigint unsigned NOT NULL":  {base: "bigint", max: math.MaxUint64},
		"decimal(7,2) NOT NULL":     {base: "decimal", length: 7, scale: 2},
		"varchar(5)":                {base: "varchar", length: 5, inexact: true, nulls: true},
		"datetime NOT NULL":         {base: "datetime"},
		"date AS (NULL)":            {base: "date", skip: true, nulls: true},
	}
	definitions := map[Dialect]map[string]limits{
		MySQL: mySQL, MariaDB: mySQL,
		PostgreSQL: {
			"int GENERATED ALWAYS AS IDENTITY":       {base: "int4", min: math.MinInt32, max: math.MaxInt32, identity: true},
			"price":                                  {base: "numeric", length: 7, scale: 2},
			"char(5)":                                {base: "bpchar", length: 5, inexact: true, nulls: true},
			"timestamptz NOT NULL":                   {base: "timestamptz", scale: 6},
			"varchar(5)[] NOT NULL":                  {base: "_varchar"},
			"text GENERATED ALWAYS AS ('a') STORED ": {base: "text", skip: true, nulls: true},
		},
		SQLite: {
			"INTEGER PRIMARY KEY":              {base: "integer", min: math.MinInt64, max: math.MaxInt64, identity: true},
			"DECIMAL(7,2) NOT NULL":            {base: "numeric"},
			"VARCHAR(5) COLLATE NOCASE UNIQUE": {base: "text", inexact: true, nulls: true},
			"REAL AS (1)":                      {base: "real", skip: true, nulls: true},
		},
	}
	everyDialect(t, Settings{}, func(f *fixture) {
		if f.Dialect == PostgreSQL {
			f.sql("CREATE DOMAIN amount AS numeric(7,2); CREATE DOMAIN price AS amount NOT NULL")
		}
		for definition, want := range definitions[f.Dialect] {
			f.sql(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, c %s)", definition))
			c := f.replay(topic("t", id, field(0, "c", "text"))).Columns[1]
			got := limits{c.Base, c.Type.Length, c.Type.Scale, c.Min, c.Max, c.Skip, c.Inexact, c.Identity, c.Nullable}
			if got != want {
				f.Errorf("%s: got %+v, want %+v", definition, got, want)
			}
		}
	})
}
