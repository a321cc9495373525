//go:build integration

package mongodb

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestSoakShardedCollectionIsMirroredWhileDocumentsMoveBetweenShards(t *testing.T) {
	t.Parallel()
	c := newCapture(t, servers.NewShardedMongoDB(t)).mirror(targets.SQLite)
	admin, items := c.Server.Admin(), c.Name+".items"
	moveChunk := func(n int, shard string) {
		t.Helper()
		admin.Exec(t, fmt.Sprintf(`{"moveChunk": %q, "find": {"n": %d}, "to": %q}`, items, n, shard))
	}
	admin.Exec(t, fmt.Sprintf(`{"enableSharding": %q, "primaryShard": %q}`, c.Name, servers.MongoDBShards[0]),
		fmt.Sprintf(`{"shardCollection": %q, "key": {"n": 1}}`, items),
		fmt.Sprintf(`{"split": %q, "middle": {"n": 100}}`, items), fmt.Sprintf(`{"split": %q, "middle": {"n": 10}}`, items))
	c.exec(createItems, insert("items", `{"_id": 2, "n": 102}`, `{"_id": 3, "n": 103}`, `{"_id": 4, "n": 14}`))
	moveChunk(100, servers.MongoDBShards[1])
	c.exec(remove("items", "3")) // Its orphan stays on the first shard.
	c.exec(insert("items", `{"_id": 7, "n": 107}`))
	c.wantRows("items", "1 1", "2 102", "4 14", "7 107")

	// A new shard key deletes a document on one shard, and creates it on the other.
	servers.Must(t, c.Transact(t.Context(), func(ctx context.Context) error {
		for from, to := range map[int]int{1: 101, 107: 7} {
			if _, err := c.Collection("items").UpdateOne(ctx, bson.M{"n": from}, bson.M{"$set": bson.M{"n": to}}); err != nil {
				return err
			}
		}
		return nil
	}))
	moveChunk(10, servers.MongoDBShards[1])
	c.exec(insert("items", `{"_id": 5, "n": 5}`, `{"_id": 6, "n": 106}`))
	c.wantRows("items", "1 101", "2 102", "4 14", "5 5", "6 106", "7 7")
}

func TestStandaloneServerIsRefusedUntilItIsAReplicaSet(t *testing.T) {
	t.Parallel()
	c := newCapture(t, servers.NewMongoDB(t, servers.MongoDBOptions{Standalone: true}))
	c.exec(createItems)
	refusal := servers.NewCommand(t, "check", c.CaptureURL()).WantExit(t, servers.ExitFailed)
	t.Log(refusal)
	rig.WantMentions(t, refusal, "replSet", "rs.initiate(")
	rig.WantMentions(t, c.run(servers.ExitFailed), "replSet", "rs.initiate(")

	servers.Must(t, c.Server.Stop())
	c.Server.Standalone = false
	servers.Must(t, c.Server.Start(t.Context()))
	servers.NewCommand(t, "check", c.CaptureURL()).WantExit(t, servers.ExitSucceeded)
	c.want(firstItem)
}

func TestSoakMongoDB5IsCopiedAndFollowed(t *testing.T) {
	t.Parallel()
	c := newCapture(t, servers.NewMongoDB(t, servers.MongoDBOptions{Version: servers.MongoDB5}))
	c.exec(createItems)
	c.want(firstItem)
	c.exec(insert("items", `{"_id": 2}`), updateItem("1", `{"$set": {"n": 2}}`), updateItem("2", `{"n": 3}`), remove("items", "2"))
	c.want(`items c {"_id": 2}`, `items u {"_id": 1,"n": 2}`, `items u {"_id": 2,"n": 3}`, "items d")
}

func TestPasswordIsNeverShown(t *testing.T) {
	c := shared(t)
	c.exec(createItems)
	wantHidden := func(place, text string) {
		t.Helper()
		if strings.Contains(text, servers.MongoDBPassword) {
			t.Errorf("%s shows the password: %s", place, text)
		}
	}
	right := c.CaptureURL()
	for url, status := range map[string]int{
		right: servers.ExitSucceeded,
		strings.Replace(right, "@", "-wrong@", 1): servers.ExitFailed,
		strings.Replace(right, "@", "%zz@", 1):    servers.ExitFailed,
		right + "&readPreference=nonsense":        servers.ExitFailed,
	} {
		wantHidden("run", servers.NewCommand(t, "run", "--log-level=debug", "--until-caught-up", url).WantExit(t, status))
	}

	connector := c.connector(nil)
	connector.Config = connector.Config.Without("mongodb.user", "mongodb.password")
	connector.Config["mongodb.connection.string"] = right + "&readPreference=nonsense"
	wantHidden("a refusal", connector.Refusal())
	connector.Config["mongodb.connection.string"] = right
	connector.Start()
	for _, path := range []string{"", "/config", "/status", "/tasks", "/offsets"} {
		wantHidden("the reply to "+path, string(connector.Expect(http.MethodGet, path, nil)))
	}
	wantHidden("the worker's log", connector.Worker.Log())
}
