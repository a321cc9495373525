package main

import (
	"context"
	"errors"
	"iter"

	"github.com/rowtide/rowtide/test/dcp"
	"github.com/rowtide/rowtide/test/servers"
)

// A couchbaseStore is in the stand-in of test/dcp, within this process. Its figures tell nothing about a real server.
type couchbaseStore struct {
	shape   shape
	cluster *dcp.Cluster
}

const couchbaseCollection = "shop." + mainTable

func (r *race) openCouchbase(ctx context.Context, d *dataset) error {
	cluster, err := dcp.Start(dcp.Options{VBuckets: 64})
	if err != nil {
		return err
	}
	r.atEnd(func(context.Context) error {
		cluster.Close()
		return nil
	})
	cluster.CreateCollection(couchbaseCollection)
	d.store = couchbaseStore{d.shape, cluster}
	d.route, err = r.routeTo(ctx, cluster.Address())
	return err
}

func (c couchbaseStore) write(_ context.Context, statements iter.Seq[statement]) error {
	for s := range statements {
		if s.operation == updated || s.operation == deleted {
			return errors.New("a bucket keeps only the latest version of a document, so only inserts can be audited")
		}
		for id := range s.ids() {
			c.cluster.Set(couchbaseCollection, c.shape.key(id), c.shape.document(id, "id", plainJSON))
		}
	}
	return nil
}

func (couchbaseStore) settle(context.Context) error { return nil }

func (c couchbaseStore) connector(name string) servers.Properties {
	return servers.Properties{
		"connector.class":      "com.couchbase.connect.kafka.CouchbaseSourceConnector",
		"couchbase.topic":      name + ".${scope}.${collection}",
		"couchbase.seed.nodes": c.cluster.Address(),
		"couchbase.username":   dcp.User,
		"couchbase.password":   dcp.Password,
		"couchbase.bucket":     dcp.Bucket,
		"couchbase.scope":      c.namespace(),
	}
}

func (couchbaseStore) namespace() string { return "shop" }
