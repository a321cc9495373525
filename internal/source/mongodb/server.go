package mongodb

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/rowtide/rowtide/internal/fault"
)

// releaseTimeout bounds the farewell to a server that may be gone.
const releaseTimeout = time.Second

// server is a connection to a deployment, and what that said of itself.
type server struct {
	*mongo.Client `bson:"-"`
	SetName       string `bson:"setName"`
	Message       string `bson:"msg"`
	Writable      bool   `bson:"ismaster"`
	// Uninitiated is set on a server that was started for a replica set which does not exist yet.
	Uninitiated bool  `bson:"isreplicaset"`
	Version     []int `bson:"versionArray"`
}

// withServer classifies the error of the work.
func (s *Source) withServer(ctx context.Context, work func(*server) error) error {
	connected, err := s.connect(ctx)
	if err != nil {
		return classify(err)
	}
	defer release(ctx, connected.Disconnect)
	return classify(work(connected))
}

func (s *Source) connect(ctx context.Context) (*server, error) {
	chosen, err := s.settings.connection.options()
	if err != nil {
		return nil, err
	}
	client, err := mongo.Connect(chosen)
	if err != nil {
		return nil, err
	}
	found := &server{Client: client}
	for _, command := range []string{"isMaster", "buildInfo"} {
		if err := found.ask(ctx, command).Decode(found); err != nil {
			release(ctx, client.Disconnect)
			return nil, err
		}
	}
	return found, nil
}

// release closes something, also after the context has ended.
func release(ctx context.Context, closer func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_ = closer(ctx) // The server frees it by itself in time.
}

func (s *server) ask(ctx context.Context, command string) *mongo.SingleResult {
	return s.Database("admin").RunCommand(ctx, bson.M{command: 1})
}

func (s *server) collection(name namespace) *mongo.Collection {
	return s.Database(name.Database).Collection(name.Collection)
}

func (s *server) sharded() bool { return s.Message == "isdbgrid" }

func (s *server) atLeast(version ...int) bool { return slices.Compare(s.Version, version) >= 0 }

// splitsEvents reports whether the server has $changeStreamSplitLargeEvent, which the 6.x rapid releases lack.
func (s *server) splitsEvents() bool { return s.atLeast(7) || s.atLeast(6, 0, 9) && !s.atLeast(6, 1) }

// now returns a time that no acknowledged write is later than.
func (s *server) now(ctx context.Context) (clusterTime, error) {
	command, path := bson.D{{Key: "ping", Value: 1}}, []string{"operationTime"}
	if s.sharded() {
		// A router learns of the writes that passed through others only by asking every shard something.
		command, path = bson.D{{Key: "listDatabases", Value: 1}, {Key: "nameOnly", Value: true}}, []string{"$clusterTime", "clusterTime"}
	}
	reply, err := s.Database("admin").RunCommand(ctx, command).Raw()
	if err != nil {
		return 0, err
	}
	return timeIn(reply, path...)
}

// timeIn fails for a reply with no time, as a server gives until it has loaded the keys with which it signs one.
func timeIn(reply bson.Raw, path ...string) (clusterTime, error) {
	seconds, increment, _ := reply.Lookup(path...).TimestampOK()
	if seconds == 0 {
		return 0, fault.Transient.Errorf("MongoDB does not tell its cluster's time yet, as happens just after it starts")
	}
	return timeOf(seconds, increment), nil
}

// oldest returns the time of the oplog's first entry. A router cannot tell, and nor can every account.
func (s *server) oldest(ctx context.Context) (clusterTime, error) {
	entry, err := s.collection(oplogName).FindOne(ctx, bson.D{}, options.FindOne().SetProjection(bson.M{"ts": 1})).Raw()
	if err != nil {
		return 0, err
	}
	return timeIn(entry, "ts")
}

type account struct{ User, DB string }

// account returns who is logged in, or zero.
func (s *server) account(ctx context.Context) account {
	var status struct {
		Info struct {
			Users []account `bson:"authenticatedUsers"`
		} `bson:"authInfo"`
	}
	if err := s.ask(ctx, "connectionStatus").Decode(&status); err != nil || len(status.Info.Users) == 0 {
		return account{}
	}
	return status.Info.Users[0]
}

// clusterID tells deployments apart, which resume tokens do not. It is the replica set's name, a slash, and the UUID of a
// collection that is created with the deployment, if the account may see that.
type clusterID string

func (s *server) identify(ctx context.Context) (clusterID, error) {
	found, err := s.Database("admin").ListCollectionSpecifications(ctx, bson.M{"name": "system.version"})
	if err != nil && codeOf(err) != unauthorized {
		return "", err
	}
	id := s.SetName + "/"
	if len(found) == 1 && found[0].UUID != nil {
		id += hex.EncodeToString(found[0].UUID.Data)
	}
	return clusterID(id), nil
}

func (c clusterID) contradicts(other clusterID) bool {
	name, uuid, known := strings.Cut(string(c), "/")
	otherName, otherUUID, _ := strings.Cut(string(other), "/")
	if uuid != "" && otherUUID != "" {
		return uuid != otherUUID
	}
	return known && name != otherName
}

// readAfter makes the reads under the context that it passes on see all that was committed up to a time.
func (s *server) readAfter(ctx context.Context, at clusterTime, read func(context.Context) error) error {
	return s.UseSession(ctx, func(ctx context.Context) error {
		if err := mongo.SessionFromContext(ctx).AdvanceOperationTime(at.timestamp()); err != nil {
			return err
		}
		return read(ctx)
	})
}

// estimate goes by the server's statistics, which no read concern applies to.
func (s *server) estimate(ctx context.Context, name namespace) (int64, error) {
	var reply struct{ N int64 }
	err := s.Database(name.Database).RunCommand(ctx, bson.M{"count": name.Collection}).Decode(&reply)
	return reply.N, err
}
