//go:build integration

package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/dcp"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// Every password here but Couchbase's has this in it, so a part of one is found too.
const planted = "s3cret"

func wantNothingPlanted(t *testing.T, where, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if strings.Contains(line, planted) || strings.Contains(line, dcp.Password) {
			t.Errorf("%s holds a password: %s", where, line)
		}
	}
}

// spoil makes each password wrong.
var spoil = strings.NewReplacer(planted, planted+"-not", dcp.Password, "couch-"+planted).Replace

// plantedServers has a database of each kind, with a row in those that are sources.
type plantedServers struct {
	postgres, postgresCopy *servers.Database
	mysql, mysqlCopy       *servers.MySQLDatabase
	mongodb                *servers.MongoDBDatabase
	couchbase              *rig.Couchbase
	clickhouse             *servers.ClickHouseDatabase
}

func newPlantedServers(t *testing.T) plantedServers {
	s := plantedServers{
		servers.SharedPostgres(t).NewDatabase(t), servers.SharedPostgres(t).NewDatabase(t),
		servers.SharedMySQL(t).NewDatabase(t), servers.SharedMySQL(t).NewDatabase(t),
		servers.SharedMongoDB(t).NewDatabase(t), rig.NewCouchbase(t), servers.SharedClickHouse(t).NewDatabase(t),
	}
	s.postgres.Exec(t, createOrders)
	s.mysql.Exec(t, createOrders)
	s.mongodb.Exec(t, `{"insert": "orders", "documents": [{"_id": 1}]}`)
	return s
}

func TestPlantedPasswordsAreInNoReplyOrLog(t *testing.T) {
	t.Parallel()
	s := newPlantedServers(t)
	binary, err := servers.Binary(t.Context())
	servers.Must(t, err)
	secrets := t.TempDir()
	for name, content := range map[string]string{"right": servers.PostgresPassword, "wrong": spoil(servers.PostgresPassword)} {
		servers.Must(t, os.WriteFile(filepath.Join(secrets, name), []byte(content), 0o600))
		servers.Must(t, os.WriteFile(filepath.Join(secrets, name+".properties"), []byte("password="+content), 0o600))
	}
	const providers = "org.apache.kafka.common.config.provider."
	worker := servers.NewWorker(t, servers.SharedKafka(t), servers.WorkerOptions{
		Command:  []string{"env", "PLANTED=wrong-" + planted, binary, "serve", "--log-level=DEBUG"},
		Password: "api-" + planted,
		Properties: servers.Properties{
			"config.providers": "file,dir,env", "config.providers.file.class": providers + "FileConfigProvider",
			"config.providers.dir.class": providers + "DirectoryConfigProvider", "config.providers.env.class": providers + "EnvVarConfigProvider",
			"ssl.key.password": "key-" + planted, "mistyped.pasword.secret": planted, "rowtide.api.readonly.robot.token": "a-long-token-" + planted,
		},
	})
	call := func(method, path string, body any) servers.Reply {
		t.Helper()
		reply, err := worker.Call(t.Context(), method, path, body)
		servers.Must(t, err)
		wantNothingPlanted(t, method+" "+path, string(reply.Body))
		return reply
	}
	submit := func(name string, config servers.Properties, want int) {
		t.Helper()
		call(http.MethodPut, "/connector-plugins/"+config["connector.class"]+"/config/validate", config.With(servers.Properties{"name": name}))
		if reply := call(http.MethodPut, "/connectors/"+name+"/config", config); reply.Code != want {
			t.Errorf("%s gave %d, want %d: %s", name, reply.Code, want, reply.Body)
		}
	}

	right := s.connectors(t, secrets)
	for name, config := range right {
		wrong := servers.Properties{}
		for property, value := range config {
			wrong[property] = strings.Replace(spoil(value), "right", "wrong", 1)
		}
		submit(name, wrong, http.StatusBadRequest)
		submit(name, config, http.StatusCreated)
	}
	for _, mistake := range mistakenLogins(secrets) {
		submit("mistaken", s.postgres.Connector().With(servers.Properties{"slot.name": "mistaken", "topic.prefix": "mistaken"}).With(mistake), http.StatusBadRequest)
	}
	for name := range right {
		_, err := worker.AwaitState(t.Context(), name, servers.Running)
		servers.Must(t, err)
		for _, part := range []string{"", "/config", "/status", "/tasks", "/tasks/0/status", "/offsets", "/topics"} {
			call(http.MethodGet, "/connectors/"+name+part, nil)
		}
	}
	manageWithPasswords(t, worker)
	for _, path := range []string{"/", "/health", "/metrics", "/connectors?expand=info&expand=status"} {
		call(http.MethodGet, path, nil)
	}
	servers.Must(t, worker.Stop())
	wantNothingPlanted(t, "the log", worker.Log())
}

// connectors returns configs that work, until their passwords are spoiled.
func (s plantedServers) connectors(t *testing.T, secrets string) map[string]servers.Properties {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != planted {
			http.Error(w, `{"error_code": 401, "message": "Unauthorized"}`, http.StatusUnauthorized)
			return
		}
		if request.Method == http.MethodGet {
			fmt.Fprint(w, "[]")
			return
		}
		fmt.Fprint(w, `{"id": 1}`)
	}))
	t.Cleanup(registry.Close)
	source := func(name string, changes servers.Properties) servers.Properties {
		return s.postgres.Connector().With(servers.Properties{"slot.name": s.postgres.Name + name, "topic.prefix": s.postgres.Name + name}).With(changes)
	}
	avro := servers.Properties{"value.converter": "io.confluent.connect.avro.AvroConverter"}
	topics := servers.Properties{"topics": s.postgres.Name + ".public.orders"}
	return map[string]servers.Properties{
		"postgres":  s.postgres.Connector(),
		"mysql":     s.mysql.Connector(),
		"mongodb":   s.mongodb.Connector(),
		"couchbase": s.couchbase.Connector(),
		"file":      source("f", servers.Properties{"database.password": "${file:" + secrets + "/right.properties:password}"}),
		"direct":    source("d", servers.Properties{"database.password": "${dir:" + secrets + ":right}", "sink.url": s.postgresCopy.URL()}),
		"registry": source("r", avro.With(servers.Properties{
			"value.converter.schema.registry.url": registry.URL, "value.converter.basic.auth.user.info": "app:" + planted,
		})),
		"registry-url": source("u", avro.With(servers.Properties{
			"value.converter.schema.registry.url": strings.Replace(registry.URL, "//", "//app:"+planted+"@", 1),
		})),
		"sql-sink":        s.mysqlCopy.Sink().With(topics).With(servers.Properties{"schema.evolution": "basic"}),
		"clickhouse-sink": s.clickhouse.Sink().With(topics),
	}
}

// mistakenLogins are refused, each for a password that is wrong, misplaced or malformed.
func mistakenLogins(secrets string) []servers.Properties {
	notAStore := filepath.Join(secrets, "right")
	sasl := servers.Properties{"producer.override.security.protocol": "SASL_PLAINTEXT", "producer.override.sasl.mechanism": "PLAIN"}
	oauth := sasl.With(servers.Properties{"producer.override.sasl.mechanism": "OAUTHBEARER"})
	const endpoint = "producer.override.sasl.oauthbearer.token.endpoint.url"
	return []servers.Properties{
		{"database.password": "${env:PLANTED}"},
		{"database.port": "${env:PLANTED}"},
		{"database.user": "${env:PLANTED}"},
		{"database.sslkey": notAStore, "database.sslpassword": planted},
		{"sink.url": "postgres://app:" + planted + "%zz/?@127.0.0.1/copy"},
		{"sink.url": "nosuch://app:" + planted + "@127.0.0.1/copy"},
		{"producer.override.security.protocol": "SSL", "producer.override.ssl.keystore.location": notAStore, "producer.override.ssl.keystore.password": planted},
		{"producer.override.security.protocol": "SSL", "producer.override.ssl.keystore.key": planted},
		sasl.With(servers.Properties{"producer.override.sasl.jaas.config": `Module required password="` + planted}),
		oauth.With(servers.Properties{endpoint: "https://app:" + planted + "@127.0.0.1/token"}),
		oauth.With(servers.Properties{endpoint: "file:" + notAStore, "producer.override.sasl.oauthbearer.client.credentials.client.secret": planted}),
	}
}

func manageWithPasswords(t *testing.T, worker *servers.Worker) {
	address, err := url.Parse(worker.URL())
	servers.Must(t, err)
	address.User = url.UserPassword("operator", "api-"+planted)
	right := address.String()
	runPlanted(t, true, "snapshot", "postgres", "public.orders", "--wait", "--url", right)
	runPlanted(t, true, "resync", "direct", "--url", right)
	for _, wrong := range []string{spoil(right), strings.Replace(right, "@", "%zz@", 1)} {
		runPlanted(t, false, "snapshot", "postgres", "--url", wrong)
		runPlanted(t, false, "resync", "direct", "--url", wrong)
		runPlanted(t, false, "migrate", "--from", right, "--to", wrong)
	}
	runPlanted(t, false, "migrate", "--from", right, "--to", right, "--dry-run")
}

// runPlanted runs a command to its end, and looks at all that it printed and stored.
func runPlanted(t *testing.T, succeeds bool, arguments ...string) {
	t.Helper()
	command := servers.NewCommand(t, arguments...)
	ctx, cancel := context.WithTimeout(t.Context(), servers.Patience)
	defer cancel()
	status, err := command.Wait(ctx)
	servers.Must(t, err)
	if succeeds != (status == servers.ExitSucceeded) {
		t.Errorf("%q ended with status %d: %s", arguments, status, command.Log())
	}
	wantNothingPlanted(t, fmt.Sprintf("the output of %q", arguments), command.Log())

	state := os.DirFS(filepath.Join(command.Folder(), "rowtide"))
	servers.Must(t, fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil {
			return nil // The command kept no state.
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("the state in %s has the mode %v", path, info.Mode())
		}
		content, _ := fs.ReadFile(state, path) // A folder has none.
		wantNothingPlanted(t, path, string(content))
		return err
	}))
}

func TestPlantedPasswordsAreInNoOutputOrStateOfACommand(t *testing.T) {
	t.Parallel()
	s := newPlantedServers(t)
	const debug, once = "--log-level=DEBUG", "--until-caught-up"
	for _, ends := range [][2]string{
		{s.postgres.URL(), s.mysqlCopy.URL()}, {s.mysql.URL(), s.clickhouse.URL()}, {s.mongodb.URL(), s.postgresCopy.URL()},
	} {
		source, sink := ends[0], ends[1]
		runPlanted(t, true, "run", debug, once, source, sink)
		runPlanted(t, true, "verify", debug, source, sink)
		runPlanted(t, false, "check", spoil(source), spoil(sink))
		runPlanted(t, false, "run", debug, once, source, spoil(sink))
		runPlanted(t, false, "verify", debug, spoil(source), sink)
		runPlanted(t, false, "remove", "--yes", source, spoil(sink))
	}
	runPlanted(t, true, "run", debug, once, s.mysql.URL())
	runPlanted(t, true, "check", s.couchbase.URL())
	runPlanted(t, false, "check", spoil(s.couchbase.URL()))

	for _, scheme := range []string{"postgres", "mysql", "mongodb", "couchbase", "clickhouse", "kafka", "nosuch"} {
		for _, login := range []string{"app:" + planted + "%zz", "app:" + planted + "/#?" + planted} {
			malformed := scheme + "://" + login + "@127.0.0.1:port/shop"
			runPlanted(t, false, "check", malformed)
			runPlanted(t, false, "check", s.postgres.URL(), malformed)
		}
	}
	source := s.postgres.URL()
	for _, misuse := range [][]string{
		{source}, {"run", source, source, source}, {"serve", source}, {"version", source},
		{"run", "--nosuch=" + source}, {"verify", "--wait", source},
	} {
		runPlanted(t, false, misuse...)
	}
}
