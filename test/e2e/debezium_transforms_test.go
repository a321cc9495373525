//go:build integration

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestOutboxRecipeDoesWhatItSays(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/outbox.md")
	servers.Must(t, err)
	blocks := regexp.MustCompile("(?s)```(?:sql|json)\n(.*?)```").FindAllSubmatch(page, -1)
	tables, written, event := blocks[0][1], blocks[1][1], blocks[2][1]

	r := rig.New(t, rig.Options{})
	var config servers.Properties
	servers.Must(t, json.Unmarshal(written, &config))
	for name, value := range r.Database.Connector() {
		if strings.HasPrefix(name, "database.") {
			config[name] = value
		}
	}
	written, err = json.Marshal(config)
	servers.Must(t, err)
	file := filepath.Join(t.TempDir(), "outbox.json")
	servers.Must(t, os.WriteFile(file, written, 0o600))

	r.Exec(string(tables))
	r.Exec(string(event))
	catchUp(t, file, "kafka://"+r.Kafka.Address())

	const key, value = "OrderShipped", `{"order_id":1001,"shipped_at":"2026-08-01T12:00:00Z"}`
	var got []string
	for _, record := range r.Records("shop.Order") {
		got = append(got, string(record.Key), string(record.Value))
	}
	servers.Must(t, rig.Compare([]string{key, value}, got))
}

func TestEventsWithoutSchemasAreUnwrappedFromATopic(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Config["key.converter.schemas.enable"], r.Config["value.converter.schemas.enable"] = "false", "false"
	r.Config["key.converter"], r.Config["value.converter"] = servers.JSONConverter, servers.JSONConverter
	r.Exec("CREATE TABLE notes (id int PRIMARY KEY, title text); INSERT INTO notes VALUES (1, 'first')")
	r.Start()
	r.Exec("DELETE FROM notes")
	r.Sync()

	output := catchUp(t, "kafka://"+r.Kafka.Address()+"/"+r.Topic("notes"), "--unwrap-cdc")
	servers.Must(t, rig.Compare([]string{`{"id":1,"title":"first","__deleted":"false"}`, `{"id":1,"title":null,"__deleted":"true"}`},
		regexp.MustCompile(`(?m)^\{.*`).FindAllString(output, -1)))
}

// catchUp runs a pipeline until it has caught up, and returns all that it printed.
func catchUp(t *testing.T, arguments ...string) string {
	t.Helper()
	command := servers.NewCommand(t, append([]string{"run", "--until-caught-up"}, arguments...)...)
	if status, err := command.Wait(t.Context()); err != nil || status != 0 {
		t.Fatalf("rowtide exited with %d and %v:\n%s", status, err, command.Log())
	}
	return command.Log()
}
