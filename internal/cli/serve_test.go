package cli

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestServeSaysWhatIsWrongBeforeItConnects(t *testing.T) {
	t.Chdir(t.TempDir())
	const shop = "name=shop\nconnector.class=PostgresConnector\ntopic.prefix=shop\n" +
		"database.hostname=db.example\ndatabase.user=shop\ndatabase.dbname=shop\n"
	for name, content := range map[string]string{
		"worker.properties": "bootstrap.servers=kafka.example:9092\n",
		"shop.properties":   shop,
		"bad.json":          `{"name": "bad", "config": {"connector.class": "PostgresConnector"}}`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for arguments, want := range map[string]string{
		"shop.properties":                                   "runs only direct pipelines",
		"missing.properties":                                "missing.properties",
		"shop.properties worker.properties":                 "the worker's comes first",
		"worker.properties bad.json":                        "topic.prefix is required",
		"worker.properties shop.properties shop.properties": "two files give that name",
		"--log-level loud":                                  "DEBUG, INFO, WARN or ERROR",
		"--profile-address :6060":                           "must be on loopback",
	} {
		command := rootCommand()
		command.SetArgs(strings.Fields("serve " + arguments))
		command.SetErr(io.Discard)
		if err := command.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("serve %s gave %v, want %q", arguments, err, want)
		}
	}
}
