//go:build integration

package sources

import (
	"context"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

type mongoDB struct{ rig.MongoDB }

func startMongoDB(t *testing.T) source {
	database := servers.NewMongoDB(t, servers.MongoDBOptions{SmallOplog: true}).NewDatabase(t)
	database.Exec(t, `{"create": "ledger"}`)
	return mongoDB{rig.MongoDB{MongoDBDatabase: database}}
}

// direct keeps a client on a proxy. It would otherwise learn the member's own address.
const direct = "directConnection=true"

func (m mongoDB) Connector() servers.Properties {
	config := m.MongoDB.Connector()
	config["mongodb.connection.string"] += "?" + direct
	return config
}

func (m mongoDB) url() string    { return m.CaptureURL() + "&" + direct }
func (m mongoDB) server() server { return m.Server }

func (m mongoDB) writeElsewhere(t *testing.T) {
	m.Server.NewDatabase(t).Exec(t, `{"insert": "noise", "documents": [{"n": 1}, {"n": 2}]}`)
}

func (m mongoDB) loseHistory(t *testing.T) { m.Server.RollOplog(t, func() {}) }

type document struct {
	ID      int32 `bson:"_id"`
	Token   int64
	Ballast string
}

func (m mongoDB) Write(ctx context.Context, changes []history.Change) error {
	writes, ballast := make([]mongo.WriteModel, len(changes)), strings.Repeat("x", rowSize)
	for i, change := range changes {
		key := bson.M{"_id": int32(change.Key)}
		switch change.Op {
		case history.Delete:
			writes[i] = mongo.NewDeleteOneModel().SetFilter(key)
		case history.Update:
			writes[i] = mongo.NewUpdateOneModel().SetFilter(key).SetUpdate(bson.M{"$set": bson.M{"token": change.Token}})
		default:
			writes[i] = mongo.NewInsertOneModel().SetDocument(document{int32(change.Key), change.Token, ballast})
		}
	}
	return m.Transact(ctx, func(ctx context.Context) error {
		_, err := m.Collection(history.Table).BulkWrite(ctx, writes)
		return err
	})
}

func (m mongoDB) Read(ctx context.Context) (map[int64]int64, error) {
	cursor, err := m.Collection(history.Table).Find(ctx, bson.D{})
	if err != nil {
		return nil, err
	}
	var documents []document
	err = cursor.All(ctx, &documents)
	tokens := map[int64]int64{}
	for _, found := range documents {
		tokens[int64(found.ID)] = found.Token
	}
	return tokens, err
}
