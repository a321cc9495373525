//go:build integration && soak

package console

import (
	"context"
	"fmt"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// An end is a source or a destination as the wizard asks for it.
type end struct {
	kind string
	// fields holds the text for each label.
	fields map[string]string
}

func (p *page) enter(e end) {
	p.t.Helper()
	p.press("radio", e.kind)
	for label, text := range e.fields {
		p.fill("textbox", label, text)
	}
}

// createByEssentials passes every step with one table ticked, and waits until that has been copied.
func createByEssentials(t *testing.T, source end, namespace string, destination end) *page {
	t.Helper()
	p := open(t, newWorker(t), "new")
	p.enter(source)
	p.screen("wizard-" + source.kind + "-source")
	p.proceed("Tables")
	p.press("button", "Tick none that match")
	p.press("checkbox", namespace+".people")
	p.press("button", "Show "+namespace+".people")
	p.read("region", "Preview", "Ada")
	p.screen("wizard-" + source.kind + "-tables")
	p.proceed("Destination")
	p.enter(destination)
	p.screen("wizard-" + source.kind + "-destination")
	p.proceed("Types")
	p.read("region", namespace+".people")
	p.screen("wizard-" + source.kind + "-types")
	p.proceed("Review")
	p.press("button", "Create pipeline")
	p.read("table", "Tables", "people")
	return p
}

func awaitAda(t *testing.T, target *targets.Target, table string) {
	t.Helper()
	servers.Eventually(t, func(ctx context.Context) error {
		name, err := target.Value(ctx, "SELECT name FROM "+table)
		if err == nil && name != "Ada" {
			return fmt.Errorf("%s holds %q", table, name)
		}
		return err
	})
}

func peopleIn(t *testing.T, kind string, server *servers.MySQL) (source end, database string) {
	t.Helper()
	people := server.NewDatabase(t)
	people.Exec(t, "CREATE TABLE people (id int PRIMARY KEY, name text); INSERT INTO people VALUES (1, 'Ada')")
	config := people.Connector()
	return end{kind, map[string]string{
		"Host": servers.Host, "Port": config["database.port"], "User": config["database.user"], "Password": config["database.password"],
	}}, people.Name
}

func TestSoakWizardNeedsOnlyTheEssentialsOfEachEnd(t *testing.T) {
	t.Run("MySQL to ClickHouse", func(t *testing.T) {
		source, database := peopleIn(t, "MySQL", servers.SharedMySQL(t))
		target := targets.New(t, targets.ClickHouse)
		createByEssentials(t, source, database, end{"ClickHouse", map[string]string{"URL": target.URL}})
		awaitAda(t, target, "people")
	})
	t.Run("MariaDB to a JDBC sink", func(t *testing.T) {
		source, database := peopleIn(t, "MariaDB", servers.SharedMariaDB(t))
		target := targets.New(t, targets.Postgres)
		createByEssentials(t, source, database, end{"JDBC sink", map[string]string{
			"JDBC URL": target.Sink["connection.url"], "User": servers.PostgresUser, "Password": servers.PostgresPassword,
		}})
		awaitAda(t, target, "mariadb_"+database+"_people")
	})
	t.Run("MongoDB to a mirror", func(t *testing.T) {
		source, target := servers.SharedMongoDB(t).NewDatabase(t), targets.New(t, targets.Postgres)
		source.Exec(t, `{"insert": "people", "documents": [{"_id": 1, "name": "Ada"}]}`)
		createByEssentials(t, end{"MongoDB", map[string]string{
			"Connection string": source.Connector()["mongodb.connection.string"], "User": servers.MongoDBCaptureUser, "Password": servers.MongoDBPassword,
		}}, source.Name, end{"SQL mirror", map[string]string{"URL": target.URL}})
		awaitAda(t, target, "people")
	})
	t.Run("Couchbase to Kafka", func(t *testing.T) {
		source := rig.NewCouchbase(t)
		servers.Must(t, source.Run(t.Context(), "create people\n"+`set people ada {"name":"Ada"}`))
		config := source.Connector()
		p := createByEssentials(t, end{"Couchbase", map[string]string{
			"Nodes": source.Address(), "User": config["couchbase.username"], "Password": config["couchbase.password"], "Bucket": source.Bucket(),
		}}, source.Scope, end{kind: "Kafka"})
		p.press("link", "Topics")
		p.press("link", source.Bucket()+"."+source.Scope+".people")
		p.read("table", "Records", "ada")
	})
}

func TestSoakChosenTypesHoldDirectlyAndBehindKafka(t *testing.T) {
	const chosen = "SELECT character_maximum_length = 80 FROM information_schema.columns WHERE table_name LIKE '%customers' AND column_name = 'name'"
	t.Run("the wizard's JDBC sink", func(t *testing.T) {
		shop := newShop(t)
		target := shop.Server.NewDatabase(t)
		p := open(t, newWorker(t), "new")
		p.describe(shop, servers.PostgresUser, servers.PostgresPassword)
		p.proceed("Tables")
		p.proceed("Destination")
		p.enter(end{"JDBC sink", map[string]string{
			"JDBC URL": target.Sink()["connection.url"], "User": servers.PostgresUser, "Password": servers.PostgresPassword,
		}})
		p.proceed("Types")
		p.fill("textbox", "Type of name", "varchar(80)")
		p.proceed("Review")
		p.press("button", "Create pipeline")
		awaitSQL(t, target, chosen)
	})
	for _, unwrapped := range []string{"false", "true"} {
		t.Run("a sink connector, with unwrapCdc "+unwrapped, func(t *testing.T) {
			shop, worker := newShop(t), newWorker(t)
			target, topic := shop.Server.NewDatabase(t), shop.Name+".public.customers"
			table := map[string]string{"false": "public.customers", "true": topic}[unwrapped]
			register(t, worker, "shop", shop, servers.Properties{"unwrapCdc": unwrapped})
			servers.Must(t, worker.Register(t.Context(), "copy", target.Sink().With(servers.Properties{
				"topics": topic, "collection.name.format": "customers", "schema.evolution": "basic", "column.type." + table + ".name": "varchar(80)",
			})))
			awaitSQL(t, target, chosen)
		})
	}
}
