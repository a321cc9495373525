//go:build integration

package mongodb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestSoakMirrorOfATopicPassesOverAnUpdateThatADeleteOvertook(t *testing.T) {
	for _, schemas := range []string{"true", "false"} {
		t.Run("schemas="+schemas, func(t *testing.T) {
			c := shared(t)
			c.exec(insert("items", `{"_id": "a", "n": 1}`, `{"_id": "b", "n": 2}`))
			connector := c.connector(servers.Properties{"key.converter.schemas.enable": schemas, "value.converter.schemas.enable": schemas})
			connector.Config["skipped.operations"] = "none"
			connector.Start()
			target := targets.New(t, targets.SQLite)
			want := func(rows ...string) {
				t.Helper()
				connector.Sync()
				topic := "kafka://" + connector.Kafka.Listener(servers.Plaintext) + "/" + c.Name + "." + c.Name + ".items"
				servers.NewCommand(t, "run", "--until-caught-up", topic, target.URL+"?documents.column.types=items.n:text").
					WantExit(t, servers.ExitSucceeded)
				got, err := lines(t.Context(), target, "items", "_id", "_overflow")
				servers.Must(t, err)
				servers.Must(t, rig.Compare(rows, got))
			}
			want(`a {"n": 1}`, `b {"n": 2}`)
			connector.Stop()
			c.exec(updateItem(`"a"`, `{"$set": {"n": 3}}`), remove("items", `"a"`))
			connector.Resume()
			want(`b {"n": 2}`)
			c.exec(`{"drop": "items"}`, insert("items", `{"_id": "c", "n": "text"}`))
			want(`c NULL`)
		})
	}
}

func TestFieldThatAppearsLateInASnapshotGetsAColumn(t *testing.T) {
	c := shared(t)
	var documents []string
	for id := range 2500 {
		documents = append(documents, fmt.Sprintf(`{"_id": %d, "n": %[1]d}`, id))
	}
	c.exec(insert("items", strings.Join(documents, ","), `{"_id": 2500, "late": "x"}`))
	for _, kind := range targets.Kinds {
		mirror := c.mirror(kind)
		mirror.catchUp()
		mirror.target.Want(t, "SELECT count(n) FROM "+mirror.target.Live("items"), "2500")
		mirror.target.Want(t, "SELECT max(late) FROM "+mirror.target.Live("items"), `"x"`)
	}
}
