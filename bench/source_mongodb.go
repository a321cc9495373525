package main

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/test/servers"
)

// A mongoStore writes in batches, and has no transactions.
type mongoStore struct {
	shape    shape
	database *servers.MongoDBDatabase
}

func (r *race) openMongoDB(ctx context.Context, d *dataset) error {
	server, err := shared(r.arena, "mongodb", func() (*servers.MongoDB, error) {
		return servers.StartMongoDB(ctx, servers.MongoDBOptions{Settings: servers.Properties{"wiredTigerCacheSizeGB": "2"}})
	})
	if err != nil {
		return err
	}
	database := &servers.MongoDBDatabase{Server: server, Name: r.arena.newName()}
	r.atEnd(func(ctx context.Context) error { return database.Run(ctx, `{"dropDatabase": 1}`) })
	for _, table := range d.tables {
		if err := database.Run(ctx, fmt.Sprintf(`{"create": %q}`, table)); err != nil {
			return err
		}
	}
	d.store, d.server = mongoStore{d.shape, database}, server
	d.route, err = r.routeTo(ctx, server.Address())
	return err
}

func (m mongoStore) write(ctx context.Context, statements iter.Seq[statement]) error {
	for s := range statements {
		reply, err := m.database.Command(ctx, m.command(s))
		if err != nil {
			return err
		}
		var outcome struct{ N int }
		if err := bson.Unmarshal(reply, &outcome); err != nil || outcome.N != s.count {
			return fmt.Errorf("MongoDB did not write all of %d documents: %.500s", s.count, reply)
		}
	}
	return nil
}

func (m mongoStore) command(s statement) string {
	list := func(element func(id int) string) string {
		var elements []string
		for id := range s.ids() {
			elements = append(elements, element(id))
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
	key := func(id int) string { return m.shape.columns[0].json(id, extendedJSON) }
	switch s.operation {
	case updated:
		return fmt.Sprintf(`{"update": %q, "updates": [{"q": {"_id": {"$in": %s}}, "u": {"$set": {"status": %q}}, "multi": true}]}`, s.table, list(key), s.status)
	case deleted:
		return fmt.Sprintf(`{"delete": %q, "deletes": [{"q": {"_id": {"$in": %s}}, "limit": 0}]}`, s.table, list(key))
	default:
		return fmt.Sprintf(`{"insert": %q, "documents": %s}`, s.table, list(func(id int) string { return m.shape.document(id, "_id", extendedJSON) }))
	}
}

func (m mongoStore) settle(ctx context.Context) error {
	return m.database.Server.Admin().Run(ctx, `{"fsync": 1}`)
}

func (m mongoStore) connector(name string) servers.Properties {
	config := m.database.Connector().With(servers.Properties{"topic.prefix": name})
	// Debezium insists on the set's name, and a client that is not direct would find its way past a delayer.
	config["mongodb.connection.string"] += "?directConnection=true&replicaSet=" + servers.MongoDBReplicaSet
	return config
}

func (m mongoStore) namespace() string { return m.database.Name }
