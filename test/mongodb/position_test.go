//go:build integration

package mongodb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestRollOfTheOplogSparesARunningConnectorAndStopsAMirrorUntilItMayCopyAgain(t *testing.T) {
	t.Parallel()
	c := newCapture(t, servers.NewMongoDB(t, servers.MongoDBOptions{SmallOplog: true})).mirror(targets.SQLite)
	c.exec(createItems, insert("items", `{"_id": 2, "n": 2}`), insert("emptied", `{"_id": 1, "n": 1}`), insert("dropped", `{"_id": 1, "n": 1}`))
	c.wantRows("items", "1 1", "2 2")
	c.exec(remove("items", "1"), updateItem("2", `{"n": 20}`), insert("items", `{"_id": 3, "n": 3}`), remove("emptied", "1"), `{"drop": "dropped"}`)

	quiet := newCapture(t, c.Server)
	quiet.exec(createItems)
	connector := quiet.connector(nil)
	connector.Start()
	applyGrant(t, c, rig.Slots(t, rig.ExitUnmeasured, c.CaptureURL())[0].Advice)
	if slot := rig.AwaitSlot(t, connector.Worker, "oplog.rs", "ok"); slot.Limit == 0 || slot.WindowMs == 0 || slot.UntilMs > slot.WindowMs {
		t.Errorf("the oplog is listed as %+v", slot)
	}
	c.Server.RollOplog(t, connector.Sync)
	connector.Sync()
	servers.Must(t, connector.Worker.Kill())
	quiet.exec(insert("items", `{"_id": 2}`))
	servers.Must(t, connector.Worker.Start(t.Context()))
	connector.Sync()
	wantEvents(t, connector.Events("items"), firstItem, `items c {"_id": 2}`)

	for range 2 { // The second stop shows that the position was held.
		rig.WantMentions(t, c.run(servers.ExitHistoryLost), "oplog", "resync", "when_needed")
	}
	file := filepath.Join(t.TempDir(), "source.json")
	text, err := json.Marshal(c.config)
	servers.Must(t, errors.Join(err, os.WriteFile(file, text, 0o600)))
	rig.WantMentions(t, servers.NewCommand(t, "check", "--name", c.Name, file, c.target.URL).WantExit(t, servers.ExitFailed), "oplog", "resync")
	rig.WantMentions(t, rig.Slots(t, rig.ExitEndangered, "--name", c.Name, file, c.target.URL)[0].Advice, "the oplog starts at", "--resync")
	c.target.Want(t, "SELECT sum(n) FROM items", "3")

	c.config["snapshot.mode"] = "when_needed"
	c.wantRows("items", "2 20", "3 3")
	c.wantRows("emptied")
	c.wantGone("dropped")
}

// applyGrant lets the capture user read the oplog, as some advice must say.
func applyGrant(t *testing.T, c *capture, advice string) {
	t.Helper()
	rig.WantMentions(t, advice, `db.getSiblingDB("admin").grantRolesToUser("capture", [{role: "read", db: "local"}])`)
	c.Server.Admin().Exec(t, `{"grantRolesToUser": "capture", "roles": [{"role": "read", "db": "local"}]}`)
}

func TestKillInsideATransactionLosesAndRepeatsNothing(t *testing.T) {
	// Its changes share one cluster time, and are more than one reply can hold.
	const documents, size = 48, 500_000
	c := shared(t)
	c.exec(`{"create": "even"}`, `{"create": "odd"}`)
	connector := c.connector(nil)
	connector.Config["mongodb.connection.string"] += "?directConnection=true"
	proxy := connector.Intercept()
	connector.Start()

	proxy.HoldAfter(18_000_000)
	collections, want := []string{"even", "odd"}, map[string][]string{}
	servers.Must(t, c.Transact(t.Context(), func(ctx context.Context) (err error) {
		for id := 0; id < documents && err == nil; id++ {
			_, err = c.Collection(collections[id%2]).InsertOne(ctx, bson.M{"_id": id, "text": strings.Repeat("x", size)})
		}
		return err
	}))
	for id := range documents {
		want[collections[id%2]] = append(want[collections[id%2]], fmt.Sprintf(`{"id":"%d"}`, id))
	}
	connector.Await(proxy.Holding)
	connector.Await(func(context.Context) error {
		switch len(connector.CommittedRecords(connector.Topic("odd"))) {
		case 0:
			return errors.New("no part of the transaction is delivered")
		case documents / 2:
			return servers.Final(errors.New("the hold came too late"))
		}
		return nil
	})
	servers.Must(t, connector.Worker.Kill())
	proxy.Sever()
	servers.Must(t, connector.Worker.Start(t.Context()))

	connector.Sync()
	for _, collection := range collections {
		var got []string
		for _, record := range connector.Records(connector.Topic(collection)) {
			got = append(got, string(record.Key))
		}
		servers.Must(t, rig.Compare(want[collection], got))
	}
}
