package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A MongoDBVersion is a release of MongoDB, as conda-forge names its package.
type MongoDBVersion string

// The releases of MongoDB that are tested.
const (
	MongoDB5 MongoDBVersion = "mongodb=5.0.3"
	MongoDB8 MongoDBVersion = "mongodb=8.0.23"
)

// The accounts of each MongoDB server, in the database admin. Both have the same password.
const (
	// MongoDBUser has every privilege.
	MongoDBUser = "tester"
	// MongoDBCaptureUser has only MongoDBCaptureRole.
	MongoDBCaptureUser = "capture"
	MongoDBCaptureRole = "readAnyDatabase"
	MongoDBPassword    = "super-s3cret"
)

// MongoDBReplicaSet is the name of a server's replica set.
const MongoDBReplicaSet = "rs0"

// MongoDBOptions describe a server. The zero value is MongoDB 8.0 as the only
// member of a replica set, which requires a login, takes failpoints, and writes
// to its oplog each second when idle.
type MongoDBOptions struct {
	Version MongoDBVersion
	// Standalone asks for a server that is in no replica set.
	Standalone bool
	// SmallOplog allows RollOplog. Until then the oplog keeps everything.
	SmallOplog bool
	// Settings are added to the defaults at each start, as flags without their
	// dashes. An empty value makes a bare flag.
	Settings Properties
}

// MongoDB is a MongoDB server, or the router of a sharded cluster.
type MongoDB struct {
	process
	MongoDBOptions
	// Client is logged in as MongoDBUser, and lasts until Close.
	Client *mongo.Client

	program     string
	hasAccounts bool
}

// StartMongoDB starts a server on an empty data folder.
func StartMongoDB(ctx context.Context, options MongoDBOptions) (*MongoDB, error) {
	m, err := startMongoDBNode(ctx, "mongod", options)
	if err != nil {
		return nil, err
	}
	if err := m.createAccounts(ctx); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// NewMongoDB starts a server that lasts until the end of the test.
func NewMongoDB(t testing.TB, options MongoDBOptions) *MongoDB {
	t.Helper()
	server, err := StartMongoDB(t.Context(), options)
	Must(t, err)
	closeAfter(t, &server.process, server.Close)
	return server
}

// startMongoDBNode starts a mongod or a mongos that has no accounts yet.
func startMongoDBNode(ctx context.Context, program string, wanted MongoDBOptions) (*MongoDB, error) {
	bin, err := InstallConda(ctx, string(cmp.Or(wanted.Version, MongoDB8)))
	if err != nil {
		return nil, err
	}
	scratch, err := newScratch(ctx)
	if err != nil {
		return nil, err
	}
	m := &MongoDB{MongoDBOptions: wanted, program: filepath.Join(bin, program), process: process{
		name: program, scratch: scratch, stopSignal: syscall.SIGTERM, crashSignal: syscall.SIGKILL,
	}}
	login := options.Credential{Username: MongoDBUser, Password: MongoDBPassword}
	if m.Client, err = mongo.Connect(m.clientOptions().SetAuth(login)); err != nil {
		return nil, errors.Join(err, m.process.Close())
	}
	err = errors.Join(os.Mkdir(scratch.path("data"), 0o755), os.WriteFile(scratch.path("key"), []byte("membersShareThisKey"), 0o600))
	if err == nil {
		err = m.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *MongoDB) clientOptions() *options.ClientOptions {
	return options.Client().SetHosts([]string{m.Address()}).SetDirect(true).SetHeartbeatInterval(500 * time.Millisecond)
}

// Start runs a stopped or killed server again, on the same port and data.
func (m *MongoDB) Start(ctx context.Context) error {
	settings := Properties{"bind_ip": Host, "port": strconv.Itoa(m.Port()), "nounixsocket": "", "keyFile": m.scratch.path("key")}
	parameters := []string{"enableTestCommands=1", "diagnosticDataCollectionEnabled=false"}
	if m.name == "mongod" {
		settings["dbpath"], settings["wiredTigerCacheSizeGB"] = m.scratch.path("data"), "0.5"
		settings["replSet"] = MongoDBReplicaSet
		parameters = append(parameters, "periodicNoopIntervalSecs=1", "shutdownTimeoutMillisForSignaledShutdown=0")
	}
	if m.SmallOplog { // Only what precedes the last checkpoint can be removed.
		settings["oplogSize"], settings["oplogMinRetentionHours"], settings["syncdelay"] = "1", "24", "1"
	}
	if m.Standalone {
		delete(settings, "replSet")
	}
	var arguments []string
	for name, value := range settings.With(m.Settings) {
		arguments = append(arguments, strings.TrimSuffix("--"+name+"="+value, "="))
	}
	for _, parameter := range parameters {
		arguments = append(arguments, "--setParameter="+parameter)
	}
	return m.spawn(ctx, m.becomeWritable, m.program, arguments...)
}

// becomeWritable initiates a new replica set, and fails until the server takes writes.
func (m *MongoDB) becomeWritable(ctx context.Context) error {
	var hello struct {
		Writable    bool `bson:"isWritablePrimary"`
		Uninitiated bool `bson:"isreplicaset"`
	}
	reply, err := m.runAnonymously(ctx, `{"hello": 1}`)
	if err != nil {
		return err
	}
	if err := bson.Unmarshal(reply, &hello); err != nil || hello.Writable {
		return err
	}
	if hello.Uninitiated {
		_, configServer := m.Settings["configsvr"]
		run := m.runAnonymously
		if m.hasAccounts {
			run = m.Admin().Command
		}
		_, err = run(ctx, fmt.Sprintf(`{"replSetInitiate": {"_id": %q, "configsvr": %t, "members": [{"_id": 0, "host": %q}]}}`,
			cmp.Or(m.Settings["replSet"], MongoDBReplicaSet), configServer, m.Address()))
	}
	return cmp.Or(err, errors.New("the server is not yet primary"))
}

// runAnonymously runs a command without a login. From loopback, a server that
// has no account allows those that set it up.
func (m *MongoDB) runAnonymously(ctx context.Context, command string) (bson.Raw, error) {
	client, err := mongo.Connect(m.clientOptions().SetServerSelectionTimeout(100 * time.Millisecond))
	if err != nil {
		return nil, err
	}
	reply, err := runMongoDBCommand(ctx, client.Database("admin"), command)
	return reply, errors.Join(err, client.Disconnect(ctx))
}

func (m *MongoDB) createAccounts(ctx context.Context) error {
	const create = `{"createUser": %q, "pwd": %q, "roles": [%q]}`
	err := Poll(ctx, startTimeout, func(ctx context.Context) error {
		_, err := m.runAnonymously(ctx, fmt.Sprintf(create, MongoDBUser, MongoDBPassword, "root"))
		return err
	})
	if err != nil {
		return err
	}
	m.hasAccounts = true
	return m.Admin().Run(ctx, fmt.Sprintf(create, MongoDBCaptureUser, MongoDBPassword, MongoDBCaptureRole))
}

// Close kills the server, removes its data and frees its port.
func (m *MongoDB) Close() error {
	// With time to spend, the client would wait for a dead server, to end its sessions there.
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = m.Client.Disconnect(ctx)
	return m.process.Close()
}

// OplogEnd returns the time of the oplog's newest entry.
func (m *MongoDB) OplogEnd(ctx context.Context) (bson.Timestamp, error) { return m.oplogEdge(ctx, -1) }

func (m *MongoDB) oplogEdge(ctx context.Context, direction int) (bson.Timestamp, error) {
	var entry struct {
		Time bson.Timestamp `bson:"ts"`
	}
	order := options.FindOne().SetSort(bson.D{{Key: "$natural", Value: direction}})
	err := m.Client.Database("local").Collection("oplog.rs").FindOne(ctx, bson.D{}, order).Decode(&entry)
	return entry.Time, err
}

// RollOplog writes to the database "filler" until a small oplog has lost all that it now holds.
// After each third of the oplog it calls catchUp, by which a reader can keep its place.
func (m *MongoDB) RollOplog(t testing.TB, catchUp func()) {
	t.Helper()
	moment, err := m.OplogEnd(t.Context())
	Must(t, err)
	m.Admin().Exec(t, `{"replSetResizeOplog": 1, "minRetentionHours": 0}`)
	defer m.Admin().Exec(t, `{"replSetResizeOplog": 1, "minRetentionHours": 24}`)
	filler := bson.D{{Key: "text", Value: strings.Repeat("x", 100_000)}}
	written := 0
	Eventually(t, func(ctx context.Context) error {
		start, err := m.oplogEdge(ctx, 1)
		if err != nil || start.After(moment) {
			return err
		}
		_, err = m.Client.Database("filler").Collection("filler").InsertOne(ctx, filler)
		if written++; written%3 == 0 {
			catchUp()
		}
		return cmp.Or(err, fmt.Errorf("the oplog starts at %v, not after %v", start, moment))
	})
}
