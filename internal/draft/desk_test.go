package draft_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/draft"
	"github.com/rowtide/rowtide/internal/pattern"
)

func newDesk(t *testing.T, worker config.Values) draft.Desk {
	t.Helper()
	defaults, report := connector.NewDefaults(worker)
	if err := report.Problems.Err(); err != nil {
		t.Fatal(err)
	}
	return draft.Desk{Worker: defaults}
}

// with returns a copy of a config that has pairs of further names and values.
func with(values map[string]string, pairs ...string) config.Values {
	more := maps.Clone(values)
	for pair := range slices.Chunk(pairs, 2) {
		more[pair[0]] = pair[1]
	}
	return more
}

func choice(schema, table string, excluded ...string) draft.Choice {
	return draft.Choice{Name: draft.Name{Schema: schema, Table: table}, Excluded: excluded}
}

// expect compares a reply, as JSON, with the parts that it must have.
func expect[Reply any](t *testing.T, reply Reply, err error, parts ...string) {
	t.Helper()
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err != nil || encoder.Encode(reply) != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text.String(), absent) == negated {
			t.Errorf("want %s in %.4000s", part, &text)
		}
	}
}

var shop = config.Values{
	"connector.class": "Postgres", "database.hostname": "localhost", "database.user": "cdc", "database.password": "hunter2",
	"database.dbname": "shop",
}

func TestEveryClassHasAFormThatAsksForLittle(t *testing.T) {
	forms := draft.AllForms(true)
	asked, classes := map[string]string{}, map[string]bool{}
	for _, form := range slices.Concat(forms.Sources, forms.Destinations) {
		var labels []string
		for _, group := range form.Groups {
			for _, field := range group.Fields {
				if field.Essential {
					labels = append(labels, field.Label)
				} else if field.Required {
					t.Errorf("%s requires %s without asking for it", form.ID, field.Name)
				}
				if strings.HasSuffix(field.Name, "password") && !field.Secret {
					t.Errorf("%s is not marked secret", field.Name)
				}
			}
		}
		asked[form.ID], classes[cmp.Or(form.Preset["connector.class"], form.Preset["sink.connector.class"])] = strings.Join(labels, ","), true
	}
	want := map[string]string{
		"postgresql": "Host,Port,User,Password,Database", "mysql": "Host,Port,User,Password", "mariadb": "Host,Port,User,Password",
		"mongodb": "Connection string,User,Password", "couchbase": "Nodes,User,Password,Bucket",
		"kafka": "", "mirror": "URL", "sql": "JDBC URL,User,Password", "clickhouse": "URL,User,Password",
	}
	if !maps.Equal(asked, want) {
		t.Errorf("the forms ask for %v", asked)
	}
	for _, class := range connector.Classes() {
		if !classes[class.Name] {
			t.Errorf("%s has no form", class.Name)
		}
	}
	expect(t, forms.Sources[0], nil, `"name":"unwrapCdc"`)
	expect(t, forms.Sources[4], nil, `"id":"couchbase"`, `!"name":"unwrapCdc"`)
	expect(t, draft.AllForms(false).Destinations, nil, `!"id":"kafka"`, `"name":"sink.connection.url"`, `"sink.insert.mode":"upsert"`, "!:null")
}

func TestConfigGetsNamesOfItsOwnAndShowsNoSecret(t *testing.T) {
	desk := newDesk(t, nil)
	desk.Stored = map[string]config.Values{"shop": {}, "other": {"topic.prefix": "shop_2"}}
	users := choice("public", "users", "ssn")
	users.Types = map[string]string{"country": "char(2)"}
	result, err := desk.Config(t.Context(), draft.Draft{
		Config:      with(shop, "sink.url", "postgres://copy:hunter2@localhost/replica", "table.exclude.list", "x", "column.exclude.list", ".*pin"),
		Destination: "mirror", Tables: []draft.Choice{users, choice("public", "orders")},
	})
	expect(t, result, err, "!hunter2")
	want := config.Values{
		"name": "shop_3", "topic.prefix": "shop_3", "slot.name": "rowtide_shop_3", "publication.name": "rowtide_shop_3",
		"table.include.list": `(?-i)public\.(orders|users)`, "table.exclude.list": "", "column.exclude.list": `.*pin,(?-i)public\.users\.ssn`,
		"sink.column.type.public.users.country": "char(2)",
	}
	if !maps.Equal(result.Derived, want) {
		t.Errorf("derived %v", result.Derived)
	}
}

func TestMaskStandsForAStoredSecretOnlyAtTheSameHost(t *testing.T) {
	desk := newDesk(t, nil)
	desk.Stored = map[string]config.Values{"shop": with(shop, "name", "shop")}
	edited := with(shop, "name", "shop", "database.password", config.Mask)
	result, err := desk.Config(t.Context(), draft.Draft{Config: edited})
	expect(t, result, err, `"derived":{}`, "!hunter2")
	if _, err := desk.Check(t.Context(), draft.Draft{Config: with(edited, "database.hostname", "127.0.0.1")}); err == nil {
		t.Error("the stored password was taken to another host")
	}
	findings, err := desk.Check(t.Context(), draft.Draft{Config: with(shop, "name", "shop")})
	expect(t, findings, err, `{"property":"name","cause":"a connector is named shop already","remedy":"choose another name"`)
}

func TestDestinationThatIsNotGivenIsAProblem(t *testing.T) {
	for destination, property := range map[string]string{"mirror": "sink.url", "sql": "sink.connection.url", "kafka": "bootstrap.servers"} {
		findings, err := newDesk(t, nil).Check(t.Context(), draft.Draft{Config: shop, Destination: destination})
		expect(t, findings, err, `"property":"`+property+`"`)
	}
}

func TestMalformedDraftIsRefused(t *testing.T) {
	for want, malformed := range map[string]draft.Draft{
		"connector.class":       {},
		"destination cannot be": {Config: shop, Destination: "s3"},
		"needs a schema":        {Config: shop, Tables: []draft.Choice{choice("", "users")}},
		"no columns":            {Config: config.Values{"connector.class": "MongoDb"}, Tables: []draft.Choice{choice("a", "b", "c")}},
		"of a source":           {Config: config.Values{"connector.class": "JdbcSink"}, Destination: "kafka"},
	} {
		if _, err := newDesk(t, nil).Config(t.Context(), malformed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestListsMatchTheChosenNamesAndNoOthers(t *testing.T) {
	desk := newDesk(t, nil)
	name := rapid.StringOfN(rapid.RuneFrom([]rune("aAQEu.,\\|()[]{}$^*+?#&-:; \t\n\u00a0\u2028é😀")), 1, 4, -1)
	rapid.Check(t, func(r *rapid.T) {
		schema, names := name.Draw(r, "schema"), rapid.SliceOfNDistinct(name, 2, 6, rapid.ID).Draw(r, "names")
		chosen := names[:len(names)/2]
		var tables []draft.Choice
		for _, table := range chosen {
			tables = append(tables, choice(schema, table))
		}
		tables[0].Excluded = chosen
		result, err := desk.Config(t.Context(), draft.Draft{Config: shop, Tables: tables})
		if err != nil {
			r.Fatal(err)
		}
		for property, owner := range map[string]string{"table.include.list": schema, "column.exclude.list": tables[0].String()} {
			var list pattern.List
			declared := config.Declarations{{Properties: []config.Property{{Name: property, Value: config.Patterns.Into(&list)}}}}
			if err := declared.Apply(result.Derived, config.Providers{}).Problems.Err(); err != nil {
				r.Fatal(err)
			}
			for _, member := range names {
				if matched, _ := list.Match(owner + "." + member); matched != slices.Contains(chosen, member) {
					r.Fatalf("%s=%s gives %v for %q", property, result.Derived[property], matched, member)
				}
			}
		}
	})
}
