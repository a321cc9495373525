package mongodb

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/mongoevent"
	"github.com/rowtide/rowtide/internal/source"
)

// reader turns the documents of ranges into changes, on one goroutine.
type reader struct {
	server *server
	marker change.Marker
	// after is a time up to which it sees every write.
	after    clusterTime
	started  time.Time
	appender mongoevent.Appender
}

// greatestID is the one key that no range can end after. Whether an open end includes it depends on the kind of index.
var greatestID = bson.Raw(bsoncore.NewDocumentBuilder().AppendMaxKey("_id").Build())

// read sends batches that are not empty.
func (r *reader) read(ctx context.Context, next idRange, out source.Output) error {
	if next.query == nil {
		next.query = extend(nil, nil)
	}
	return r.server.readAfter(ctx, r.after, func(ctx context.Context) error {
		if next.from == nil || next.to != nil {
			return r.find(ctx, next, out)
		}
		next.to = greatestID
		if err := r.find(ctx, next, out); err != nil {
			return err
		}
		both := bsoncore.NewArrayBuilder().AppendDocument(next.query).AppendDocument(greatestID).Build()
		query := bsoncore.NewDocumentBuilder().AppendArray("$and", both).Build()
		return r.find(ctx, idRange{collectionCopy: next.collectionCopy, query: bson.Raw(query), length: 1}, out)
	})
}

func (r *reader) find(ctx context.Context, next idRange, out source.Output) error {
	// One more than the range holds lets the server close the cursor with its first reply.
	cursor, err := r.server.collection(next.namespace).Find(ctx, next.query, next.bound(options.Find().SetBatchSize(int32(next.length+1))))
	if err != nil {
		return err
	}
	defer release(ctx, cursor.Close)
	batch := change.NewBatch()
	for cursor.Next(ctx) {
		if err := r.appender.Document(batch, next.events, cursor.Current, r.marker, r.started.UnixMicro()); err != nil {
			return err
		}
		if batch.Full() {
			if err := out.Send(ctx, batch); err != nil {
				return err
			}
			batch = change.NewBatch()
		}
	}
	if err := cursor.Err(); err != nil || len(batch.Changes) == 0 {
		return err
	}
	return out.Send(ctx, batch)
}
