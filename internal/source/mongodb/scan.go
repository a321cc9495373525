package mongodb

import (
	"context"
	"encoding/base64"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// mostRanges bounds a piece in bytes, since whoever asks for one may not know how large its documents are.
const mostRanges = 8

// scan reads ranges of _id indexes beside the stream.
//
// A majority read is no single view, but each document in it is as it was at some time between the checkpoint that it
// follows and the fence. That is enough, since an event never depends on the document that it replaces.
type scan struct {
	source *Source
	reader
	collections map[string]*collectionCopy
	// lengths holds how many documents make a range of each collection.
	lengths map[string]int64
}

// OpenScan implements source.Scanner.
func (s *Source) OpenScan(ctx context.Context) (source.Scan, error) {
	connected, err := s.connect(ctx)
	if err != nil {
		return nil, classify(err)
	}
	return &scan{source: s, reader: reader{server: connected, marker: change.Backfilled}, lengths: map[string]int64{}}, nil
}

func (s *scan) Close() { release(context.Background(), s.server.Disconnect) }

func (s *scan) Tables(ctx context.Context) (extents []source.Extent, err error) {
	found, err := s.source.survey(ctx, s.server)
	if err != nil {
		return nil, classify(err)
	}
	collections := map[string]*collectionCopy{}
	for _, each := range found.captured {
		if slices.Contains(s.source.settings.filter.signals, each.namespace) {
			continue // It is captured only for its signals.
		}
		next := s.collections[each.String()]
		if next == nil {
			next = &collectionCopy{surveyed: each, events: s.source.settings.documents.Collection(each.Database, each.Collection)}
		}
		if next.count, err = s.server.estimate(ctx, each.namespace); err != nil {
			return nil, classify(err)
		}
		collections[each.String()], extents = next, append(extents, source.Extent{Table: next.events.Table, Rows: next.count})
	}
	s.collections = collections
	return extents, nil
}

func (s *scan) Read(ctx context.Context, piece source.Piece, out source.Output) (source.Reach, error) {
	next, err := s.rangeOf(ctx, piece)
	if err != nil {
		return source.Reach{}, classify(err)
	}
	if s.after, err = s.timeSeenBy(ctx, piece.Sees); err != nil {
		return source.Reach{}, classify(err)
	}
	s.started = time.Now()
	if err := s.read(ctx, next, out); err != nil {
		return source.Reach{}, classify(blameFilter(err, piece.Filter != ""))
	}
	fence, err := s.server.now(ctx)
	if err != nil {
		return source.Reach{}, classify(err)
	}
	s.source.fence.Store(uint64(fence))
	return source.Reach{Next: cursorAt(next.to), Last: next.to == nil, Passed: func(checkpoint change.Checkpoint) bool {
		at, err := readOffset(checkpoint)
		return err == nil && at.passed(fence)
	}}, nil
}

// timeSeenBy returns a time that neither the checkpoint's events nor the documents that were looked up for them are
// later than. Those lookups saw the present, so the checkpoint's own time would not do.
func (s *scan) timeSeenBy(ctx context.Context, sees change.Checkpoint) (clusterTime, error) {
	now, err := s.server.now(ctx)
	if err != nil || sees == nil {
		return now, err
	}
	at, err := readOffset(sees)
	if err == nil && at.time() > now+1 { // A new stream starts one increment on.
		err = fault.Transient.Errorf("the server has yet to reach the position at %s", at.time())
	}
	return now, err
}

func (s *scan) rangeOf(ctx context.Context, piece source.Piece) (next idRange, err error) {
	if next.collectionCopy, err = s.collection(ctx, piece.Table); err != nil {
		return next, err
	}
	if piece.Order != "" && piece.Order != "_id" {
		return next, fault.BadRecord.Errorf("a collection is read in the order of _id; leave out the surrogate key %q", piece.Order)
	}
	if next.query, err = parseFilter(piece.Table, piece.Filter); err != nil {
		return next, err
	}
	if len(piece.Keys) > 0 {
		next.length = int64(len(piece.Keys))
		next.query, err = withKeys(next.query, piece.Keys)
		return next, err
	}
	if next.from, err = boundAt(piece.From); err != nil {
		return next, err
	}
	if next.from == nil || s.lengths[piece.Table] == 0 {
		if s.lengths[piece.Table], err = s.server.rangeLength(ctx, next.collectionCopy); err != nil {
			return next, err
		}
	}
	next.length = min(max(int64(piece.Rows), 1), mostRanges*s.lengths[piece.Table])
	next.to, err = s.server.rangeEnd(ctx, next)
	return next, err
}

func (s *scan) collection(ctx context.Context, name string) (*collectionCopy, error) {
	if s.collections[name] == nil {
		if _, err := s.Tables(ctx); err != nil {
			return nil, err
		}
	}
	if s.collections[name] == nil {
		return nil, notCaptured(name)
	}
	return s.collections[name], nil
}

func notCaptured(name string) error {
	return fault.BadRecord.Errorf("there is no captured collection %s; name one as database.collection", name)
}

// parseFilter returns nil for no filter.
func parseFilter(collection, text string) (bson.Raw, error) {
	if text == "" {
		return nil, nil
	}
	query, err := parseJSON[bson.Raw](text)
	if err != nil || query == nil {
		return nil, fault.BadRecord.Errorf(`the filter for %s is not a JSON object; give a query such as {"status": "open"}`, collection)
	}
	return query, nil
}

// blameFilter takes the server's refusal of a read for one of its filter, if it has any.
func blameFilter(err error, filtered bool) error {
	if !filtered || codeOf(err) == 0 || codeOf(err) == unauthorized || isOutage(err) {
		return err
	}
	return fault.BadRecord.Errorf("MongoDB does not accept the filter; correct it and ask again: %w", err)
}

// withKeys narrows a query, which may be nil, to the documents whose keys are given as events spell them.
func withKeys(query bson.Raw, keys [][]change.Value) (bson.Raw, error) {
	ids := make([]bson.RawValue, len(keys))
	for i, key := range keys {
		var holder struct{ ID bson.RawValue }
		if err := bson.UnmarshalExtJSON(slices.Concat([]byte(`{"id":`), key[0].Bytes(), []byte("}")), false, &holder); err != nil {
			return nil, fault.BadRecord.Errorf("the key %s is not an _id in extended JSON: %w", key[0].Bytes(), err)
		}
		ids[i] = holder.ID
	}
	conditions := bson.A{bson.M{"_id": bson.M{"$in": ids}}}
	if query != nil {
		conditions = append(conditions, query)
	}
	return bson.Marshal(bson.M{"$and": conditions})
}

// cursorAt keeps a bound as BSON, since JSON would not keep every type.
func cursorAt(bound bson.Raw) change.Cursor {
	return change.Cursor{Place: base64.StdEncoding.EncodeToString(bound)}
}

func boundAt(cursor change.Cursor) (bson.Raw, error) {
	if cursor.Place == "" {
		return nil, nil
	}
	bound, err := base64.StdEncoding.DecodeString(cursor.Place)
	if err != nil || bson.Raw(bound).Validate() != nil {
		return nil, fault.Operator.Errorf("the stored place in a collection is damaged; run rowtide resync to copy the collections afresh")
	}
	return bound, nil
}
