//go:build integration && soak

package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/dcp"
	"github.com/rowtide/rowtide/test/servers"
)

const (
	stackFolder = "../../deploy/compose/"
	// The stack has one user and one password everywhere. The ClickHouse server takes no other password than this.
	user     = "rowtide"
	password = servers.ClickHousePassword
)

// The servers stand where the containers would, and only the connectors' addresses change, but for the logins of MongoDB
// and Couchbase. Those two get the stack's documents without its scripts, which need the images' own programs.
func TestSoakComposeStackFillsClickHouseAndTheReplica(t *testing.T) {
	postgres := servers.NewPostgres(t, servers.PostgresOptions{})
	postgres.Admin().Exec(t, "CREATE ROLE "+user+" SUPERUSER LOGIN PASSWORD '"+password+"'")
	demo, err := postgres.CreateDatabase(t.Context(), "demo")
	servers.Must(t, err)
	demo.Exec(t, read(t, "../../internal/demo/schema.sql")+read(t, "seeds/postgres.sql"))
	mysql := seedMySQL(t, servers.MySQLOptions{}, "inventory", "seeds/mysql.sql")
	mariadb := seedMySQL(t, servers.MySQLOptions{MariaDB: true}, "billing", "seeds/mariadb.sql")
	mongodb := &servers.MongoDBDatabase{Server: servers.NewMongoDB(t, servers.MongoDBOptions{}), Name: "catalog"}
	for document := range strings.Lines(read(t, "seeds/reviews.jsonl")) {
		mongodb.Exec(t, `{"insert": "reviews", "documents": [`+document+`]}`)
	}
	couchbase := dcp.New(t, dcp.Options{})
	couchbase.CreateCollection("_default.employees")
	for i, document := range strings.Split(strings.TrimSpace(read(t, "seeds/employees.jsonl")), "\n") {
		couchbase.Set("_default.employees", fmt.Sprint("employee-", i+1), document)
	}
	clickhouse := servers.NewClickHouse(t, servers.ClickHouseAccount{Name: user, Grants: []string{"GRANT ALL ON *.*"}})

	local := func(port int) servers.Properties {
		return servers.Properties{"database.hostname": servers.Host, "database.port": strconv.Itoa(port)}
	}
	worker := serve(t, map[string]servers.Properties{
		"postgres": local(postgres.Port()),
		"mysql":    local(mysql.Server.Port()),
		"mariadb":  local(mariadb.Server.Port()),
		"mongodb": {
			"mongodb.connection.string": "mongodb://" + mongodb.Server.Address() + "/?replicaSet=rs0",
			"mongodb.user":              servers.MongoDBCaptureUser, "mongodb.password": servers.MongoDBPassword,
		},
		"couchbase": {
			"couchbase.seed.nodes": couchbase.Address(), "couchbase.username": dcp.User, "couchbase.password": dcp.Password,
			"couchbase.bucket": dcp.Bucket, "couchbase.topic": "sourcedb.${scope}.${collection}",
		},
		"clickhouse":     {"connection.url": "clickhouse://" + clickhouse.Address() + "/cdc"},
		"orders-replica": {"connection.url": "jdbc:postgresql://" + postgres.Address() + "/replica"},
	})

	want := func(query, rows string) {
		t.Helper()
		servers.Eventually(t, func(ctx context.Context) error {
			if got, err := clickhouse.Admin().Rows(ctx, query); fmt.Sprint(got) != rows {
				return fmt.Errorf("%s gave %v (%w), want %s", query, got, err, rows)
			}
			return nil
		})
	}
	want("SELECT name FROM cdc.users FINAL WHERE id = 1", "[[Ada]]")
	want("SELECT file_name FROM cdc.file_uploads_live", "[[notes.txt]]")
	want("SELECT sum(stock) FROM cdc.products_live", "[[165]]")
	want("SELECT status FROM cdc.invoices_live ORDER BY id", "[[paid] [open]]")
	want("SELECT sum(stars) FROM cdc.reviews_live", "[[12]]")
	want("SELECT sum(salary) FROM cdc.employees_live", "[[464000]]")

	demo.Exec(t, "UPDATE orders SET status = 'shipped' WHERE id = 1")
	mysql.Exec(t, "DELETE FROM products WHERE name = 'Oar'")
	mariadb.Exec(t, "UPDATE invoices SET status = 'paid'")
	mongodb.Exec(t, `{"delete": "reviews", "deletes": [{"q": {"_id": 1}, "limit": 1}]}`)
	couchbase.Delete("_default.employees", "employee-1")
	want("SELECT status FROM cdc.orders_live ORDER BY id", "[[shipped] [placed]]")
	want("SELECT sum(stock) FROM cdc.products_live", "[[151]]")
	want("SELECT status FROM cdc.invoices_live ORDER BY id", "[[paid] [paid]]")
	want("SELECT sum(stars) FROM cdc.reviews_live", "[[7]]")
	want("SELECT sum(salary) FROM cdc.employees_live", "[[373000]]")
	replica := &servers.Database{Server: postgres, Name: "replica"}
	servers.Eventually(t, func(ctx context.Context) error {
		_, err := servers.Query[int](ctx, replica, "SELECT id FROM orders WHERE status = 'shipped' AND amount = 99.99")
		return err
	})
	servers.NewCommand(t, "health", "--url", worker).WantExit(t, servers.ExitSucceeded)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(stackFolder + path)
	servers.Must(t, err)
	return string(content)
}

// seedMySQL first does what the image's entry point does.
func seedMySQL(t *testing.T, options servers.MySQLOptions, name, seed string) *servers.MySQLDatabase {
	t.Helper()
	database := &servers.MySQLDatabase{Server: servers.NewMySQL(t, options), Name: name}
	database.Server.Admin().Exec(t, fmt.Sprintf("CREATE DATABASE %s; CREATE USER %s IDENTIFIED BY '%s'; GRANT ALL ON %[1]s.* TO %[2]s",
		name, user, password))
	database.Exec(t, read(t, seed))
	return database
}

// serve runs the image's worker file, on loopback, with the stack's connectors. It returns the worker's address.
func serve(t *testing.T, overrides map[string]servers.Properties) string {
	t.Helper()
	t.Setenv("ROWTIDE_BOOTSTRAP_SERVERS", servers.NewKafka(t, servers.KafkaOptions{}).Address())
	t.Setenv("ROWTIDE_PASSWORD", password)
	folder := t.TempDir()
	write := func(name string, content []byte) string {
		servers.Must(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
		return filepath.Join(folder, name)
	}
	settings := strings.Replace(read(t, "../docker/worker.properties"), "http://:8083", "http://"+servers.Host+":0", 1)
	arguments := []string{"serve", write("worker.properties", []byte(settings))}
	for name, override := range overrides {
		var connector servers.Registration
		servers.Must(t, json.Unmarshal([]byte(read(t, "connectors/"+name+".json")), &connector))
		connector.Config = connector.Config.With(override)
		content, err := json.Marshal(connector)
		servers.Must(t, err)
		arguments = append(arguments, write(name+".json", content))
	}
	worker := servers.NewCommand(t, arguments...)
	var address []string
	servers.Eventually(t, func(context.Context) error {
		if address = serving.FindStringSubmatch(worker.Log()); address == nil {
			return errors.New("the worker is not serving")
		}
		return nil
	})
	return address[1]
}

var serving = regexp.MustCompile(`msg=serving .*url=(\S+)`)
