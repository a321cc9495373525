package cascade

import (
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

func TestEachKeyThatTheSinkCannotFollowIsAGapUntilAccepted(t *testing.T) {
	tables := catalog.New("seed", catalog.Options{})
	for _, statement := range []string{
		"CREATE DATABASE s CHARSET utf8mb4",
		"CREATE TABLE a (id int PRIMARY KEY, code varchar(5) UNIQUE, tag char(5) COLLATE utf8mb4_bin UNIQUE)",
		"CREATE TABLE b (id int PRIMARY KEY, a int, CONSTRAINT first FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE)",
		"CREATE TABLE c (b int, CONSTRAINT second FOREIGN KEY (b) REFERENCES b (id) ON DELETE CASCADE)",
		"CREATE TABLE d (code varchar(5), CONSTRAINT loose FOREIGN KEY (code) REFERENCES a (code) ON DELETE CASCADE)",
		"CREATE TABLE e (tag char(5) COLLATE utf8mb4_bin, CONSTRAINT moves FOREIGN KEY (tag) REFERENCES a (tag) ON UPDATE CASCADE)",
		"CREATE TABLE f (a int, CONSTRAINT plain FOREIGN KEY (a) REFERENCES a (id))",
		"CREATE TABLE g (a int, CONSTRAINT ignored FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE) ENGINE=MyISAM",
	} {
		tables.Apply(statement, catalog.Session{Version: 80400, Database: "s"})
	}
	list := func(text string) pattern.List {
		parsed, _ := pattern.ParseList(text)
		return parsed
	}
	for name, c := range map[string]struct {
		sink                     change.Cascading
		accepted, tables, column string
		want                     string
	}{
		"topics":                 {sink: change.NoCascades, want: "s.b.first s.c.second s.d.loose s.e.moves"},
		"accepted":               {sink: change.NoCascades, accepted: "s.b.first,s.d", want: "s.c.second s.e.moves"},
		"one level":              {sink: change.DirectDeletes, want: "s.c.second s.d.loose s.e.moves"},
		"mirror":                 {sink: change.AllCascades, want: "s.d.loose"},
		"without the root":       {sink: change.AllCascades, tables: "s.a,s.d"},
		"without the middle":     {sink: change.AllCascades, tables: "s.b,s.d", want: "s.c.second"},
		"without a key's column": {sink: change.AllCascades, tables: "s.d", column: "s.e.tag", want: "s.e.moves"},
	} {
		selection := &source.Selection{Tables: pattern.Filter{Exclude: list(c.tables)}, Columns: pattern.Filter{Exclude: list(c.column)}}
		problems, err := Keys{Settings{c.sink, list(c.accepted)}, selection, tables}.Gaps()
		var got []string
		for _, problem := range problems {
			words := strings.Fields(problem.Message)
			got = append(got, words[len(words)-3])
		}
		if err != nil || !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %v and %v, want %s", name, got, err, c.want)
		}
	}
}

func TestParentOutsideTheOnlyDatabaseIsAGap(t *testing.T) {
	tables := catalog.New("seed", catalog.Options{})
	tables.Apply("CREATE TABLE orders (customer int, CONSTRAINT owner FOREIGN KEY (customer) REFERENCES crm.customers (id) ON DELETE CASCADE)",
		catalog.Session{Version: 80400, Database: "shop"})
	problems, err := Keys{Settings{Sink: change.AllCascades}, &source.Selection{Only: "shop"}, tables}.Gaps()
	if err != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, "crm.customers is in a database that is not captured") {
		t.Fatalf("got %v and %v", problems, err)
	}
}
