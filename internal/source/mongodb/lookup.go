package mongodb

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/extjson"
)

const (
	// firstLookups and mostLookups count the updates whose documents are looked up together.
	firstLookups, mostLookups = 64, 2000
	// mostLookupBytes is where a lookup of several documents is given up, to be tried with fewer.
	mostLookupBytes = 16 << 20
)

var errTooMuch = errors.New("the documents are too large to hold together")

// looksUp reports whether the source finds the documents that updates lack, as when a post-image has expired or the server
// looked under a shard key that has changed since. It may not if that would bypass what the user has the server filter out.
func (s *Settings) looksUp() bool { return s.images.after && len(s.stages) == 0 && s.skipsOver == 0 }

// wanted holds the updates that wait for one collection's documents.
type wanted struct {
	ids []bson.RawValue
	// updates are found by the BSON of their _id. A document whose key is equal, but spelled otherwise, has a later event.
	updates map[idKey][]*event
}

type idKey struct {
	kind extjson.Type
	data string
}

// complete looks up the documents for some events at the start of a list, and returns for how many.
func (s *stream) complete(ctx context.Context, events []event) (int, error) {
	if !s.settings.looksUp() || s.settings.Skips(change.Update) {
		return len(events), nil
	}
	for {
		collections, covered, err := s.gather(events)
		if err != nil || len(collections) == 0 {
			return covered, err
		}
		last := token(events[covered-1].Token).time()
		err = s.server.readAfter(ctx, last, func(ctx context.Context) error { return s.lookUp(ctx, collections) })
		if !errors.Is(err, errTooMuch) {
			return covered, err
		}
		s.lookups = max(s.lookups/8, 1)
	}
}

func (s *stream) gather(events []event) (collections map[*change.Table]*wanted, covered int, err error) {
	collections = map[*change.Table]*wanted{}
	for count := 0; covered < len(events) && count < s.lookups; covered++ {
		update := &events[covered]
		if !update.LacksDocument() && !s.mayHaveMoved(&update.Event) {
			continue
		}
		collection, err := s.collection(update.Database, update.Collection)
		if err != nil {
			return nil, 0, err
		}
		if collection == nil {
			continue
		}
		if collections[collection.Table] == nil {
			collections[collection.Table] = &wanted{updates: map[idKey][]*event{}}
		}
		id, of := update.ID(), collections[collection.Table]
		key := idKey{id.Type, string(id.Data)}
		of.ids = append(of.ids, bson.RawValue{Type: bson.Type(id.Type), Value: id.Data})
		of.updates[key] = append(of.updates[key], update)
		count++
	}
	return collections, covered, nil
}

func (s *stream) lookUp(ctx context.Context, collections map[*change.Table]*wanted) error {
	var found, size int
	for table, of := range collections {
		cursor, err := s.server.collection(namespace{table.Database, table.Name}).
			Find(ctx, bson.M{"_id": bson.M{"$in": of.ids}}, options.Find().SetBatchSize(int32(len(of.ids)+1)))
		if err != nil {
			return err
		}
		for cursor.Next(ctx) {
			if found, size = found+1, size+len(cursor.Current); size > mostLookupBytes && s.lookups > 1 {
				release(ctx, cursor.Close)
				return errTooMuch
			}
			id := extjson.Lookup(cursor.Current, "_id")
			for _, update := range of.updates[idKey{id.Type, string(id.Data)}] {
				update.SetDocument(cursor.Current)
			}
		}
		if err := cursor.Err(); err != nil {
			return err
		}
	}
	if found > 0 {
		s.lookups = min(max(pageBytes/(size/found), 1), mostLookups)
	}
	return nil
}
